"""One spelling for values that people write in several: amounts, times, dates and phone numbers."""

import calendar
import re
from collections.abc import Callable
from decimal import Decimal

from tierscope_core.text import vocabulary
from tierscope_core.text.terms import terms

_TEN_DIGITS = r"(?<![\w.,-])(\d{3})(\d{3})(\d{4})\b"
_GROUPED_DIGITS = re.compile(r"\d+(?:[ ()-]{1,2}\d+)+")
_NUMBER_WORD = f"(?:{'|'.join([*vocabulary.NUMBERS, *vocabulary.SCALES])})\\b"
_NUMBER_IN_WORDS = re.compile(rf"\b{_NUMBER_WORD}(?:[ -]{_NUMBER_WORD})+", re.IGNORECASE)
_STARTS_LONG_NUMBER = re.compile(r"ty |hundred|thousand|million")
_DIGITS_TO_RESPELL = re.compile(r"\d(?:[kK:]|-\d\d-|\d{9})|o\. ?#?[A-Z]{0,4}-?\d")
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
    # In "policy no. 5", "no" denies nothing.
    (re.compile(r"(?<=\w )[Nn]o\.(?= ?#?[A-Z]{0,4}-?\d)"), lambda m: ""),
)


def respelled(text: str) -> str:
    """The text with `1.5k` as `1500`, `16:00` as `4:00pm`, `two hundred` as `200`, and so on."""
    if _STARTS_LONG_NUMBER.search(text):
        text = _NUMBER_IN_WORDS.sub(lambda found: " ".join(terms(found[0])), text)
    if _DIGITS_TO_RESPELL.search(text):
        for pattern, spell in _RESPELLINGS:
            text = pattern.sub(spell, text)
    return text


def other_spellings(text: str) -> list[str]:
    """Terms under which the index, which keeps values as they were written, may hold those of the text."""
    found = [term for term in terms(text) if term[0].isdigit()]
    found += [re.sub(r"\D", "", digits)[-10:] for digits in _GROUPED_DIGITS.findall(text)]
    thousands = (int(term) for term in found if term.isdecimal() and len(term) in (4, 5, 6))
    return found + [f"{number / 1000:g}" for number in thousands if number % 100 == 0]
