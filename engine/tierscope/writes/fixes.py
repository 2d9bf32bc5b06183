"""A write that `why` or `doctor` offers, as plain data. The console words it as a command."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.safety.secrets import mask

_LIST_ITEM = re.compile(r"^\s*[-*•] ", re.MULTILINE)
_LONGEST_TEXT_IN_A_COMMAND = 2000


class Fix(Struct, frozen=True):
    call: str
    """A call under `workspace.plan`, such as `threads.compact`."""
    target: str | Fact | tuple[Fact, ...] | None
    """Its first argument: a thread's id, a collection's name, a fact, or some facts of one collection."""
    arguments: dict[str, Any] = {}
    """Its other arguments, by keyword."""


CommandLine = Callable[[Fix], str]
"""Spells a fix as a command line that reaches the same stores and settings."""


def remove_statement(fact: Fact, is_at_fault: Callable[[str], object]) -> Fix | None:
    """Delete the fact or, if it is a memory file or a list of many statements, only the lines at fault."""
    text = fact.text or ""
    is_file = fact.id.startswith("/")
    if is_file and any(
        isinstance(value, list) and len(value) > 1 for value in (fact.metadata or {}).values()
    ):
        return None  # its lines are kept as a list, which a new text cannot replace
    if "\n" not in text.strip() or not (is_file or len(_LIST_ITEM.findall(text)) > 1):
        return Fix("facts.delete", (fact,))
    rest = "".join(line for line in text.splitlines(keepends=True) if not is_at_fault(line))
    if not rest.strip():
        return Fix("facts.delete", (fact,))
    can_be_printed = len(rest) <= _LONGEST_TEXT_IN_A_COMMAND and mask(rest) == rest
    return Fix("facts.edit", fact, {"text": rest}) if rest != text and can_be_printed else None
