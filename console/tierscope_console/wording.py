"""Phrases that both faces use, so that they say the same thing in the same way."""

import re
from datetime import UTC, datetime
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from tierscope_core.errors import TierscopeError
from tierscope_core.facts import Fact, Provenance, SourceFlag
from tierscope_core.plans import Effect, Plan, Undo
from tierscope_core.threads import Snapshot
from tierscope_core.util.disk import problem
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import short_snapshot
from tierscope_core.util.plurals import counted as counted
from tierscope_core.util.times import short_span

if TYPE_CHECKING:
    from tierscope import Operation, Outcome, Receipt
    from tierscope.why.results import Clue, Diagnosis
    from tierscope_core.context import Context, FactUse

UNKNOWN = "–"
TIERS = {1: "working context", 2: "thread", 3: "long-term facts"}
SOURCE_FLAGS: dict[SourceFlag, str] = {
    "tool-result": "its source is a tool result, not the user",
    "other-owner": "its source is another owner's thread",
    "assistant": "its source is the agent's own reply, not the user",
}
SIGNS = {"add": "+", "change": "~", "remove": "-"}
UNDO: dict[Undo, str] = {
    "at-once": "Undo works at once.",
    "agent-stopped": "Undo works only with the agent stopped.",
    "roughly": "Undo works only roughly: the rows will not be exactly as they were.",
    "never": "This cannot be undone.",
}
_RANDOM_ID = re.compile(r"[0-9a-f-]{20,}", re.IGNORECASE)
_SHORT_ID = 8
_MOST_WORDS_COMPARED = 2000


def failure(error: Exception) -> str:
    """What to tell the user of any exception."""
    if isinstance(error, TierscopeError):
        return str(error)
    if isinstance(error, OSError):
        return problem(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Allow the process more, or name fewer threads or facts."
    return (
        f"{type(error).__name__}: {error}\n"
        "This is a fault in tierscope. Run it again with TIERSCOPE_DEBUG=1, and report what that prints."
    )


def age(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return UNKNOWN
    return (
        f"in {short_span(moment - now)}" if (moment - now).total_seconds() >= 1 else short_span(now - moment)
    )


def timestamp(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else UNKNOWN


def time_left(fact: Fact, now: datetime) -> str:
    if fact.is_history(now):
        return "invalid"
    state = fact.expiry_state(now)
    if fact.expires_at is None or state == "expired":
        return state
    span = short_span(fact.expires_at - now)
    return f"{span} soon" if state == "soon" else span


def clocks(fact: Fact) -> list[tuple[str, str | None]]:
    """When it was true and when the store knew it; nothing for a fact with one clock."""
    if not (fact.valid_at or fact.invalid_at or fact.retired_at or fact.entities):
        return []

    def since(moment: datetime | None) -> str:
        return timestamp(moment) if moment else "unknown"

    return [
        ("true from", since(fact.valid_at)),
        ("true until", timestamp(fact.invalid_at) if fact.invalid_at else "no end known"),
        ("learned", since(fact.created_at)),
        ("retired", timestamp(fact.retired_at) if fact.retired_at else "no"),
    ]


def tokens(count: int, *, exact: bool = True) -> str:
    """An estimate is marked with a tilde."""
    return f"{count:,}" if exact else f"~{count:,}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


def snapshot_marks(snapshot: Snapshot) -> list[str]:
    marks = {
        "unreadable": bool(snapshot.unreadable),
        "error": snapshot.failed,
        "interrupt": snapshot.interrupted,
        "compaction": snapshot.compacted,
        "abandoned": snapshot.abandoned,
    }
    return [mark for mark, holds in marks.items() if holds]


def short_id(whole: str) -> str:
    """A UUID gives way to its start, which commands take too."""
    return whole[:_SHORT_ID] if _RANDOM_ID.fullmatch(whole) else whole


def trimmed(context: "Context") -> str:
    count = tokens(sum(part.tokens for part in context.trimmed), exact=context.exact)
    return f"{counted(len(context.trimmed), 'part')}, {count} tokens, not sent"


def origin(provenance: Provenance) -> str:
    if provenance.confidence is None:
        return provenance.origin
    guess = "thread recorded, message inferred" if provenance.origin == "recorded" else provenance.origin
    return f"{guess}, confidence {provenance.confidence:.2f}"


def fact_use(use: "FactUse", fact: Fact) -> str:
    """It holds stored ids, so display it inert."""
    stranger = (
        f" · for another owner, {use.owner}" if use.owner and fact.owner not in (use.owner, None) else ""
    )
    turn = f"turn {use.turn}" if use.turn else "no turn that stands"
    return f"{use.thread} · {turn} · {timestamp(use.at)}{stranger}"


def blame(diagnosis: "Diagnosis") -> str:
    if diagnosis.verdict == "unsure":
        return "the stores cannot settle which tier"
    return f"tier {diagnosis.tier}, {TIERS[diagnosis.tier]}" if diagnosis.tier else "no tier failed"


def clue_place(clue: "Clue", thread: str) -> list[str]:
    """Where and when, in a trail about `thread`. It holds stored ids, so display it inert."""
    phrases = [
        clue.thread != thread and clue.thread,
        clue.turn and f"turn {clue.turn}",
        clue.fact and f"fact {short_id(clue.fact)}",
        clue.snapshot
        and not clue.fact
        and clue.step == "lost"
        and f"snapshot {short_snapshot(clue.snapshot)}",
        clue.at and timestamp(clue.at),
    ]
    return [phrase for phrase in phrases if isinstance(phrase, str) and phrase]


def size(count: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= factor:
            return f"{count / factor:,.1f} {unit}"
    return counted(count, "byte")


def effect_title(effect: Effect) -> str:
    """What an entry of a plan's diff is about. It holds stored ids, so display it inert."""
    named = f"{effect.what} {effect.id}" if effect.id else effect.what
    placed = named if effect.id == effect.where else f"{named} in {effect.where}"
    return f"{placed}: {effect.detail}" if effect.detail else placed


def owner_heading(owner: str | None) -> str:
    return "No known owner" if owner is None else f"Owner {owner}"


def changed_words(before: str, after: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Both texts in pieces, each with whether the other text lacks it. Make them inert first."""
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    if max(len(old), len(new)) > _MOST_WORDS_COMPARED:
        return [(before, False)], [(after, False)]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return (
        [("".join(old[start:end]), tag != "equal") for tag, start, end, _, _ in steps],
        [("".join(new[start:end]), tag != "equal") for tag, _, _, start, end in steps],
    )


def plan_consequences(plan: Plan) -> list[str]:
    """The space freed, when the agent will see the change, and whether undo will work."""
    freed = [f"It frees {size(plan.frees)}."] if plan.frees else []
    if plan.work.kind == "undo":
        return [*plan.visible, "An undo cannot be undone: run the command again instead."]
    return [*freed, *plan.visible, UNDO[plan.undo]]


def outcome_lines(outcome: "Outcome") -> list[str]:
    given_back = [f"{size(outcome.reclaimed)} went back to the disk."] if outcome.reclaimed else []
    return [*given_back, *(receipt_lines(outcome.receipt) if outcome.receipt else ()), *outcome.notes]


def receipt_lines(receipt: "Receipt") -> list[str]:
    erased = grouped(receipt.erased, lambda each: each.where)
    return [
        *(
            f"Erased from {where}: {', '.join(f'{each.what} × {each.count:,}' for each in found)}"
            for where, found in erased.items()
        ),
        *(f"Searched {place}" for place in receipt.searched),
        *(f"Accepted as it is: {each.reason}" for each in receipt.accepted),
    ]


def operation_status(operation: "Operation") -> str:
    if operation.status == "applied" and operation.no_undo:
        return "applied, no undo"
    return operation.status
