"""A fact as a row of a table, and in full."""

from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console.views.owners import marked_owner
from tierscope_console.views.text import QUIET, Field, Phrase, Span, colour
from tierscope_console.views.units import age, timestamp
from tierscope_core.safety.display import inert
from tierscope_core.util.times import short_span

if TYPE_CHECKING:
    from tierscope import Fact
    from tierscope.facts.vector_search import RankedFact
    from tierscope_core.context import FactUse
    from tierscope_core.facts import FactEvent, Provenance

_LONGEST_QUOTE = 120
_SOURCE_FLAGS = {
    "tool-result": "its source is a tool result, not the user",
    "other-owner": "its source is another owner's thread",
    "assistant": "its source is the agent's own reply, not the user",
}


def cells(fact: "Fact", now: datetime) -> dict[str, Span]:
    """A row's cells by heading. Each face picks the columns that it has room for."""
    return {
        "text": Span(fact.text or "", QUIET if is_past(fact, now) else ""),
        "collection": Span(fact.collection, QUIET),
        "owner": Span(fact.owner or ""),
        "kind": Span(fact.kind or "", colour(fact.kind)),
        "age": Span(age(fact.created_at, now), QUIET),
        "expires": Span(time_left(fact, now), colour(fact.expiry_state(now))),
        "from": Span(fact.provenance.thread or fact.provenance.via or "", QUIET),
    }


def ranking_cells(fact: "RankedFact", now: datetime) -> dict[str, Span]:
    """A ranking has no column for expiry, so the text says if the fact no longer holds."""
    marked = {"text": Span(f"({time_left(fact, now)}) {fact.text}", QUIET)} if is_past(fact, now) else {}
    return {
        **cells(fact, now),
        **marked,
        "rank": Span(str(fact.rank), "bold"),
        "similarity": Span(f"{fact.similarity:.3f}"),
        "age weight": Span(f"{fact.age_weight:.3f}", QUIET if fact.age_weight == 1 else "$warning"),
        "score": Span(f"{fact.score:.3f}"),
        "unaged": Span(str(fact.similarity_rank)),
    }


def is_past(fact: "Fact", now: datetime) -> bool:
    return fact.expired(now) or fact.is_history(now)


def time_left(fact: "Fact", now: datetime) -> str:
    if fact.is_history(now):
        return "invalid"
    state = fact.expiry_state(now)
    if fact.expires_at is None or state == "expired":
        return state
    span = short_span(fact.expires_at - now)
    return f"{span} soon" if state == "soon" else span


def fact_fields(fact: "Fact", now: datetime) -> list[Field]:
    def when(moment: datetime | None, style: str = QUIET) -> list[Phrase]:
        if moment is None:
            return []
        return [timestamp(moment), Span(age(moment, now) + " ago" * (moment <= now), style)]

    state = fact.expiry_state(now)
    expiry = when(fact.expires_at, colour(state)) or [Span(state, colour(state))]
    made = "inserted" if fact.created_from == "store" else "created"
    return [
        ("owner", [marked_owner(fact) or "unknown"]),
        ("kind", [fact.kind]),
        ("entities", [", ".join(fact.entities)]),
        *(_validity_fields(fact) or [(made, when(fact.created_at))]),
        ("updated", when(fact.updated_at)),
        ("last used", when(fact.last_used_at)),
        ("expired" if fact.expired(now) else "expires", expiry),
        ("pinned", ["yes" if fact.pinned else None]),
        ("collection", [fact.collection]),
        *(("note", [Span(note, "$warning")]) for note in fact.notes),
    ]


def _validity_fields(fact: "Fact") -> list[Field]:
    """When a graph's fact was true, and when the store knew it. Other facts have no such times."""
    if not (fact.valid_at or fact.invalid_at or fact.retired_at or fact.entities):
        return []
    times = (
        ("true from", fact.valid_at, "unknown"),
        ("true until", fact.invalid_at, "no end known"),
        ("learned", fact.created_at, "unknown"),
        ("retired", fact.retired_at, "no"),
    )
    return [(label, [timestamp(moment) if moment else missing]) for label, moment, missing in times]


def provenance_fields(provenance: "Provenance") -> list[Field]:
    thread, via = provenance.thread, provenance.via
    fields: list[Field] = [
        ("provenance", [origin(provenance), thread and f"thread {thread}", via and f"via {via}"]),
        *(("flag", [Span(_SOURCE_FLAGS[flag], "bold $error")]) for flag in provenance.flags),
        ("made from", [provenance.quote and inert(provenance.quote, one_line=True, limit=_LONGEST_QUOTE)]),
        ("message", [provenance.message]),
        ("snapshot", [provenance.snapshot]),
    ]
    for other in provenance.runners_up:
        quote = Span(inert(other.text, one_line=True, limit=_LONGEST_QUOTE), QUIET)
        fields.append(("runner-up", [f"{other.confidence:.2f}", other.thread, quote]))
    return fields


def origin(provenance: "Provenance") -> Span:
    """How the fact's source is known."""
    how: str = provenance.origin
    if provenance.confidence is not None:
        guess = "thread recorded, message inferred" if how == "recorded" else how
        how = f"{guess}, confidence {provenance.confidence:.2f}"
    return Span(how, "$warning" if provenance.origin == "inferred" else "")


def event_phrases(event: "FactEvent") -> list[Phrase]:
    """One change in the history that a store keeps of a fact."""
    when = timestamp(event.at) if event.at else None
    return [when, event.action, event.actor, Span(event.after or event.before or "", QUIET)]


def use_text(use: "FactUse", fact: "Fact") -> str:
    """One recorded request that carried the fact."""
    is_stranger = use.owner and fact.owner not in (use.owner, None)
    stranger = f" · for another owner, {use.owner}" if is_stranger else ""
    turn = f"turn {use.turn}" if use.turn else "no turn that stands"
    return f"{use.thread} · {turn} · {timestamp(use.at)}{stranger}"
