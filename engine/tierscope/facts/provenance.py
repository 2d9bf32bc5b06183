"""The message behind a fact: as its metadata records it, or inferred from owner, time and wording."""

import heapq
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from msgspec import structs

from tierscope.facts.provenance_scores import SPOKEN, SourceMatch, source_matches, written_by
from tierscope.index.index import Index
from tierscope.index.passages import Said, indexed_part
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.sources import added_by, source_in_thread
from tierscope_core.facts import Fact, Provenance, RunnerUp, SourceFlag
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.terms import framing_terms, terms
from tierscope_core.text.thresholds import LIKELY, POSSIBLE, SURE
from tierscope_core.threads import Thread
from tierscope_core.util.times import seconds

_CLEARLY_MORE = 0.25
"""How much more of the fact another owner's message must hold, to be preferred to the owner's."""
_TIE = 0.95
"""The share of the best score from which two messages are equally good."""
_SAID_FIRST, _SAID_FIRST_THIS_TURN = 0.75, 0.5
"""A message is an echo if an earlier one holds this much of what it holds."""
_FAINT = 0.18
"""So little is enough, if the person whom the fact is about has only just said it."""
_DISTINCTIVE_TERMS = 3
_SOON = timedelta(hours=1)
_AT_ONCE = timedelta(minutes=2)
_JUST_BEFORE = 20
_RUNNERS_UP = 3
_EXCERPT = 300
_MOST_TRACED = 150


class Origin(NamedTuple):
    provenance: Provenance
    said: Said | None
    """None if nothing fits, or if the recorded message is in no attached store."""
    runners_up: tuple[Said, ...] = ()


def source_of(
    fact: Fact,
    index: Index,
    memory: OwnerMemory | None = None,
    meaning: Meaning | None = None,
    *,
    other_owners: bool = True,
) -> Origin:
    """The index must be up to date, or have a focus."""
    recorded = fact.provenance
    if recorded.origin == "recorded" and recorded.message:
        return _named(fact, index)
    if quoted := _quoted(fact, index):
        return Origin(structs.replace(_placed(fact, quoted), origin="recorded"), quoted)
    version = memory and memory.version_of(fact)
    if memory and version and version.made and (call := version.made.call):
        new = added_by(version)
        if said := source_in_thread(new, call, index, memory, meaning):
            placed = structs.replace(_placed(fact, said), origin=version.made.origin)
            return Origin(placed, said)
    matches = partial(
        source_matches, meaning=meaning, is_echo=memory.is_echo if memory else lambda said: False
    )
    if recorded.origin == "recorded":
        found = matches(fact, index, owners=None, thread=recorded.thread)
        in_snapshot = [match for match in found if match.said.snapshot == recorded.snapshot]
        return _origin(fact, _ranked(in_snapshot, POSSIBLE) or _ranked(found, POSSIBLE))
    own = _ranked(matches(fact, index, owners=None if fact.owner is None else [fact.owner, None]), LIKELY)
    held = own[0].share if own else 0
    if fact.owner is None or held >= SURE or not other_owners:
        return _origin(fact, own)
    others = [
        match
        for match in _ranked(matches(fact, index, owners=None), LIKELY)
        if match.said.owner not in (fact.owner, None)
        and match.share >= held + _CLEARLY_MORE
        and (_is_by_owner(match.said, fact) or _is_strong(match, fact))
    ]
    return _origin(fact, others + own)


def traced_to(thread: Thread, facts: Iterable[Fact], index: Index) -> list[Fact]:
    """Those of the facts whose source is in this thread, with their provenance filled in.

    To bound the cost, only those that share the most words with the thread are traced.
    """
    heard = {
        term
        for said in index.all_said(roles=SPOKEN, thread=thread.id)
        for term in terms(indexed_part(said.message.full_text))
    }

    def overlap(fact: Fact) -> float:
        written = written_by(fact)
        if written and thread.created_at and written < thread.created_at - _SOON:
            return 0
        wanted = set(terms(fact.text or "")) - framing_terms(fact.owner)
        return len(wanted & heard) / (len(wanted) or 1)

    likely = heapq.nlargest(_MOST_TRACED, ((overlap(fact), fact) for fact in facts), key=itemgetter(0))
    origins = (
        (fact, source_of(fact, index, other_owners=False)) for share, fact in likely if share >= POSSIBLE
    )
    return [
        structs.replace(fact, provenance=origin.provenance)
        for fact, origin in origins
        if origin.said and (origin.said.source, origin.said.thread) == (thread.source, thread.id)
    ]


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


def _quoted(fact: Fact, index: Index) -> Said | None:
    """The last message before the fact that has exactly the words which its store kept; the owner's first."""
    quote, written = (fact.provenance.quote or "").strip(), written_by(fact)
    for owners in ([fact.owner], None) if quote else ():
        found = [
            said
            for said in (
                *index.newest_said(roles=["user"], owners=owners, before=written, limit=_JUST_BEFORE),
                *index.said(terms(quote), roles=["user"], owners=owners, before=written),
            )
            if said.message.text.strip() == quote
            # Someone else may have said the same words, in a thread that outlived the owner's.
            and (owners or (written and said.at and written - said.at <= _AT_ONCE))
        ]
        if found:
            return max(found, key=lambda said: (seconds(said.at), said.turn or 0))
    return None


def _ranked(found: Sequence[SourceMatch], floor: float) -> list[SourceMatch]:
    """The fair matches, the likeliest first."""
    fair = [
        match
        for match in _without_echoes(found)
        if (match.recent and match.subject and match.share >= _FAINT and match.shared > 1)
        or (
            match.share >= (min(floor, POSSIBLE) if match.recent else floor)
            and (match.shared > 1 or match.share >= LIKELY)
        )
    ]
    fair.sort(key=lambda match: -match.score)
    tied = [m for m in fair if m.score >= _TIE * fair[0].score or _repeats(fair[0], m)]
    tied.sort(key=lambda match: (_role(match) != "user", -round(match.share, 2), _when(match)))
    return tied + [match for match in fair if match not in tied]


def _repeats(best: SourceMatch, other: SourceMatch) -> bool:
    """Whether `best` adds nothing to what its thread had already heard."""
    is_theirs = _role(other) == "user" and other.subject >= best.subject
    return other.said.thread == best.said.thread and other.share >= best.share and is_theirs


def _without_echoes(found: Sequence[SourceMatch]) -> list[SourceMatch]:
    """An echo is often closer to the fact's wording, so it hands its standing to what it repeats."""
    calls = {call.id: match for match in found for call in match.said.message.tool_calls}
    kept: list[SourceMatch] = []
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
            and earlier.share
            >= match.share * (_SAID_FIRST_THIS_TURN if _answers(match, earlier) else _SAID_FIRST)
        ]
        if not heard:
            kept.append(match)
        elif role == "assistant":
            first = max(heard, key=lambda earlier: earlier.score)
            if first.said.thread == match.said.thread and match.share > first.share:
                kept[kept.index(first)] = structs.replace(first, share=(first.share + match.share) / 2)
    return kept


def _answers(match: SourceMatch, earlier: SourceMatch) -> bool:
    reply, asked = match.said, earlier.said
    return reply.message.role == "assistant" and (reply.thread, reply.turn) == (asked.thread, asked.turn)


def _role(match: SourceMatch) -> str:
    """Where people talk to each other, the one whom a fact is about may hold the assistant's role."""
    return "user" if match.subject else match.said.message.role


def _when(match: SourceMatch) -> float:
    return seconds(match.said.at)


def _is_strong(match: SourceMatch, fact: Fact) -> bool:
    """Two words in common are chance among many owners, unless they were said just before.

    So are any number in a tool result, since tools tell every owner much the same.
    """
    written, at = written_by(fact), match.said.at
    soon = bool(written and at and written - at <= _SOON)
    distinctive = match.shared >= _DISTINCTIVE_TERMS and match.said.message.role != "tool"
    return match.share >= SURE and (soon or distinctive)


def _is_by_owner(said: Said, fact: Fact) -> bool:
    name = said.message.name if said.message.role in SPOKEN[:2] else None
    return bool(name and fact.owner and name.casefold() == fact.owner.casefold())


def _origin(fact: Fact, ranked: Sequence[SourceMatch]) -> Origin:
    if not ranked:
        return Origin(fact.provenance, None)
    best, rest = ranked[0], ranked[1 : 1 + _RUNNERS_UP]
    # A rival counts for little unless it is nearly as good.
    total = sum(match.score**4 for match in (best, *rest))

    def confidence(match: SourceMatch) -> float:
        return round(min(1.0, match.share / SURE) * min(match.score, best.score) ** 4 / total, 2)

    runners_up = tuple(
        RunnerUp(
            thread=match.said.thread,
            message=match.said.message.id,
            snapshot=match.said.snapshot,
            text=match.said.message.full_text[:_EXCERPT],
            confidence=confidence(match),
        )
        for match in rest
    )
    provenance = structs.replace(_placed(fact, best.said), confidence=confidence(best), runners_up=runners_up)
    return Origin(provenance, best.said, tuple(match.said for match in rest))


def _flags(fact: Fact, said: Said) -> tuple[SourceFlag, ...]:
    message, own = said.message, _is_by_owner(said, fact)
    named = not set(terms(message.name or "")).isdisjoint(set(terms(fact.text or "")) - framing_terms())
    raised: dict[SourceFlag, bool] = {
        "tool-result": message.role == "tool",
        "other-owner": not own and None not in (fact.owner, said.owner) and fact.owner != said.owner,
        "assistant": message.role == "assistant" and not (own or named),
    }
    return tuple(flag for flag, holds in raised.items() if holds)


def _placed(fact: Fact, said: Said) -> Provenance:
    given = fact.provenance
    return structs.replace(
        given,
        origin="recorded" if given.origin == "recorded" else "inferred",
        thread=said.thread,
        message=said.message.id,
        snapshot=given.snapshot or said.snapshot,
        flags=_flags(fact, said),
    )
