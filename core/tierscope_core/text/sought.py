"""The text given to --expect or --wrong, read for its topic, its answer and its values.

In "Where do I live? Lisbon", the topic is "live" and the answer is "Lisbon".
"""

import re
from dataclasses import dataclass

from tierscope_core.text.lexicon import LIGHT, MONTHS, RELATED, RELATIVE_TIME, WEEKDAYS
from tierscope_core.text.phrases import phrases
from tierscope_core.text.spellings import other_spellings, respelled
from tierscope_core.text.terms import framing_terms, terms

_LABELS = re.compile(r"(?:^|(?<=[\s?]))(?:Q|A|Question|Answer)\s?:", re.IGNORECASE)
_QUESTION_AND_ANSWER = re.compile(r"([^?？]+[?？])\W*(\w[^?？]*)")
_YES_OR_NO = re.compile(r"(?:\w+ly )?(?:yes|no)\b", re.IGNORECASE)
_SUBJECT = re.compile(
    r"^(?!Wh[aeioy]|How\b)([A-Z][a-z]+)"
    r"(?:['’]s\b| (?:and|\w+(?:s|ed|ly)|had|went|got|took|made|felt|met|won|ran|lost|can|will)\b)"
    r"|\b(?:[Dd]id|[Dd]oes|[Ii]s|[Ww]as|[Hh]as|[Ww]ould|[Ww]ill|[Dd]o|[Aa]re|made) ([A-Z][a-z]+)\b(?=.*\?)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Sought:
    text: str
    order: tuple[str, ...]
    """Its terms, each once, without the words by which it speaks of the owner."""
    answer: frozenset[str]
    """The terms that must match, where the others only give the topic. Empty for a plain statement."""
    numbers: frozenset[str]
    names: frozenset[str]
    dates: frozenset[str]
    dated: bool
    """It gives a year, and so was probably worked out from words such as "yesterday"."""
    subject: frozenset[str]
    """A name that may stand where the speaker said "I"."""
    denied: frozenset[str]
    negated: bool
    statement: bool

    @property
    def lookup(self) -> tuple[str, ...]:
        """The terms by which to ask the index for passages."""
        related = (term for group in RELATED if not group.isdisjoint(self.order) for term in sorted(group))
        return tuple(dict.fromkeys([*self.order, *other_spellings(self.text), *related]))


def sought(text: str, owner: str | None, question: str = "") -> Sought:
    """`question` is what the user asked in the turn. What a statement adds to it is its answer."""
    bare = _LABELS.sub(" ", text).strip()
    pair = _QUESTION_AND_ANSWER.fullmatch(bare)
    read = [phrase for part in (pair.groups() if pair else [bare]) for phrase in phrases(part)]
    every = tuple(dict.fromkeys(term for phrase in read for term in phrase.order))
    framing = framing_terms(owner)
    order = tuple(term for term in every if term not in framing) or every
    named = _SUBJECT.search(bare)
    subject = frozenset(terms(named[1] or named[2]) if named and framing.isdisjoint(every[:1]) else ())
    names = frozenset(term for phrase in read for term in phrase.names).intersection(order) - subject
    numbers = frozenset(term for phrase in read for term in phrase.numbers)
    content = frozenset(order) - LIGHT - subject
    answer: frozenset[str] = frozenset()
    if pair and not _YES_OR_NO.match(pair[2]):
        answer = frozenset(order).difference(terms(respelled(pair[1])))
        names |= answer.intersection(terms(pair[2]) if pair[2].istitle() and " " in pair[2] else ())
    elif not pair:
        asked = {term for phrase in phrases(question) if phrase.question for term in phrase.terms}
        if len(content & asked) >= len(content - asked):
            answer = content - asked
    return Sought(
        text=text,
        order=order,
        answer=answer,
        numbers=numbers,
        names=names - numbers,
        dates=_dates(every),
        dated=any(map(_YEAR.fullmatch, every)) and not MONTHS.isdisjoint(every),
        subject=subject,
        denied=frozenset(term for phrase in read for term in phrase.denied),
        negated=any(phrase.negated for phrase in read),
        statement=not pair,
    )


def _dates(order: tuple[str, ...]) -> frozenset[str]:
    found = {term for term in order if term in MONTHS or _YEAR.fullmatch(term)}
    for at, term in enumerate(order):
        if term in MONTHS:
            found.update(near for near in order[max(0, at - 1) : at + 2] if near.isdigit() and len(near) < 3)
    return frozenset(found | ((WEEKDAYS | RELATIVE_TIME).intersection(order) if found else set()))
