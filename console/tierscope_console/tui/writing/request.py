"""What a tab hands to the write flow. Plain data, so that no dialog is loaded before the first write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from textual.message import Message

from tierscope_core.plans import Plan
from tierscope_core.progress import Progress

WRITES_OFF = "Writes are off, by --read-only or by read_only in the settings."


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    kind: Literal["line", "text", "switch"] = "line"
    """A switch answers "on" or ""."""
    secret: bool = False
    """Whether the value holds a secret that only its structure gives away."""


@dataclass(frozen=True)
class Form:
    title: str
    fields: Sequence[Field]
    about: str = ""


@dataclass(frozen=True)
class Attempt:
    typed: Mapping[str, str]
    """Every field of the form, by name."""
    changed: frozenset[str]
    """The fields that differ from what the form offered."""
    force: bool
    progress: Progress


@dataclass
class Write(Message):
    """Both functions run in a thread, and may raise `TierscopeError`."""

    plan: Callable[[Attempt], Plan]
    form: Callable[[], Form] | None = None


def asking(title: str, *fields: Field, about: str = "") -> Callable[[], Form]:
    """A form that needs nothing from the stores."""
    return lambda: Form(title, fields, about)
