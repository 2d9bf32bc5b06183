"""Patterns that are tried only near certain words, which are far quicker to look for in a long text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_LEAD = 60


class Hinted(NamedTuple):
    hints: tuple[str, ...]
    """In every match, one of these lower-case texts starts within `_LEAD` characters."""
    pattern: str

    def spans(self, text: str, lowered: str) -> Iterator[tuple[int, int]]:
        """Where each match stands, or its group if it has one. `lowered` is as long as the text."""
        tried = 0
        for place in sorted(place for hint in self.hints for place in _places(hint, lowered)):
            while tried <= place:
                start = max(tried, place - _LEAD)
                if match := _starting_soon(self.pattern).match(text, start):
                    yield match.span(match.re.groups)
                tried = match.end() if match else start + _LEAD + 1


def lowered(text: str) -> str:
    """In lower case, with each character in its place. It folds the letters that `re.IGNORECASE` does."""
    return text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()


def _places(hint: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(hint, place + 1)) >= 0:
        yield place


@cache
def _starting_soon(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?s:.{{0,{_LEAD}}}?)({pattern})")
