"""Times, amounts and ids as people read them."""

import re
from datetime import UTC, datetime

from tierscope_console.views.text import UNKNOWN
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import short_span

TIER_NAMES = {1: "working context", 2: "thread", 3: "long-term facts"}
_RANDOM_ID = re.compile(r"[0-9a-f-]{20,}", re.IGNORECASE)
_SHORT_ID = 8


def age(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return UNKNOWN
    is_ahead = (moment - now).total_seconds() >= 1
    return f"in {short_span(moment - now)}" if is_ahead else short_span(now - moment)


def timestamp(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else UNKNOWN


def tokens(count: int, *, exact: bool = True) -> str:
    """An estimate is marked with a tilde."""
    return f"{count:,}" if exact else f"~{count:,}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


def size(count: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= factor:
            return f"{count / factor:,.1f} {unit}"
    return counted(count, "byte")


def out_of(done: int, total: int | None) -> str:
    return f"{done:,} of {total:,}" if total else f"{done:,}"


def short_id(whole: str) -> str:
    """Shorten a UUID to its start, which commands accept too."""
    return whole[:_SHORT_ID] if _RANDOM_ID.fullmatch(whole) else whole
