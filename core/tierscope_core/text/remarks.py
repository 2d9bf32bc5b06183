"""One sentence of a fact, read as a topic and typed values.

"The rent is $900" has the topic "rent", and the value 900 of the type money.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, compress, count
from operator import itemgetter

from msgspec import Struct

from tierscope_core.text import cues, vocabulary
from tierscope_core.text.claims import stems
from tierscope_core.text.lexicon import MONTHS, WEEKDAYS
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences
from tierscope_core.text.wordwise import Words, words_in

NAME, DATE, TIME, MONEY, CODE, NUMBER = "(name)", "(date)", "(time)", "(money)", "(code)", "(number)"
"""The types of value. A quantity's type is its unit."""

_MONEY = re.compile(r"[$€£¥₹]\s?(\d[\d,]*(?:\.\d+)?)")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d.*)?|\d\d?/\d\d?/\d{2,4}")
_CLOCK = re.compile(r"\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?[ap]m")
_AMOUNT = re.compile(r"[\d.,]+(?:-?[a-z]+)*")
_OTHERS = stems(vocabulary.OTHERS) - cues.IDLE
_UNIT_WORDS = 3
_VERB_WITHIN, _SUBJECT_WITHIN = 8, 4
_BEFORE_A_PARTICIPLE = frozenset("be being a an the of my".split())
_MAY_DIVIDE = re.compile(r"[.!?]\s|[\n\r。！？]")


class Remark(Struct, frozen=True, gc=False):
    position: int
    """Of its fact in the pool."""
    text: str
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
    found = sentences(text) if _MAY_DIVIDE.search(text) else [text.strip()]
    for sentence in found:
        if not is_question(sentence):
            yield _remark(position, sentence, own)


def _remark(position: int, sentence: str, own: frozenset[str]) -> Remark:
    found = words_in(sentence)
    written = [word for word, _ in found]
    lowered = list(map(str.lower, written))
    verb_at, tense = _tense(lowered)
    values: dict[str, set[str]] = {}
    labels: set[str] = set()
    unsaid: set[str] = set()
    for at in compress(count(), map(_may_be_value, written)):
        its_terms = found[at][1]
        if not its_terms or (term := its_terms[0]) in own:
            continue
        if is_number(lowered[at]):
            unsaid.update(filter(is_number, its_terms))
            is_labelled = at and not cues.LABELLED.isdisjoint(found[at - 1][1])
            if is_labelled and (at < max(3, verb_at) or len(term) > 2 or not term.isdigit()):
                labels.add(lowered[at])
                continue
            for kind in _number_types(sentence, found, lowered, at):
                values.setdefault(kind, set()).add(lowered[at] if kind == CODE else _number(its_terms))
        elif term in WEEKDAYS or (term in MONTHS and (term != "may" or written[at][0].isupper())):
            values.setdefault(DATE, set()).add(term)
            unsaid.add(term)
        elif at and written[at][0].isupper():
            values.setdefault(NAME, set()).update(its_terms)
    every = frozenset(chain.from_iterable(map(itemgetter(1), found))) - own
    spelled = frozenset(lowered)
    return Remark(
        position,
        sentence,
        spelled,
        every,
        every.difference(unsaid, cues.IDLE),
        values,
        frozenset(labels),
        None if _OTHERS.isdisjoint(every) else _about(found[: min(verb_at, _SUBJECT_WITHIN)], own),
        any(map(_negates, spelled)),
        tense == "past",
    )


_negates = lru_cache(maxsize=100_000)(is_negated)


@lru_cache(maxsize=100_000)
def _may_be_value(written: str) -> bool:
    return written[0].isupper() or is_number(written) or written in vocabulary.CALENDAR


def _tense(lowered: list[str]) -> tuple[int, str | None]:
    """Where the first word that shows a tense stands, and which it shows."""
    for at, word in enumerate(lowered[:_VERB_WITHIN]):
        if word in cues.PRESENT:
            return at, "present"
        if word in cues.PAST or (word[-2:] == "ed" and word[-3:] != "eed" and len(word) > 4):
            return at, "present" if at and lowered[at - 1] in _BEFORE_A_PARTICIPLE else "past"
    return len(lowered), None


def _about(opening: Words, own: frozenset[str]) -> str | None:
    """The "sister" of "My sister", "Ana's sister" and "Sister", but not of "Ana calls her sister"."""
    begun, possessive = False, False
    for written, its_terms in opening:
        if its_terms and its_terms[0] in _OTHERS and (possessive or not begun):
            return its_terms[0]
        begun |= not own.issuperset(its_terms)
        possessive = written.lower() == "my" or "'" in written
    return None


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
