"""What a tab hands to the write flow. Plain data, so that no dialog is loaded before the first write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from textual.message import Message

from tierscope import Plan
from tierscope_core.progress import Progress

WRITES_OFF = "Writes are off, by --read-only or by read_only in the settings."


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    kind: Literal["line", "text", "switch"] = "line"
    """A switch answers "on" or ""."""
    secret: bool = False
    """True if the value holds a secret that only its key marks as one, such as a `password`."""


@dataclass(frozen=True)
class Form:
    title: str
    fields: Sequence[FormField]
    about: str = ""


@dataclass(frozen=True)
class Submission:
    typed: Mapping[str, str]
    """Every field of the form, by name."""
    changed: frozenset[str]
    """The fields that differ from what the form offered."""
    force: bool
    progress: Progress


@dataclass
class WriteRequest(Message):
    """Both functions run in a thread, and may raise `TierscopeError`."""

    plan: Callable[[Submission], Plan]
    form: Callable[[], Form] | None = None


def fixed_form(title: str, *fields: FormField, about: str = "") -> Callable[[], Form]:
    """A form that needs nothing from the stores."""
    return lambda: Form(title, fields, about)
