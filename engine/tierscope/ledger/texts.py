"""The texts inside a call's arguments and its result."""

import ast
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tierscope.index.calls import Call
from tierscope_core.facts import Fact
from tierscope_core.text.terms import is_negated, terms, wording
from tierscope_core.util.key_names import is_bookkeeping, key_words

_DEEPEST = 12
_OPENING = 120
_ERROR = re.compile(
    r"error\b|\b(?:exception|traceback|failed|failure|invalid|denied|unable|timed? ?out)\b", re.I
)
_NOTHING_NEW = re.compile(r"\bno (?:dup|conflict|error|problem|exist|prev|prior|earlier|similar)\w*", re.I)
_ID_TOKEN = re.compile(r"[^\W_]+(?:[-_:./][^\W_]+)*")
_RANDOM_ID = re.compile(r"(?=.*\d)(?:[a-z]+[-_:])?[0-9a-f]{8,}(?:-[0-9a-f]{4,})*", re.IGNORECASE)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_DELETING = frozenset("delete del remove forget erase drop discard clear unset purge retract".split())


class Leaf(NamedTuple):
    label: str
    """The nearest key above it."""
    text: str


def leaves(value: Any, label: str = "", depth: int = 0) -> Iterator[Leaf]:
    """Every text and number in a value, in order."""
    if depth > _DEEPEST:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, str(key), depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner, label, depth + 1)
    elif isinstance(value, str) and (inner := parsed(value)) is not value:
        yield from leaves(inner, label, depth + 1)
    elif value not in (None, ""):
        yield Leaf(label, str(value))


def parsed(text: str) -> Any:
    """The list or mapping that a text spells in JSON or as Python prints it. Otherwise the text itself."""
    if text.lstrip()[:1] in ("[", "{"):
        for parse in (json.loads, ast.literal_eval):  # Both read literals, and run nothing.
            try:
                if isinstance(value := parse(text), list | dict):
                    return value
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return text


def result_of(call: Call) -> Any:
    return json.loads(call.result) if call.in_state and call.result else parsed(call.result or "")


def plain_result(call: Call) -> str:
    """The result with its JSON escapes undone, one value on each line."""
    return "\n".join(f"{label}: {text}" if label else text for label, text in leaves(result_of(call)))


def items(text: str) -> list[str]:
    """The lines of a text, without their bullets."""
    return [item for line in text.splitlines() if (item := _BULLET.sub("", line).strip())]


def bullets(text: str) -> list[str]:
    return items("\n".join(filter(_BULLET.match, text.splitlines())))


def has_failed(call: Call) -> bool:
    """Tools report a failure in their text as often as by raising."""
    result = result_of(call)
    if isinstance(result, dict):
        refused = any(result.get(key) is False for key in ("ok", "success"))
        return call.failed or refused or bool(result.get("error") or _ERROR.search(str(result.get("status"))))
    return call.failed or bool(_ERROR.search(_own_words(call)))


def was_refused(call: Call) -> bool:
    """Whether the result reads like "could not save it". For a write that the store does not bear out."""
    return is_negated(_own_words(call))


def _own_words(call: Call) -> str:
    """The start of the result, without what it repeats of the arguments."""
    result = call.result if call.result and parsed(call.result) is call.result else ""
    for leaf in leaves(call.args):
        result = result.replace(leaf.text, "")
    return _NOTHING_NEW.sub("", result[:_OPENING].partition("\n")[0])


def ids_in(call: Call) -> list[str]:
    """The words of the result that could be an id which the tool made."""
    result = (call.result or "")[:2000]
    for leaf in leaves(call.args):
        result = result.replace(leaf.text, "") if " " in leaf.text else result
    return [token for token in _ID_TOKEN.findall(result) if any(map(str.isdigit, token))]


def is_random_id(text: str) -> bool:
    return bool(_RANDOM_ID.fullmatch(text))


def names_fact(argument: str, fact_id: str) -> bool:
    """Tools tidy a key, put the owner before it, or take off the folder that routes a path to the store."""
    if fact_id.startswith("/"):
        return argument.endswith(fact_id)
    given, key = wording(argument[:300]), wording(fact_id)
    return bool(given) and given in (key, wording(re.split(r"[:/|]|__", fact_id)[-1]))


def means_deleting(name: str) -> bool:
    return len(name) < 40 and " " not in name and not _DELETING.isdisjoint(key_words(name))


def is_rendered(fact: Fact) -> bool:
    """True if the fact has no text of its own, and its text only lists its keys."""
    found = list(leaves(fact.metadata))
    return bool(found) and all(
        f"{leaf.label}: " in (fact.text or "") for leaf in found if leaf.label != "pinned"
    )


def values_of(fact: Fact) -> tuple[str, ...]:
    """The texts of a fact that a reader would show."""
    if is_rendered(fact):
        found = (leaf for leaf in leaves(fact.metadata) if not is_bookkeeping(leaf.label))
        if values := tuple(leaf.text for leaf in found if leaf.text != fact.owner):
            return values
    return (fact.text or "",)


@lru_cache(maxsize=4096)
def phrase(text: str) -> str:
    """A text's terms. One phrase is in another if its text is, whatever the case, spacing and quoting."""
    return f" {' '.join(terms(text) or wording(text).split())} "
