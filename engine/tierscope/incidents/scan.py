"""Look for failed turns in many threads. What a thread showed is kept in the index until it changes."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import accumulate

import msgspec
from msgspec import Struct

from tierscope.index.update import INCIDENTS_IN
from tierscope.why.exchanges import Exchange
from tierscope.why.inquiry import Inquiry
from tierscope.why.results import Diagnosis
from tierscope_core.facts import Fact
from tierscope_core.threads import Thread

_FEW_TURNS = 30


class Scanned(Struct, frozen=True):
    """What one thread showed."""

    turns: list[datetime | None]
    """When each turn began."""
    failed: list[tuple[datetime | None, Diagnosis]]
    by_meaning: bool
    facts: str
    """The stamp of the facts for which the fixes were chosen."""


def scan(inquiry: Inquiry, threads: Sequence[Thread]) -> list[Scanned]:
    """A turn is judged as the stores stood then, so what comes later changes only its fix."""
    services, index = inquiry.services, inquiry.services.index
    stores, settings = services.stores, services.settings
    recorded = {
        (id, each.thread.head)
        for reader in stores.recordings
        for each in reader.threads()
        for id in (each.thread.id, *each.aliases)
    }
    heads = dict(sorted(recorded))
    shared = version("tierscope"), sorted(stores.identities), settings.sentence_model, settings.memory_tools

    def facts_of(failed: Sequence[tuple[object, Diagnosis]]) -> str:
        owners = {found.owner for _, found in failed}
        owners.update(fact.owner for _, found in failed for fact in _targets(found))
        return index.facts_stamp(sorted(owners, key=str)) if failed else ""

    @lru_cache(maxsize=1)
    def growth(owner: str) -> tuple[list[float], list[int]]:
        times, lengths = zip((-math.inf, 0), *index.extent(owner), strict=True)
        return [*times], [*accumulate(lengths)]

    def known_before(thread: Thread) -> tuple[int, int] | None:
        """It changes if an earlier thread or fact of the owner is removed, edited or brought back."""
        if thread.owner is None:
            return None
        times, sizes = growth(thread.owner)
        count = bisect_right(times, thread.updated_at.timestamp() if thread.updated_at else math.inf)
        return count, sizes[count - 1]

    def reported(every: list[Exchange]) -> Iterator[Exchange]:
        """A long thread takes minutes, and the work can only be paused or stopped where it reports."""
        for done, exchange in enumerate(every):
            if len(every) > _FEW_TURNS:
                inquiry.progress("Looking for incidents, by turn", done, len(every))
            yield exchange

    def work_out(thread: Thread) -> str:
        every = inquiry.exchanges(thread)
        failed = [(each.exchange.at, each.diagnosis) for each in inquiry.failures(thread, reported(every))]
        found = Scanned([each.at for each in every], failed, bool(inquiry.meaning), facts_of(failed))
        return json.dumps(msgspec.to_builtins(found))

    def still_holds(text: str) -> bool:
        held = _decoded(text)
        return (held.by_meaning or not inquiry.meaning) and held.facts == facts_of(held.failed)

    found = []
    # One owner's threads come together, since they share what is read of that owner's memory.
    for done, thread in enumerate(sorted(threads, key=lambda each: each.owner or "")):
        inquiry.progress("Looking for incidents", done, len(threads))
        stamp = shared, index.is_partial, index.stamp_of(thread), heads.get(thread.id), known_before(thread)
        found.append(
            _decoded(index.cached(INCIDENTS_IN, thread, stamp, partial(work_out, thread), still_holds))
        )
    return found


def _decoded(text: str) -> Scanned:
    return msgspec.convert(json.loads(text), Scanned)


def _targets(found: Diagnosis) -> tuple[Fact, ...]:
    target = found.remedy.target if found.remedy else None
    return (target,) if isinstance(target, Fact) else target if isinstance(target, tuple) else ()
