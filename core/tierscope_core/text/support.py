"""The judge's second question: does this passage hold this claim?

The score is the share of the claim's terms, weighted by rarity, that one sentence and its surroundings cover.
A missing value lowers it. Another value, a denial or another subject puts it under every threshold.
"""

import math
from collections.abc import Mapping, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from tierscope_core.text import thresholds, vocabulary
from tierscope_core.text.likeness import likeness
from tierscope_core.text.long_texts import READ_WHOLE, narrowed
from tierscope_core.text.misstatements import is_of_another
from tierscope_core.text.query import Query
from tierscope_core.text.relations import denies, relate
from tierscope_core.text.statements import ATTRIBUTES, DATE, NAME, Statement, statements
from tierscope_core.text.terms import is_number, stems
from tierscope_core.text.thresholds import LIKELY, POSSIBLE, SURE, Certainty

_SCORES = dict(zip(Certainty, (POSSIBLE, LIKELY, SURE), strict=True))
_RULED_OUT = POSSIBLE / 2

Credit = dict[str, float]
"""How fully each term of a claim was found, from 0 to 1."""


class Support(NamedTuple):
    score: float = 0.0
    text: str = ""
    """The sentence that was scored."""
    start: int = 0
    topic: float = 0.0
    """How much it covers of the claim's topic, whatever its values."""
    shared: int = 0
    """How many of the claim's terms stand in or near it."""
    lacks_value: bool = False
    contradicts: bool = False
    """It gives another value, denies the claim, or says it of someone else."""
    by_meaning: bool = False
    """The score rests on the sentence model, and not on shared words."""

    def holds(self, strictness: Certainty) -> bool:
        return self.score >= _SCORES[strictness]


def support(query: Query, passage: str, *, follows: str = "", listed: bool = False) -> Support:
    """The best of `support_by_sentence`."""
    found = support_by_sentence(query, passage, follows=follows, listed=listed)
    return max(found, key=lambda each: (each.score, each.topic), default=Support())


def support_by_sentence(
    query: Query, passage: str, *, follows: str = "", listed: bool = False
) -> list[Support]:
    """Score each sentence that has anything to do with the claim.

    `follows` is the message before the passage, from which a short reply takes its topic. `listed` means that
    the passage's lines are unrelated, as the facts in a system prompt are.
    """
    said = statements(narrowed(passage, query.text))
    own = [_credit(query, sentence) for sentence in said]
    reach = 0 if listed else thresholds.REACH
    found, end = [], 0
    for at, sentence in enumerate(said):
        end = passage.find(sentence.text, end) + len(sentence.text)
        if not own[at] and not likeness(query.statement, sentence, query.weights, {}):
            continue
        credit: Credit = {}
        for earlier in statements(follows[-READ_WHOLE:])[-thresholds.REACH :] if at <= reach else ():
            credit |= dict.fromkeys(earlier.terms & query.terms - query.answer, thresholds.INDIRECT)
        start = max(0, at - reach)
        for near, its_credit in enumerate(own[start : at + reach + 1], start):
            for term, share in its_credit.items():
                credit[term] = max(credit.get(term, 0), share * thresholds.NEXT_SENTENCE ** abs(near - at))
        judged = _judged(query, sentence, said[start : at + reach + 1], credit)
        found.append(judged._replace(start=end - len(sentence.text)))
    return found


def _credit(query: Query, sentence: Statement) -> Credit:
    credit = dict.fromkeys(sentence.terms & query.terms, 1.0)
    for term in query.terms - query.values - sentence.terms if credit or len(query.terms) < 4 else ():
        if len(term) > 3 and any(
            other.startswith(term[:4]) and _are_akin(term, other) for other in sentence.terms
        ):
            credit[term] = thresholds.AKIN
    for kind, _ in sentence.values if credit else ():
        if kind in ATTRIBUTES:  # Who "moved to Rome" also "lives" there.
            credit = dict.fromkeys(query.terms & ATTRIBUTES[kind], thresholds.AKIN) | credit
    if credit and sentence.question and not _gives_away(query, sentence):
        return {term: share * thresholds.INDIRECT for term, share in credit.items()}
    return credit


def _are_akin(first: str, second: str) -> bool:
    """True for words of one family that the stemmer leaves apart, such as "painter" and "paint"."""
    short, long = sorted((first, second), key=len)
    return long.startswith(short[: max(5, len(short) - 2)]) and len(long) < 2 * len(short)


def _gives_away(query: Query, question: Statement) -> bool:
    """Whether a question holds the knowledge, as "Where is refund RF-1?" does and "Am I vegan?" does not."""
    if question.text in query.text:
        return not query.is_pair
    given = query.answer or frozenset(filter(is_number, query.values))
    if _asks_about_oneself(question):
        return bool(given) and given <= question.terms
    if not given and not query.is_pair:
        given = query.values or query.terms - stems(vocabulary.LIGHT) - query.person
    return bool(given) and given <= question.terms


def _asks_about_oneself(question: Statement) -> bool:
    pairs = pairwise(question.words)
    return any(a.base in vocabulary.AUXILIARIES and b.base in vocabulary.SPEAKER for a, b in pairs)


def _judged(query: Query, sentence: Statement, around: Sequence[Statement], credit: Credit) -> Support:
    # The speaker says "I" for their name, and "yesterday" for a date that the claim spells out.
    excused = query.person
    if _may_be_undated(query, around):
        excused |= query.dates.difference(credit)
    weights = {term: weight for term, weight in query.weights.items() if term not in excused}
    plain = {term: weight for term, weight in weights.items() if term not in query.values | query.answer}
    topic = likeness(query.statement, sentence, plain, credit)
    score = _score(query, weights, credit | dict.fromkeys(plain, topic))
    missing = query.values.difference(credit, excused)
    contradicts = _contradicts(query, sentence, missing)
    if missing:
        is_short = len(weights) <= thresholds.SHORT_CLAIM
        score *= thresholds.VALUE_MISSING if is_short else thresholds.DETAIL_MISSING
    elif _is_identified(query, sentence):
        score = (1 + score) / 2
    elif _swaps_a_word(query, sentence, weights.keys() - credit.keys()):
        score = min(score, (POSSIBLE + LIKELY) / 2)
    if query.is_pair and topic > thresholds.SAME_TOPIC and len(credit) > 1:
        score = max(score, POSSIBLE)  # The answer may be there in other words.
    if score >= POSSIBLE and not contradicts and not query.is_pair:
        relation = relate(query.statement, sentence, Certainty.LIKELY)
        relation = relation or relate(sentence, query.statement, Certainty.LIKELY)
        contradicts = bool(relation and relation.kind == "conflict")
        score = max(score, _SCORES[relation.certainty]) if relation else score
    asks_for_it = sentence.question and (query.is_pair or query.answer or _asks_about_oneself(sentence))
    if contradicts or (asks_for_it and not _gives_away(query, sentence)):
        score *= _RULED_OUT
    lacks_value = bool(missing or (query.answer and query.answer.isdisjoint(credit)))
    return Support(score, sentence.text, 0, topic, len(credit), lacks_value, contradicts)


def _may_be_undated(query: Query, around: Sequence[Statement]) -> bool:
    """Whether the claim's date may have been worked out from when the passage was said."""
    if not query.dates or any(not term.endswith("day") for near in around for term in near.of_kind(DATE)):
        return False
    has_year = any(len(term) == 4 for term in filter(str.isdigit, query.dates))
    return has_year or any(near.spelled & vocabulary.RELATIVE_TIME for near in around)


def _score(query: Query, weights: Mapping[str, float], credit: Credit) -> float:
    answer = {term: weight for term, weight in weights.items() if term in query.answer}
    if not answer:
        return _share(weights, credit)
    # The answer must match. The more telling it is, the less it needs the question's topic beside it.
    rest = {term: weight for term, weight in weights.items() if term not in answer}
    telling = sum(weight * credit.get(term, 0) for term, weight in answer.items())
    alone = min(SURE, thresholds.TELLING_ANSWER * (telling + 0.5))
    return math.pow(_share(answer, credit), 0.8) * (
        alone + (1 - alone) * (_share(rest, credit) if rest else 1)
    )


def _share(weights: Mapping[str, float], credit: Credit) -> float:
    """The more that matches, the less a retelling's other words count against it."""
    covered = sum(weight * credit.get(term, 0) for term, weight in weights.items())
    lacking = (sum(weights.values()) - covered) / (1 + thresholds.LENIENCE * max(0, covered - 1.5) ** 2)
    return covered / (covered + lacking) if covered else 0.0


def _contradicts(query: Query, sentence: Statement, missing: frozenset[str]) -> bool:
    """Whether the sentence has another number or name than the claim, a denial, or another subject."""
    claim, extra = query.statement, sentence.terms - query.terms
    if any(map(is_number, missing)) and any(map(is_number, extra - {"1"})):
        return True
    if missing & query.dates and sentence.of_kind(DATE) & extra:
        return True
    if missing and _stand_in_one_place(query, missing, sentence, sentence.of_kind(NAME) & extra):
        return True
    if query.person and sentence.subject and not sentence.personal and sentence.words[0].capital:
        rest = sentence.terms.difference(sentence.subject)
        if query.person.isdisjoint(sentence.terms) and rest == query.terms - query.person:
            return True  # The same is said of another name.
    if query.is_pair or 2 * len(sentence.terms & query.terms) < len(query.terms):
        return False
    if denies(sentence, claim) or denies(claim, sentence):
        return True
    if (claim.personal or "you" in claim.spelled) and is_of_another(claim, sentence):
        return True
    people = stems(vocabulary.PEOPLE)
    subjects = (claim.subject, sentence.subject)
    is_owners = any(each.personal and not each.subject for each in (claim, sentence))
    unshared = people.intersection(claim.subject + sentence.subject) - (claim.terms & sentence.terms)
    is_short = len(query.terms) <= thresholds.SHORT_CLAIM
    return bool(is_short and claim.verb == sentence.verb and unshared and (is_owners or all(subjects)))


def _is_identified(query: Query, sentence: Statement) -> bool:
    """True if the sentence has a value of the claim that no text has by chance.

    That is a long number, a large amount with its unit, or a full name that is half of the claim.
    """
    values = query.values - query.dates
    if any(len(term) > 3 and is_number(term) and not term.endswith("00") for term in values & sentence.terms):
        return True
    pairs = set(pairwise(query.statement.order)).intersection(pairwise(sentence.order))
    return len(query.terms) <= 4 and any(
        a in values and len(a) > 2 and (b in values or is_number(a)) for a, b in pairs
    )


def _swaps_a_word(query: Query, sentence: Statement, lacking: set[str]) -> bool:
    """Whether all is quoted but for one word, whose stand-in may be a synonym or another value."""
    lacking -= stems(vocabulary.LIGHT)
    if (
        len(lacking) != 1
        or len(query.terms) > thresholds.SHORT_CLAIM
        or not lacking <= (query.answer or lacking)
    ):
        return False
    return _stand_in_one_place(
        query, lacking, sentence, sentence.terms - query.terms - stems(vocabulary.LIGHT)
    )


def _stand_in_one_place(query: Query, ours: Set[str], sentence: Statement, theirs: Set[str]) -> bool:
    """True if one of `ours` in the claim and one of `theirs` in the sentence have the same neighbour."""
    return any(
        (a == c and b in ours and d in theirs) or (b == d and a in ours and c in theirs)
        for a, b in pairwise(query.statement.order)
        for c, d in pairwise(sentence.order)
    )
