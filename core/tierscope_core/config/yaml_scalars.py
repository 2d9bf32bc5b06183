"""Parse a YAML scalar. The field's type decides how, so that `no` and `1.10` can stay text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

from tierscope_core.util.key_names import folded_key

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE = re.compile(r"([+-]?(?:\d[\d_]{0,30}|[1-9]\d{0,2}(?:[, ]\d{3}){1,6}))(?:\.0)?")
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")


def suggestion(word: str, names: Iterable[str]) -> str:
    known = {folded_key(name): name for name in names}
    close = get_close_matches(folded_key(word), known, 1)
    return f'Did you mean "{known[close[0]]}"?' if close else f"Use one of: {', '.join(known.values())}."


def typed(text: str, wanted: inspect.Type, parsers: Mapping[type, Callable[[str], Any]]) -> Any:
    """Raises `ValueError` with advice. `parsers` has those for `timedelta` and for custom types."""
    match wanted:
        case inspect.BoolType():
            return _bool(text)
        case inspect.IntType():
            return _int(text)
        case inspect.FloatType():
            return _float(text)
        case inspect.LiteralType(values=choices):
            return _choice(text, choices)
        case inspect.TimeDeltaType():
            return parsers[timedelta](text)
        case inspect.CustomType(cls=custom):
            return parsers[custom](text)
    return text


def untyped(text: str) -> str | bool | int | float:
    """An unquoted word in a field of any type. As in JSON, `NO`, `007` and dates are text."""
    if text.lower() in ("true", "false"):
        return _bool(text)
    if number := _JSON_NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return text


def _bool(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError(f'"{text}" is neither true nor false. Write one of those.')
    return truth


def _int(text: str) -> int:
    if not (match := _WHOLE.fullmatch(text.strip())):
        raise ValueError(f'"{text}" is not a whole number. Write it in digits alone, like 8000.')
    return int(re.sub("[_, ]", "", match[1]))


def _float(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f'"{text}" is not a number. Write it in digits with a point, like 2.5.')
    return number


def _choice(text: str, choices: tuple[object, ...]) -> object:
    for choice in choices:
        if folded_key(choice) == folded_key(text) or (isinstance(choice, int) and text == f"{choice}.0"):
            return choice
    raise ValueError(f'"{text}" is not allowed here. {suggestion(text, map(str, choices))}')
