"""Phrases that both faces use, so that they say the same thing in the same way."""

from datetime import UTC, datetime

from tierscope_core.facts import Fact
from tierscope_core.threads import Snapshot
from tierscope_core.times import short_span

UNKNOWN = "–"


def age(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return UNKNOWN
    return (
        f"in {short_span(moment - now)}" if (moment - now).total_seconds() >= 1 else short_span(now - moment)
    )


def timestamp(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else UNKNOWN


def time_left(fact: Fact, now: datetime) -> str:
    state = fact.expiry_state(now)
    if fact.expires_at is None or state == "expired":
        return state
    span = short_span(fact.expires_at - now)
    return f"{span} soon" if state == "soon" else span


def tokens(count: int, *, exact: bool = True) -> str:
    """An estimate is marked with a tilde."""
    return f"{count:,}" if exact else f"~{count:,}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def snapshot_marks(snapshot: Snapshot) -> list[str]:
    marks = {
        "unreadable": bool(snapshot.unreadable),
        "error": snapshot.failed,
        "interrupt": snapshot.interrupted,
        "compaction": snapshot.compacted,
        "abandoned": snapshot.abandoned,
    }
    return [mark for mark, holds in marks.items() if holds]
