"""Which threads of a store a question about one person needs. A small store is simply taken whole."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from itertools import count, islice
from typing import NamedTuple

from tierscope_core.backend import ThreadReader
from tierscope_core.facts import Fact
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.times import seconds

SMALL_SNAPSHOTS = 5000
"""So many are indexed in about a second."""
NEARBY_SNAPSHOTS, NEARBY_THREADS = 1000, 40


class Focus(NamedTuple):
    """What a question is about. It alone decides what is looked at, whatever the index holds already."""

    owners: tuple[str | None, ...] = ()
    """A None stands for a thread or a fact whose owner is not known."""
    threads: tuple[Thread, ...] = ()
    at: datetime | None = None
    """Other people's threads count if they were going on then. By default, the newest do."""
    text: str = ""
    """Other people's facts count if they have its words."""

    @classmethod
    def on(cls, thread: Thread) -> "Focus":
        return cls((thread.owner,), (thread,))

    @classmethod
    def of_fact(cls, fact: Fact) -> "Focus":
        return cls((fact.owner,), at=fact.updated_at or fact.created_at)


class ThreadChoice:
    """It keeps what it has listed, so make a new one when the store changes."""

    def __init__(self, reader: ThreadReader) -> None:
        self._reader = reader
        self._listing, self._listed = threading.Lock(), list[Thread]()
        self._rest: Iterator[Thread] | None = None
        self.with_id = cache(reader.with_id)
        self.nearby = cache(self._nearby)
        self._of_owner = cache(lambda owner: [*reader.threads(ThreadQuery(owner=owner))])

    @cached_property
    def is_small(self) -> bool:
        return sum(thread.snapshots for thread in _first(self._newest(), SMALL_SNAPSHOTS)) <= SMALL_SNAPSHOTS

    def of_owners(self, owners: Sequence[str | None]) -> list[Thread]:
        return [thread for owner in filter(None, owners) for thread in self._of_owner(owner)]

    def _nearby(self, moment: datetime | None) -> list[Thread]:
        """Of those that had begun by that moment, the ones whose last step is nearest to it."""
        threads = self._newest() if moment is None else self._around(moment)
        return _first(threads, NEARBY_SNAPSHOTS, NEARBY_THREADS)

    def _around(self, moment: datetime) -> list[Thread]:
        found, ended = [], 0
        for thread in filter(ThreadQuery(until=moment).matches, self._newest()):
            found.append(thread)
            ended += seconds(thread.updated_at) < seconds(moment)
            if ended == NEARBY_THREADS:
                break
        return sorted(found, key=lambda each: abs(seconds(each.updated_at) - seconds(moment)))

    def _newest(self) -> Iterator[Thread]:
        """All callers share one listing, which goes only as far as any of them has read."""
        for at in count():
            with self._listing:
                if at == len(self._listed):
                    self._listed += self._more()
            if at == len(self._listed):
                return
            yield self._listed[at]

    def _more(self) -> list[Thread]:
        # A listing that has raised is at its end, and must not pass for a complete one.
        rest, self._rest = (
            self._rest or islice(self._reader.threads(ThreadQuery()), len(self._listed), None),
            None,
        )
        found, self._rest = [*islice(rest, 1)], rest
        return found


def _first(threads: Iterable[Thread], snapshots: int, most: int | None = None) -> list[Thread]:
    """Up to the one with which they have more than that many snapshots."""
    found: list[Thread] = []
    for thread in threads:
        found.append(thread)
        snapshots -= thread.snapshots
        if snapshots < 0 or len(found) == most:
            break
    return found
