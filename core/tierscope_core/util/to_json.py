"""Any result as JSON."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct, structs

from tierscope_core.safety.display import UNSAFE_BEYOND_ASCII

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_SEQUENCES = (list, tuple)
_ITEMS_AT_A_TIME = 1000


def to_plain(value: Any) -> Any:
    """Turn a result into dicts, lists and scalars. Times become ISO 8601 in UTC."""
    return _plain(value, lambda number: number)


def to_json(value: Any, *, indent: int | None = 2) -> str:
    """Exact JSON that is safe to print: what a terminal would obey is written as `\\u` escapes.

    The text is that of the standard library, which takes several times as long to make it.
    """
    if indent is not None and indent <= 0:
        text = json.dumps(to_plain(value), ensure_ascii=False, indent=indent)
    else:
        try:
            line = msgspec.json.encode(_plain(value, _as_python_writes))
        except (TypeError, UnicodeEncodeError):  # a subclass of str or int, or a lone surrogate
            line = json.dumps(to_plain(value), ensure_ascii=False).encode(errors="surrogatepass")
        text = msgspec.json.format(line, indent=indent or 0).decode(errors="surrogatepass")
    if text.isascii() and "\x7f" not in text:
        return text
    return UNSAFE_BEYOND_ASCII.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_array_lines(items: Iterable[Any]) -> Iterator[str]:
    """The text of `to_json(list(items))`, some whole lines at a time, without holding all the items."""
    rest = iter(items)
    batch = list(islice(rest, _ITEMS_AT_A_TIME))
    yield "[" if batch else "[]"
    while batch:
        lines = to_json(batch).removeprefix("[\n").removesuffix("\n]")
        batch = list(islice(rest, _ITEMS_AT_A_TIME))
        yield lines + ("," if batch else "\n]")


def _plain(value: Any, number: Callable[[float], Any]) -> Any:
    """It runs for every value of an export, so it makes no call for one that stays as it is."""
    if isinstance(value, dict):
        return {
            key if type(key) is str else str(key): item
            if type(item) in _AS_THEY_ARE
            else _plain(item, number)
            for key, item in value.items()
        }
    if isinstance(value, _SEQUENCES):
        return (
            [
                item if type(item) is float and 1e-4 <= abs(item) < 1e16 else _plain(item, number)
                for item in value
            ]
            if value
            else []
        )
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    if isinstance(value, Struct):
        fields = structs.asdict(value)
        for name in getattr(value, "not_in_json", ()):
            fields.pop(name, None)
        for name, item in fields.items():
            if type(item) not in _AS_THEY_ARE:
                fields[name] = _plain(item, number)
        return fields
    if isinstance(value, float) and math.isfinite(value):
        return number(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def _as_python_writes(number: float) -> msgspec.Raw:
    """The two differ below 1e-4 and from 1e16 on."""
    return msgspec.Raw(float.__repr__(number))
