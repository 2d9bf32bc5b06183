"""The facts in which a call's arguments turned up."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from tierscope.index.calls import Call
from tierscope.ledger import texts
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.texts import Leaf, leaves, phrase
from tierscope_core.facts import Fact
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import latest_meant, seconds

_SLACK = timedelta(minutes=2)
"""How far a fact's time may lie from the call that wrote it: clocks differ, and some writes are queued."""
_MOST_LEAVES = 30
_WHOLE = 0.75
"""The share of a stored text that the arguments must give, since a tool may add a date or a label."""


class Landing(NamedTuple):
    """A call whose arguments turned up in a fact."""

    call: Call
    fact: Fact
    stored: frozenset[str]
    """The labels of those arguments."""
    terms: frozenset[str]


def landings(calls: Sequence[Call], index: FactLookup) -> list[Landing]:
    """A search for the words that are saved a moment later explains less of the fact than the save does."""
    by_call = ([*_landings_of(call, index)] for call in calls if not call.in_state)
    # A category is in many facts, but only one has the call's other arguments too.
    found = [each for its in by_call for each in its if not any(other.terms > each.terms for other in its)]
    rivals = grouped(found, lambda landing: landing.fact.key)
    return [
        landing
        for landing in found
        if not any(_explains_better(rival, landing) for rival in rivals[landing.fact.key])
    ]


def _explains_better(rival: Landing, landing: Landing) -> bool:
    if rival.call.tool == landing.call.tool or not rival.terms >= landing.terms:
        return False
    if (
        any(leaf.text == landing.fact.id for leaf in leaves(landing.call.args))
        and rival.terms > landing.terms
    ):
        return False
    ours, theirs = (
        (is_written_during(each.fact, each.call), seconds(each.call.began)) for each in (landing, rival)
    )
    return rival.terms > landing.terms or theirs > ours


def _landings_of(call: Call, index: FactLookup) -> Iterator[Landing]:
    given = [*leaves(call.args)][:_MOST_LEAVES]
    longest = sorted({leaf.text for leaf in given}, key=lambda text: (-len(text), text))[:3]
    candidates = {fact.key: fact for text in longest for fact in index.facts_holding(text)}
    for fact in candidates.values():
        held = [
            leaf
            for leaf in given
            if phrase(leaf.text).strip() and phrase(leaf.text) in phrase(fact.text or "")
        ]
        # A search may filter by one short field of a fact, shortly after that was written.
        main = phrase(max(texts.values_of(fact), key=len))
        is_timely = (
            is_written_during(fact, call)
            or any(2 * len(phrase(leaf.text)) > len(main) for leaf in held)
            or len(texts.values_of(fact)) == 1
        )
        if is_timely and is_written_by(fact, call) and _is_stored_whole(held, given, fact):
            found = frozenset(term for leaf in held for term in phrase(leaf.text).split())
            yield Landing(call, fact, frozenset(leaf.label for leaf in held), found)


def is_written_by(fact: Fact, call: Call) -> bool:
    """Whether the times allow it. The fact may also be there already, and have been written again."""
    times = [moment for moment in (fact.created_at, fact.updated_at) if moment]
    if not (times and call.began and call.ended):
        return True
    return min(times) <= call.ended + _SLACK and latest_meant(max(times)) >= call.began - _SLACK


def is_written_during(fact: Fact, call: Call) -> bool:
    """Others may have saved the same words, so this allows for no more than a time that is cut short."""
    times = (at for at in (fact.created_at, fact.updated_at) if at)
    return any(
        seconds(call.began) <= seconds(latest_meant(at)) and seconds(at) <= seconds(call.ended)
        for at in times
    )


def _is_stored_whole(held: Sequence[Leaf], given: Sequence[Leaf], fact: Fact) -> bool:
    """Whether the arguments give a whole value or line of the fact, and not just some words of a sentence."""
    if any(texts.names_fact(leaf.text, fact.id) for leaf in given):
        return any(not texts.names_fact(leaf.text, fact.id) for leaf in held)
    found = {term for leaf in held for term in phrase(leaf.text).split()}
    units = [phrase(item).split() for value in texts.values_of(fact) for item in texts.items(value)]
    keys = {leaf.label for leaf in leaves(fact.metadata)}
    is_field = any(leaf.label in keys or leaf.text in keys for leaf in given)
    for unit in units:
        worded = [term for term in unit if not term[0].isdigit() or term in found]
        is_telling = len(unit) > 1 or is_field or len(units) == 1
        if worded and is_telling and sum(term in found for term in worded) >= _WHOLE * len(worded):
            return True
    return False
