"""One spelling for values that people write in several: amounts, times, dates and phone numbers."""

import calendar
import re
from collections.abc import Callable
from decimal import Decimal

from tierscope_core.text.terms import terms

_TEN_DIGITS = r"(?<![\w.,-])(\d{3})(\d{3})(\d{4})\b"
_GROUPED_DIGITS = re.compile(r"\d+(?:[ ()-]{1,2}\d+)+")
_RESPELLINGS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (re.compile(r"(?<![\w.,-])(\d{1,3}(?:\.\d{1,2})?)[kK]\b"), lambda m: str(int(Decimal(m[1]) * 1000))),
    (
        re.compile(r"(?<![\w:.+-])(1[3-9]|2[0-3]):([0-5]\d)\b(?!:\d| ?[ap]m)"),
        lambda m: f"{int(m[1]) - 12}:{m[2]}pm",
    ),
    (
        re.compile(r"(?<![\w-])((?:19|20)\d\d)-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?![\w-])"),
        lambda m: f"{int(m[3])} {calendar.month_name[int(m[2])]} {m[1]}",
    ),
    (re.compile(_TEN_DIGITS), lambda m: " ".join(m.groups())),
)


def respelled(text: str) -> str:
    for pattern, spell in _RESPELLINGS:
        text = pattern.sub(spell, text)
    return text


def other_spellings(text: str) -> list[str]:
    """Terms under which the index, which keeps values as they were written, may hold those of the text."""
    found = [term for term in terms(text) if term[0].isdigit()]
    found += [re.sub(r"\D", "", digits)[-10:] for digits in _GROUPED_DIGITS.findall(text)]
    thousands = (int(term) for term in found if term.isdecimal() and len(term) in (4, 5, 6))
    return found + [f"{number / 1000:g}" for number in thousands if number % 100 == 0]
