"""`KEY=VALUE` on the command line."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import typer

from tierscope import InvalidInput

_TYPE_NAMES = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "an object"}


def split_pairs(typed: Iterable[str] | None, flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in typed or ():
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE.", param_hint=flag)
        if pairs.setdefault(key.strip(), value) != value:
            raise typer.BadParameter(f"{key!r} is given two values.", param_hint=flag)
    return pairs


def typed_values(pairs: Mapping[str, str], stored: Mapping[str, Any] | None) -> dict[str, Any]:
    """Read each value as the type that its key already has, since the agent's filters tell 42 from "42"."""
    return {key: _value(key, text, (stored or {}).get(key)) for key, text in pairs.items()}


def _value(key: str, text: str, stored: Any) -> Any:
    if isinstance(stored, str):
        return text
    value = _json(text.lower() if text.lower() in ("true", "false") else text)
    if stored is None:
        return value if isinstance(value, str | int | float) else text
    wanted = _TYPE_NAMES.get(type(stored))
    if _TYPE_NAMES.get(type(value)) != wanted:
        raise InvalidInput(
            f'{key} holds {wanted}, and "{text}" is not. To change its type, first remove it with --unset.'
        )
    if isinstance(stored, float):
        return float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _json(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return None if isinstance(value, float) and not math.isfinite(value) else value
