"""A sentence as a topic and typed values."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from tierscope.consistency import cues
from tierscope_core.text import vocabulary
from tierscope_core.text.claims import stems
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, words

NAME, DATE, TIME, MONEY, CODE, NUMBER = "(name)", "(date)", "(time)", "(money)", "(code)", "(number)"
"""The types of value. A quantity's type is its unit."""

_MONEY = re.compile(r"[$€£¥₹]\s?(\d[\d,]*(?:\.\d+)?)")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d.*)?|\d\d?/\d\d?/\d{2,4}")
_CLOCK = re.compile(r"\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?[ap]m")
_AMOUNT = re.compile(r"[\d.,]+(?:-?[a-z]+)*")
_OTHERS = stems(vocabulary.OTHERS)
_UNIT_WORDS = 3

Words = list[tuple[str, tuple[str, ...]]]


class Remark(Struct, frozen=True, gc=False):
    position: int
    """Of its fact in the pool."""
    text: str
    whole: bool
    """Whether the fact says nothing else."""
    spelled: frozenset[str]
    """Its words in lower case."""
    terms: frozenset[str]
    topic: frozenset[str]
    """The terms without numbers, dates and idle words."""
    values: dict[str, set[str]]
    labels: frozenset[str]
    """Numbers that say which thing is meant, as in "order 4471"."""
    about: str | None
    """Whom it is about, if not the owner."""
    negated: bool
    event: bool

    @property
    def changes(self) -> bool:
        return not cues.CHANGE.isdisjoint(self.spelled)

    @property
    def adds(self) -> bool:
        return not cues.ADDITION.isdisjoint(self.spelled)


def remarks(position: int, text: str, own: frozenset[str]) -> Iterator[Remark]:
    """`own` holds the terms by which a fact speaks of its owner."""
    found = sentences(text)
    for sentence in found:
        if not is_question(sentence):
            yield _remark(position, sentence, len(found) == 1, own)


def _remark(position: int, sentence: str, whole: bool, own: frozenset[str]) -> Remark:
    found = words(sentence)
    lowered = [written.lower() for written, _ in found]
    order: list[str] = []
    values: dict[str, set[str]] = {}
    labels: set[str] = set()
    unsaid: set[str] = set()
    about, tense, negated = None, None, False
    for at, (written, its_terms) in enumerate(found):
        is_numeric, its_tense, negates = _nature(lowered[at])
        tense, negated = tense or its_tense, negated or negates
        if not its_terms or its_terms[0] in own:
            continue
        term = its_terms[0]
        if is_numeric:
            if order and found[at - 1][1] and order[-1] in cues.LABELLED and (at < 3 or not tense or _is_long(term)):
                labels.add(lowered[at])
            else:
                for kind in _number_types(sentence, found, lowered, at):
                    values.setdefault(kind, set()).add(lowered[at] if kind == CODE else _number(its_terms))
            unsaid.update(filter(is_number, its_terms))
        elif term in cues.WEEKDAYS or (term in cues.MONTHS and written[0].isupper()):
            values.setdefault(DATE, set()).add(term)
            unsaid.add(term)
        elif at and written[0].isupper():
            values.setdefault(NAME, set()).update(its_terms)
        if term in _OTHERS and about is None and at < 4 and not tense and len(order) < 2:
            about = term if not order or lowered[at - 1] == "my" or "'" in lowered[at - 1] else None
        order += its_terms
    every = frozenset(order)
    return Remark(
        position,
        sentence,
        whole,
        frozenset(lowered),
        every,
        every - unsaid - cues.IDLE,
        values,
        frozenset(labels),
        about,
        negated,
        tense == "past",
    )


@lru_cache(maxsize=100_000)
def _nature(word: str) -> tuple[bool, str | None, bool]:
    """Whether the word is a number, the tense that it shows, and whether it negates."""
    past = word in cues.PAST or (word.endswith("ed") and not word.endswith("eed") and len(word) > 4)
    tense = "present" if word in cues.PRESENT else "past" if past and word != "preferred" else None
    return is_number(word), tense, is_negated(word)


def _is_long(number: str) -> bool:
    return len(number) > 2 or not number.isdigit()


def _number(its_terms: tuple[str, ...]) -> str:
    return " ".join(filter(is_number, its_terms))


def _number_types(sentence: str, found: Words, lowered: list[str], at: int) -> list[str]:
    word, its_terms = lowered[at], found[at][1]
    before, after = lowered[at - 1] if at else "", lowered[at + 1] if at + 1 < len(found) else ""
    if word in _MONEY.findall(sentence) or after in ("dollars", "euros", "usd", "eur"):
        return [MONEY]
    if _CLOCK.fullmatch(word) or after in ("am", "pm", "o'clock"):
        return [TIME]
    if _DATE.fullmatch(word) and (len(word) > 4 or before in ("in", "since", "of") or not after):
        return [DATE]
    if _is_month(before) or _is_month(after):
        return [DATE]
    if not _AMOUNT.fullmatch(word):
        return [CODE]
    units = [term for term in its_terms if not is_number(term)]
    for following in range(at + 1, min(at + 1 + _UNIT_WORDS, len(found))):
        if lowered[following] in cues.BETWEEN_NUMBER_AND_UNIT:
            continue
        if not found[following][1] or is_number(lowered[following]) or cues.MEASURES.intersection(units):
            break
        units += found[following][1]
    if word == "1" and (not units or after == "of"):
        return []  # "One" is mostly a pronoun.
    return [unit for unit in units if unit not in cues.IDLE or unit in cues.MEASURES] or [
        TIME if before == "at" and len(word) < 3 else NUMBER
    ]


def _is_month(word: str) -> bool:
    return word == "may" or vocabulary.CALENDAR.get(word, "day")[-3:] != "day"
