"""How fully a passage holds a text, from 0 to 1.

It is the share of the text's terms, weighted by rarity, that one sentence and its surroundings cover.
A missing answer or value lowers it, and another value in its place lowers it further.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tierscope_core.text.lexicon import AVERSE, KINDS, LIGHT, MONTHS, RELATED, RELATIVE_TIME, WEEKDAYS
from tierscope_core.text.phrases import Phrase, phrases
from tierscope_core.text.sought import Sought
from tierscope_core.text.terms import framing_terms

_CREDIT_IN_PROSE = (1.0, 0.85, 0.7, 0.6, 0.5)
"""What a term counts for, by how many sentences away it stands."""
_CREDIT_IN_A_LIST = (1.0, 0.25)
_CREDIT_IN_PREVIOUS_MESSAGE = 0.55
_CREDIT_OF_RELATED_WORD = 0.7
_LIGHT_WEIGHT = 0.4
_UNSEEN_WEIGHT = 0.85
_VALUE_WEIGHT = 1.3
_CREDIT_IN_A_QUESTION = 0.5
_MOST_FOR_A_QUESTION = 0.2
_LEAST_IF_ON_TOPIC = 0.3
_FACTOR_IF_UNDATED = 0.8
_ABOUT_ONESELF = re.compile(r"\W*(?:do|did|am|is|are|was|have) (?:i|my|we)\b", re.IGNORECASE)
_CANNOT = re.compile(r"\b(?:can['’]?t|cannot|never|won['’]t) (?:eat|have|stand|drink|take)\b", re.IGNORECASE)
_FACTOR_IF_RIVAL = 0.25
_FACTOR_IF_SWAPPED = 0.6
_MOST_IF_SWAPPED = 0.42
_LEAST_IF_NAMED = 0.55
_LENIENCE = 0.08
"""How fast the terms that are lacking cease to count, as more of the others match."""
_SHORT_TEXT_TERMS = 6


class Match(NamedTuple):
    score: float
    text: str
    start: int
    rival: bool = False
    """It gives another value, or says the opposite."""
    topic: float = 0.0
    """The share that it covers of what is not a value."""
    lacks_value: bool = False


NO_MATCH = Match(0.0, "", 0)


class Matcher:
    def __init__(self, sought: Sought, passages: int, frequencies: Mapping[str, int]) -> None:
        """`frequencies` says how many of the `passages` hold each term."""
        self.sought = sought
        self._terms = frozenset(sought.order)
        self._values = (sought.numbers - {"1"} if len(sought.order) > 3 else sought.numbers) | sought.names
        if not sought.statement and sought.answer:
            self._values = (sought.numbers | sought.names) & sought.answer
        self._kinds = [kind for kind in KINDS if kind & self._terms - (sought.dates & WEEKDAYS)]
        self._weights = {
            term: self._weight(term, passages, frequencies.get(term, 0)) for term in sought.order
        }
        self._related = [group for group in RELATED if group & self._terms]
        self._by_start: dict[str, list[str]] = {}
        for term in self._terms - self._values:
            if len(term) > 3 and term.isalpha():
                self._by_start.setdefault(term[:4], []).append(term)

    def best(self, text: str, *, follows: str = "", listed: bool = False) -> Match:
        return max(
            self.matches(text, follows=follows, listed=listed),
            key=lambda m: (m.score, m.topic),
            default=NO_MATCH,
        )

    def matches(self, text: str, *, follows: str = "", listed: bool = False) -> list[Match]:
        """One for each sentence that shares a term. `listed` means that its lines are unrelated."""
        read = phrases(text)
        shared = [self._shared(sentence) for sentence in read]
        reach = _CREDIT_IN_A_LIST if listed else _CREDIT_IN_PROSE
        before = [self._shared(sentence) for sentence in phrases(follows)[-3:]] if any(shared) else []
        topic = {
            term: _CREDIT_IN_PREVIOUS_MESSAGE
            for found in before
            for term in found
            if term not in self.sought.answer
        }
        found = []
        for at, sentence in enumerate(read):
            if not shared[at]:
                continue
            credit = {term: share for term, share in topic.items() if at < len(reach)}
            span = range(max(0, at - len(reach) + 1), min(len(read), at + len(reach)))
            for near in span:
                for term, share in shared[near].items():
                    credit[term] = max(credit.get(term, 0), share * reach[abs(near - at)])
            found.append(self._judge(sentence, [read[near] for near in span], credit))
        return found

    def _weight(self, term: str, passages: int, holding: int) -> float:
        # The constants keep a small store, where every word is rare, from telling much.
        rarity = math.log(1 + (passages + 20) / (max(holding, 1) + 1)) / math.log(1 + (passages + 20) / 2)
        if term in self._values:
            return max(rarity, 0.5) * _VALUE_WEIGHT
        return rarity * (_LIGHT_WEIGHT if term in LIGHT else 1) * (1 if holding else _UNSEEN_WEIGHT)

    def _shared(self, sentence: Phrase) -> dict[str, float]:
        shared = dict.fromkeys(sentence.terms & self._terms, 1.0)
        for other in sentence.terms:
            for term in self._by_start.get(other[:4], ()):
                if term not in shared and _akin(term, other):
                    shared[term] = _CREDIT_OF_RELATED_WORD
        for group in self._related if shared or len(self._terms) < 3 else ():
            if not group.isdisjoint(sentence.terms):
                shared = dict.fromkeys(group & self._terms, _CREDIT_OF_RELATED_WORD) | shared
        if not (self.sought.negated or sentence.denied.isdisjoint(shared)) and _CANNOT.search(sentence.text):
            shared = dict.fromkeys(self._terms & AVERSE, _CREDIT_OF_RELATED_WORD) | shared
        if sentence.question and not self._tells(shared, sentence):
            return {term: share * _CREDIT_IN_A_QUESTION for term, share in shared.items()}
        return shared

    def _tells(self, shared: Iterable[str], question: Phrase) -> bool:
        """Whether a question gives the knowledge away, as "Where is refund RF-1?" does."""
        sought = self.sought
        if sought.statement and question.text in sought.text:
            return True
        if not sought.statement and not sought.answer and question.text in sought.text:
            return False
        given = sought.answer or sought.numbers
        if not given and sought.statement and not _ABOUT_ONESELF.match(question.text):
            given = sought.names or self._terms - LIGHT - sought.subject
        return bool(given) and given.issubset(shared)

    def _judge(self, sentence: Phrase, around: Sequence[Phrase], credit: dict[str, float]) -> Match:
        sought = self.sought
        excused = set(sought.subject if self._may_be_subject(sentence, around) else ())
        relative = any(RELATIVE_TIME & near.terms for near in around)
        if (relative or sought.dated) and not any(MONTHS & near.names for near in around):
            excused |= sought.dates.difference(credit)
        counted = [term for term in sought.order if term not in excused]
        answer = [term for term in counted if term in sought.answer]
        score = self._answered(answer, counted, credit) if answer else self._share(counted, credit)
        if excused & sought.dates & (sought.answer or self._terms) and not relative:
            score *= _FACTOR_IF_UNDATED
        missing = self._values.difference(credit, excused)
        rival = self._rival(sentence, missing, credit)
        if rival:
            score *= _FACTOR_IF_RIVAL
        elif missing & sought.numbers:
            score *= 0.5 if len(counted) <= _SHORT_TEXT_TERMS else 0.75
        elif missing:
            score *= 0.6 if len(counted) <= _SHORT_TEXT_TERMS else 0.85
        elif self._identified(credit):
            score = 0.5 + score / 2
        elif self._named(counted, credit) or self._measured(sentence, counted):
            score = max(score, _LEAST_IF_NAMED)
        elif self._swapped(sentence, counted, credit):
            score = min(score * _FACTOR_IF_SWAPPED, _MOST_IF_SWAPPED)
        plain = [term for term in counted if term not in self._values and term not in sought.answer]
        topic = self._share(plain, credit)
        if not sought.statement and not rival and topic >= 0.6 and len(credit) > 1:
            score = max(score, _LEAST_IF_ON_TOPIC)  # The answer may be there in other words.
        if sentence.question and not self._tells(sentence.terms, sentence):
            score = min(score, _MOST_FOR_A_QUESTION)
        lacks_value = bool(missing) or (bool(answer) and credit.keys().isdisjoint(answer))
        return Match(score, sentence.text, sentence.start, rival, topic, lacks_value)

    def _answered(self, answer: Sequence[str], counted: Sequence[str], credit: Mapping[str, float]) -> float:
        """The answer must match. The more telling it is, the less support it needs from the question."""
        topic = [term for term in counted if term not in answer]
        answered, supported = self._share(answer, credit), self._share(topic, credit) if topic else 1.0
        telling = sum(self._weights[term] * credit.get(term, 0) for term in answer)
        alone = min(0.75, 0.1 + 0.22 * telling)
        return min(1.0, 1.1 * math.pow(answered, 0.8) * (alone + (1 - alone) * supported), answered + 0.15)

    def _share(self, terms: Sequence[str], credit: Mapping[str, float]) -> float:
        """The more that matches, the less a retelling's other words count against it."""
        whole = sum(self._weights[term] for term in terms)
        covered = sum(self._weights[term] * credit.get(term, 0) for term in terms)
        lacking = (whole - covered) / (1 + _LENIENCE * max(0.0, covered - 1.5) ** 2)
        return covered / (covered + lacking) if covered else 0.0

    def _may_be_subject(self, sentence: Phrase, around: Sequence[Phrase]) -> bool:
        return len(self.sought.order) > 2 and (
            len(self.sought.order) > 4
            or any(near.personal for near in around)
            or not framing_terms().isdisjoint(sentence.terms)
        )

    def _identified(self, credit: Mapping[str, float]) -> bool:
        """A long number is met by no accident."""
        numbers = self.sought.numbers - self.sought.dates
        return any(
            len(number) > 3 and not number.endswith("00") and credit.get(number) == 1 for number in numbers
        )

    def _measured(self, sentence: Phrase, counted: Sequence[str]) -> bool:
        """Nor is a large number with its unit, as in "2,500 euros", where that is half of the text."""
        amounts = {
            pair
            for pair in pairwise(counted)
            if len(pair[0]) > 2 and pair[0] in self.sought.numbers - self.sought.dates
        }
        return len(counted) <= 4 and not amounts.isdisjoint(pairwise(sentence.order))

    def _named(self, counted: Sequence[str], credit: Mapping[str, float]) -> bool:
        """Nor are two names together, where they are most of the text, or its answer and whom it concerns."""
        sought = self.sought
        names = sought.names.intersection(counted)
        if len(names) < 2 or any(credit.get(term, 0) < _CREDIT_IN_PROSE[1] for term in names | sought.answer):
            return False
        if sought.statement:
            return 2 * len(names) > len(counted)
        return bool(names & sought.answer and names - sought.answer)

    def _rival(self, sentence: Phrase, missing: frozenset[str], credit: Mapping[str, float]) -> bool:
        sought, extra = self.sought, sentence.terms - self._terms
        shared = sentence.terms & self._terms
        if sought.statement and sentence.negated != sought.negated:
            denied = (sentence.denied | sought.denied) & shared
            affirmed = (extra if sought.negated else self._terms - shared) & AVERSE
            if denied and not affirmed and len(shared) > len(self._terms) / 2:
                return True
        if missing & sought.numbers and extra & sentence.numbers - {"1"}:
            return True
        if any(kind & extra and (kind & self._terms).isdisjoint(credit) for kind in self._kinds):
            return True
        return any(
            missing.intersection(ours) and sentence.names.intersection(theirs)
            for ours, theirs in gaps(sought.order, sentence.order)
        )

    def _swapped(self, sentence: Phrase, counted: Sequence[str], credit: Mapping[str, float]) -> bool:
        """Whether all is quoted but for one word, which may be a synonym or another value."""
        lacking = [term for term in counted if term not in credit and term not in LIGHT]
        if (
            len(lacking) != 1
            or len(counted) > _SHORT_TEXT_TERMS + 2
            or lacking[0] not in (self.sought.answer or lacking)
        ):
            return False
        return any(
            lacking[0] in ours and 0 < len(set(theirs) - LIGHT - framing_terms()) < 3
            for ours, theirs in gaps(counted, sentence.order)
        )


def gaps(first: Sequence[str], second: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """The runs of terms that stand in each other's place: after or before the same shared term."""
    shared = set(first) & set(second)
    return [
        (ours, theirs)
        for ours, left, right in _runs(first, shared)
        for theirs, other_left, other_right in _runs(second, shared)
        if (left and left == other_left) or (right and right == other_right)
    ]


def _runs(order: Sequence[str], shared: set[str]) -> list[tuple[list[str], str, str]]:
    runs, run, left = [], list[str](), ""
    for term in (*order, ""):
        if term and term not in shared:
            run.append(term)
            continue
        if run:
            runs.append((run, left, term))
        run, left = [], term
    return runs


def _akin(term: str, other: str) -> bool:
    """Words of one family that the stemmer leaves apart, such as "painter" and "paint"."""
    short, long = sorted((term, other), key=len)
    return (long.startswith(short) and len(long) - len(short) < len(short)) or (
        len(short) > 5 and long.startswith(short[: max(5, len(short) - 2)])
    )
