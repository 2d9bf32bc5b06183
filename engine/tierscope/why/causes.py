"""Which part of the agent to change: why a fact was not retrieved, or why a stale one was sent."""

from typing import NamedTuple

from tierscope.index.calls import Call
from tierscope.ledger.texts import leaves, names_fact
from tierscope.why.matches import Matches
from tierscope.why.passages import Conclusion
from tierscope_core.facts import Fact
from tierscope_core.util.key_names import key_words


class Cause(NamedTuple):
    title: str
    advice: str


CAUSES = {
    "never-searched": Cause(
        "the agent never searched its memory",
        "Load the owner's facts before every model call, and do not leave it to the model to search.",
    ),
    "ranked-out": Cause(
        "other facts came before the one that was needed",
        "Retrieve more facts, and always send those that must never be missed, such as allergies.",
    ),
    "filtered-out": Cause(
        "the agent searched its memory in the wrong place",
        "Search where the fact is filed, or drop the filter when nothing is found.",
    ),
    "old-copy": Cause(
        "the thread kept an old copy of a fact",
        "The store was right, but the thread kept a copy that it had loaded earlier. Load memory again in "
        "every turn.",
    ),
}
_LIMITS = frozenset({"limit", "k", "n", "top", "max", "count"})


def cause_of(matches: Matches, conclusion: Conclusion) -> str | None:
    if conclusion.verdict == "not-retrieved" and conclusion.fact:
        return _why_not_retrieved(matches, conclusion.fact.item)
    return "old-copy" if conclusion.verdict == "stale" and old_copy(matches, conclusion) else None


def old_copy(matches: Matches, conclusion: Conclusion) -> Call | None:
    """The earlier read by which the thread holds a text that the store has since changed."""
    state = matches.state
    carried = conclusion.older or (conclusion.fact.item if conclusion.fact else None)
    version = carried and state.version(carried)
    if not (version and version.had_ended(state.moment)):
        return None
    return next((call for call in reversed(state.reads) if version in state.memory.shown_by(call)), None)


def _why_not_retrieved(matches: Matches, fact: Fact) -> str | None:
    state = matches.state
    reads = [call for call in state.reads if call.turn == state.turn]
    if reads:
        return (
            "ranked-out" if any(_could_have_found(matches, call, fact) for call in reads) else "filtered-out"
        )
    # A prompt that was built outside the state shows only in what the request carried.
    shown = {id(version.fact) for call in state.reads for version in state.memory.shown_by(call)}
    carried = [
        sent.fact
        for sent in matches.request
        if sent.fact and not sent.part.message and id(sent.fact) not in shown
    ]
    if carried and not any(call.in_state for call in state.reads):
        return "ranked-out" if any(each.collection == fact.collection for each in carried) else "filtered-out"
    return "never-searched" if state.sees_retrieval else None


def _could_have_found(matches: Matches, call: Call, fact: Fact) -> bool:
    found, asked = [version.fact for version in matches.state.memory.shown_by(call)], [*leaves(call.args)]
    if not any(each.collection in (fact.collection, "") for each in found):
        return False
    limits = [
        int(leaf.text)
        for leaf in asked
        if leaf.text.isdecimal() and _LIMITS.intersection(key_words(leaf.label))
    ]
    if limits and len(found) < min(limits) and not any(leaf.label == "offset" for leaf in asked):
        return False
    # An argument that every result bears, as its key or in its metadata, was a filter.
    filters = [
        leaf.text
        for leaf in asked
        if not leaf.text.isdigit() and all(_bears(each, leaf.text) for each in found)
    ]
    return all(_bears(fact, value) for value in filters)


def _bears(fact: Fact, value: str) -> bool:
    labels = (leaf.text for leaf in leaves(fact.metadata) if leaf.text != fact.text)
    return names_fact(value, fact.id) or value.casefold() in map(str.casefold, labels)
