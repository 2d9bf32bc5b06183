"""One typed word as the value that a field wants. The field decides, so `no` and `1.10` can stay text."""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from tierscope_core.util.key_names import folded_key

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE = re.compile(r"([+-]?(?:\d[\d_]{0,30}|[1-9]\d{0,2}(?:[, ]\d{3}){1,6}))(?:\.0)?")
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")


def suggestion(typed: str, names: Iterable[str]) -> str:
    known = {folded_key(name): name for name in names}
    close = get_close_matches(folded_key(typed), known, 1)
    return f'Did you mean "{known[close[0]]}"?' if close else f"Use one of: {', '.join(known.values())}."


def as_bool(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError(f'"{text}" is neither true nor false. Write one of those.')
    return truth


def as_int(text: str) -> int:
    if not (match := _WHOLE.fullmatch(text.strip())):
        raise ValueError(f'"{text}" is not a whole number. Write it in digits alone, like 8000.')
    return int(re.sub("[_, ]", "", match[1]))


def as_float(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f'"{text}" is not a number. Write it in digits with a point, like 2.5.')
    return number


def as_choice(text: str, choices: dict[str, Any]) -> Any:
    for name, choice in choices.items():
        if folded_key(name) == folded_key(text) or (isinstance(choice, int) and text == f"{name}.0"):
            return choice
    raise ValueError(f'"{text}" is not allowed here. {suggestion(text, choices)}')


def as_written(text: str) -> str | bool | int | float:
    """An unquoted word where any value may stand. As in JSON, `NO`, `007` and dates are text."""
    if text.lower() in ("true", "false"):
        return as_bool(text)
    if number := _JSON_NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return text
