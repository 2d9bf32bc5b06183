"""The message behind a fact: as its metadata records it, or inferred from owner, time and wording."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from msgspec import structs

from tierscope.diagnosis.provenance_scores import SPOKEN, Match, matches, written_by
from tierscope.index.index import Index
from tierscope.index.passages import Said
from tierscope_core.facts import Fact, Provenance

_FAIR, _FAIR_IF_RECENT, _STRONG = 0.4, 0.25, 0.8
"""Shares of the fact's terms that a source must hold."""
_CLEARLY_MORE = 0.25
_TIE = 0.95
_SAID_FIRST = {"assistant": 0.5, "tool": 0.75}
"""A message is an echo if an earlier one holds this much of what it holds."""
_DISTINCTIVE_TERMS = 3
_SOON = timedelta(hours=1)
_RUNNERS_UP = 3


class Origin(NamedTuple):
    provenance: Provenance
    said: Said | None
    """None if nothing fits, or if the recorded message is in no attached store."""
    runners_up: tuple[Said, ...] = ()


def source_of(fact: Fact, index: Index) -> Origin:
    """The index must be up to date."""
    recorded = fact.provenance
    if recorded.origin == "recorded" and recorded.message:
        return _named(fact, index)
    if recorded.origin == "recorded":
        found = matches(fact, index, owners=None, thread=recorded.thread)
        in_snapshot = [match for match in found if match.said.snapshot == recorded.snapshot]
        return _origin(fact, _ranked(in_snapshot, _FAIR_IF_RECENT) or _ranked(found, _FAIR_IF_RECENT))
    own = _ranked(matches(fact, index, owners=None if fact.owner is None else [fact.owner, None]), _FAIR)
    held = own[0].share if own else 0
    if fact.owner is None or held >= _STRONG:
        return _origin(fact, own)
    others = [
        match
        for match in _ranked(matches(fact, index, owners=None), _FAIR)
        if match.said.owner not in (fact.owner, None)
        and match.share >= held + _CLEARLY_MORE
        and (_is_by_owner(match.said, fact) or _is_strong(match, fact))
    ]
    return _origin(fact, others + own)


def _named(fact: Fact, index: Index) -> Origin:
    recorded = fact.provenance
    wordings = index.messages(recorded.message or "", thread=recorded.thread)
    # Ids such as "1" recur in every thread.
    wordings = [said for said in wordings if said.owner == fact.owner] or wordings
    if len({said.thread for said in wordings}) != 1:
        return Origin(recorded, None)
    written = written_by(fact)
    older = [said for said in wordings if written and said.at and said.at <= written]
    said = older[-1] if older else wordings[0]
    return Origin(_placed(fact, said), said)


def _ranked(found: Sequence[Match], floor: float) -> list[Match]:
    """The fair matches, the likeliest first."""
    fair = [
        match
        for match in _without_echoes(found)
        if match.share >= (min(floor, _FAIR_IF_RECENT) if match.recent else floor)
        and (match.shared > 1 or match.share >= _FAIR)
    ]
    fair.sort(key=lambda match: -match.score)
    tied = [m for m in fair if m.score >= _TIE * fair[0].score or _repeats(fair[0], m)]
    tied.sort(key=lambda match: (_role(match) != "user", -round(match.share, 2), _when(match)))
    return tied + [match for match in fair if match not in tied]


def _repeats(best: Match, other: Match) -> bool:
    """Whether `best` adds nothing to what its thread had already heard."""
    return other.said.thread == best.said.thread and other.share >= best.share and _role(other) == "user"


def _without_echoes(found: Sequence[Match]) -> list[Match]:
    """An echo is often closer to the fact's wording, so it hands its standing to what it repeats."""
    calls = {call.id: match for match in found for call in match.said.message.tool_calls}
    kept: list[Match] = []
    for match in sorted(found, key=lambda match: (_when(match), _role(match) == "assistant")):
        role = _role(match)
        call = calls.get(match.said.message.tool_call_id) if role == "tool" else None
        if call and call.share >= _TIE * match.share:
            continue  # The tool only confirms what it was told, as one that saves a memory does.
        heard = [
            earlier
            for earlier in kept
            if role != "user"
            and _role(earlier) in ("user", "tool")
            and _role(earlier) != role
            and earlier.said.owner == match.said.owner
            and earlier.share >= _SAID_FIRST[role] * match.share
        ]
        if not heard:
            kept.append(match)
        elif role == "assistant":
            first = max(heard, key=lambda earlier: earlier.score)
            if first.said.thread == match.said.thread and match.share > first.share:
                kept[kept.index(first)] = structs.replace(first, share=(first.share + match.share) / 2)
    return kept


def _role(match: Match) -> str:
    """Where people talk to each other, the one whom a fact is about may hold the assistant's role."""
    return "user" if match.subject else match.said.message.role


def _when(match: Match) -> float:
    return match.said.at.timestamp() if match.said.at else 0


def _is_strong(match: Match, fact: Fact) -> bool:
    """Two words in common are chance among many owners, unless they were said just before."""
    written, at = written_by(fact), match.said.at
    soon = bool(written and at and written - at <= _SOON)
    return match.share >= _STRONG and (soon or match.shared >= _DISTINCTIVE_TERMS)


def _is_by_owner(said: Said, fact: Fact) -> bool:
    name = said.message.name if said.message.role in SPOKEN[:2] else None
    return bool(name and fact.owner and name.casefold() == fact.owner.casefold())


def _origin(fact: Fact, ranked: Sequence[Match]) -> Origin:
    if not ranked:
        return Origin(fact.provenance, None)
    best, rest = ranked[0], ranked[1 : 1 + _RUNNERS_UP]
    return Origin(_placed(fact, best.said), best.said, tuple(match.said for match in rest))


def _placed(fact: Fact, said: Said) -> Provenance:
    given = fact.provenance
    return structs.replace(
        given,
        origin="recorded" if given.origin == "recorded" else "inferred",
        thread=said.thread,
        message=said.message.id,
        snapshot=given.snapshot or said.snapshot,
    )
