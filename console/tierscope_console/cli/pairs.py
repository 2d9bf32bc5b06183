"""`KEY=VALUE` on the command line."""

import json
import math
from collections.abc import Container, Iterable, Mapping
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


def json_values(typed: Iterable[str] | None, taken: Container[str]) -> dict[str, Any]:
    """The values of `--set-json`. `taken` are the keys that `--set` has."""
    values = {key: _json(text) for key, text in split_pairs(typed, "--set-json").items()}
    for key, value in values.items():
        if key in taken:
            raise typer.BadParameter(f"{key!r} is given two values.", param_hint="--set-json")
        if value is None:
            raise typer.BadParameter(
                f"The value of {key!r} is not JSON, or is null.", param_hint="--set-json"
            )
    return values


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
