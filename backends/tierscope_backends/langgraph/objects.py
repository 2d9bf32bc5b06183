"""Serialised Python objects as plain data. A class is only ever a name here: none is imported or called."""

from collections.abc import Callable
from datetime import date, time, timedelta
from typing import Any
from uuid import UUID

from tierscope_core.errors import Unreadable
from tierscope_core.safety.nesting import MAX_DEPTH, TOO_DEEP
from tierscope_core.safety.secrets import MASK

_BYTES_SHOWN = 256
_CLOCK_FIELDS = ("hour", "minute", "second", "microsecond")


class ObjectFields(dict[str, Any]):
    """An object's fields, with the name of its class."""

    def __init__(self, kind: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.kind = kind


def is_object(value: Any, kind: str) -> bool:
    return isinstance(value, ObjectFields) and value.kind == kind


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Unreadable(f"it is {TOO_DEEP}")


def shown_bytes(data: bytes) -> str:
    return f"0x{data.hex()}" if len(data) <= _BYTES_SHOWN else f"<{len(data):,} bytes>"


def from_fields(kind: str, fields: dict[str, Any]) -> Any:
    if kind == "time":
        return from_arguments(kind, [fields.get(name, 0) for name in _CLOCK_FIELDS])
    if kind.endswith(("Message", "MessageChunk")):
        fields.setdefault("type", kind.removesuffix("Chunk").removesuffix("Message").lower())
    return ObjectFields(kind, fields)


def from_arguments(kind: str, arguments: list[Any]) -> Any:
    try:
        if kind in _READABLE:
            return _READABLE[kind](*arguments)
    except (TypeError, ValueError, OverflowError, AttributeError):
        # The application's own class may share a name with one of these.
        return ObjectFields(kind, {"type": kind, "args": arguments})
    return arguments[0] if len(arguments) == 1 else ObjectFields(kind, {"type": kind, "args": arguments})


def _path(*parts: str) -> str:
    return "/".join(parts).replace("//", "/", 1)


_READABLE: dict[str, Callable[..., Any]] = {
    "UUID": lambda digits: str(UUID(digits)),
    "SecretStr": lambda _: MASK,
    "SecretBytes": lambda _: MASK,
    "Send": lambda node, arg, *_: ObjectFields("Send", {"node": node, "arg": arg}),
    "date": lambda *parts: date(*parts).isoformat(),
    "time": lambda *parts: time(*parts).isoformat(),
    "timedelta": lambda *parts: str(timedelta(*parts)),
    "compile": lambda pattern, *_: pattern,
    "Path": _path,
    "PosixPath": _path,
}
