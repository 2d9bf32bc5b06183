"""Whether two texts say the same.

Words alone cannot tell another word for a thing from a word for another thing. So a text may add a little to
another, reorder it or use a known synonym, but it never agrees if it puts one word in the place of another.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from tierscope_core.text import vocabulary
from tierscope_core.text.claims import LIKING, SELF, Claim, Statement, stems
from tierscope_core.text.lexicon import OPPOSITES
from tierscope_core.text.terms import is_number

Agreement = Literal["close", "loose"]

LONGEST_LOOSE = 24
"""Texts with more terms than this agree closely or not at all."""

_COMPARING = ("to", "over", "than")


def compare(first: Statement, second: Statement) -> Agreement | None:
    short, long = (first, second) if len(first.claim.terms) <= len(second.claim.terms) else (second, first)
    a, b = short.claim, long.claim
    if not a.terms:
        return None
    if a == b:
        return "close"
    added = set(b.terms).difference(a.terms)
    if (
        a.guards != b.guards
        or a.negated != b.negated
        or len(a.terms) + len(added) != len(b.terms)
        or len(added) > spare_terms(len(a.terms))
        or len(b.terms) > LONGEST_LOOSE
        or not added.isdisjoint(long.names)
        or (added and "and" in b.spelled and "and" not in a.spelled)
    ):
        return None
    return (
        None
        if _has_rivals(a, b) or _flips_compound(a, b) or _swaps_roles(a, b) or _demotes(a, b, added)
        else "loose"
    )


def spare_terms(shared: int) -> int:
    """How many terms a text may add to one that has this many."""
    return min(2, shared - 1)


def contradicts(earlier: Statement, later: Statement) -> bool:
    """Whether `later` denies `earlier`, turns it round, or gives another value where only one can hold."""
    a, b = earlier.claim, later.claim
    dropped, added = set(a.terms).difference(b.terms), set(b.terms).difference(a.terms)
    shared = set(a.terms) - dropped
    if not shared or len(dropped) > 1 or len(added) > 3 or not added.isdisjoint(stems(vocabulary.OTHERS)):
        return False
    if dropped <= {LIKING} and bool(a.negated) != bool(b.negated):
        # "I like tea, not coffee" denies nothing of "I like tea".
        return not shared.isdisjoint(a.negated + b.negated) or (bool(dropped) and _speaker_denies(b))
    if a.negated or b.negated:
        return False
    if not dropped:
        return _swaps_roles(a, b) or _demotes(a, b, added) or "use" in set(b.guards).difference(a.guards)
    if any({x, y} <= {*a.spelled, *b.spelled} and (x in added or y in added) for x, y in OPPOSITES):
        return True
    if not added or dropped == {LIKING}:
        return False
    if all(map(is_number, dropped)) and any(map(is_number, added)):
        return True
    is_choice = len(shared) > 1 and not {"prefer", "favorit", "alway"}.isdisjoint(a.spelled)
    is_change = not {"now", "instead", "anymor", "nowaday"}.isdisjoint(b.spelled)
    return is_choice or is_change or not shared.isdisjoint(stems(vocabulary.ONE_AT_A_TIME))


def _speaker_denies(claim: Claim) -> bool:
    return bool(claim.negated) and claim.order[:1] == (SELF,)


def _flips_compound(a: Claim, b: Claim) -> bool:
    """As "chocolate milk" and "milk chocolate" do: nothing differs but the order of two neighbours."""
    if len(a.spelled) != len(b.spelled):
        return False
    moved = [at for at, (x, y) in enumerate(zip(a.spelled, b.spelled, strict=True)) if x != y]
    return (
        len(moved) == 2
        and moved[1] == moved[0] + 1
        and all(a.spelled[at] in a.terms and b.spelled[at] in a.terms for at in moved)
    )


def _has_rivals(a: Claim, b: Claim) -> bool:
    for rivals in vocabulary.RIVAL_WORDS:
        in_a, in_b = ({side for side in rivals if not side.isdisjoint(c.spelled)} for c in (a, b))
        if in_a and in_b and in_a != in_b:
            return True
    # The present is mostly left unsaid, so the past and the future count even on one side.
    return any(
        words.isdisjoint(a.spelled) != words.isdisjoint(b.spelled) for words in ({"was", "were"}, {"will"})
    )


def _swaps_roles(a: Claim, b: Claim) -> bool:
    """Whether two things change places around a third, or around a preposition."""
    first, second = _comparable(a), _comparable(b)
    if [term for term in first if is_number(term)] != [term for term in second if is_number(term)]:
        return True
    shared = set(first) & set(second)
    first, second = ([term for term in order if term in shared] for order in (first, second))
    things = shared - vocabulary.RELATIONS
    for relation in shared - things:
        if _objects(first, relation, things) != _objects(second, relation, things):
            return True
    places = [second.index(term) for term in dict.fromkeys(first) if term in things]
    return any(max(places[:at]) > places[at] > min(places[at + 1 :]) for at in range(1, len(places) - 1)) or (
        len(first) == len(second) and len(shared) < len(first) and _reorders_repeats(first, second)
    )


def _reorders_repeats(first: Sequence[str], second: Sequence[str]) -> bool:
    """With a term said twice, places are ambiguous, so any other order may be another meaning."""
    return [term for term in first if term != SELF] != [term for term in second if term != SELF]


def _comparable(claim: Claim) -> list[str]:
    """In "tea to coffee", "tea over coffee" and "tea rather than coffee", the relation is one."""
    return ["to" if term in _COMPARING else term for term in claim.order]


def _objects(order: Sequence[str], relation: str, things: set[str]) -> set[str]:
    named = [term for term in order if term == relation or (term in things and term != SELF)]
    return {after for before, after in pairwise(named) if before == relation}


def _demotes(a: Claim, b: Claim, added: set[str]) -> bool:
    """Whether `b` puts something new above the thing of `a`: "likes coffee", "prefers tea to coffee"."""
    order = _comparable(b)
    return "to" not in _comparable(a) and any(
        before in added and relation == "to" and after in a.terms
        for before, relation, after in zip(order, order[1:], order[2:], strict=False)
    )
