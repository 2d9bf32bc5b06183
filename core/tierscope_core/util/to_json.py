"""Any result as JSON."""

import json
import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct, structs

from tierscope_core.safety.display import UNSAFE_BEYOND_ASCII

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_ITEMS_AT_A_TIME = 1000


def to_plain(value: Any) -> Any:
    """Turn a result into dicts, lists and scalars. Times become ISO 8601 in UTC."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Struct):
        hidden = getattr(value, "not_in_json", ())
        fields = structs.asdict(value).items()
        return {
            name: item if type(item) in _AS_THEY_ARE else to_plain(item)
            for name, item in fields
            if name not in hidden
        }
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    if isinstance(value, float) and math.isfinite(value):
        return value
    return str(value)


def to_json(value: Any, *, indent: int | None = 2) -> str:
    """Exact JSON that is safe to print: what a terminal would obey is written as `\\u` escapes."""
    if indent is None or indent <= 0:
        text = json.dumps(to_plain(value), ensure_ascii=False, indent=indent)
    else:
        # The standard library indents in pure Python, which takes several times as long.
        line = json.dumps(to_plain(value), ensure_ascii=False).encode(errors="surrogatepass")
        text = msgspec.json.format(line, indent=indent).decode(errors="surrogatepass")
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
