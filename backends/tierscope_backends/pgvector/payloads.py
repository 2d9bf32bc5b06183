"""A payload, and what `jsonb` does to the values in it."""

import json
import math
from decimal import Decimal
from typing import Any

from tierscope_backends.vector_store.rows import checked_text
from tierscope_core.errors import InvalidInput
from tierscope_core.safety.nesting import too_deep

_WRITTEN_WITH_AN_EXPONENT = 1e16


def decoded(text: str | None) -> dict[str, Any] | None:
    """None if it is no JSON object, or is nested past the limit."""
    try:
        payload = json.loads(text or "")
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) and not too_deep(payload, text) else None


def as_jsonb(value: Any, what: str) -> Any:
    """The value as the server will give it back. Raises `InvalidInput` if it would not take it."""
    if isinstance(value, dict):
        keys = sorted(
            (as_jsonb(key, what) for key in value), key=lambda key: (len(str(key).encode()), str(key))
        )
        return {checked_text(key, what): as_jsonb(value[key], what) for key in keys}
    if isinstance(value, list | tuple):
        return [as_jsonb(each, what) for each in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidInput(f"{what} is not a finite number.")
        return int(Decimal(repr(value))) if abs(value) >= _WRITTEN_WITH_AN_EXPONENT else value + 0.0
    if value is None or isinstance(value, int):
        return value
    if "\0" in checked_text(value, what):
        raise InvalidInput(f"{what} has a NUL character, which PostgreSQL cannot store.")
    return value
