"""Any result as JSON."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from tierscope_core.display import UNSAFE_BEYOND_ASCII


def to_plain(value: Any) -> Any:
    """Turn a result into dicts, lists and scalars. Times become ISO 8601 in UTC."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Struct):
        hidden = getattr(value, "not_in_json", ())
        return {
            name: to_plain(getattr(value, name)) for name in value.__struct_fields__ if name not in hidden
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
    text = json.dumps(to_plain(value), ensure_ascii=False, indent=indent)
    return UNSAFE_BEYOND_ASCII.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
