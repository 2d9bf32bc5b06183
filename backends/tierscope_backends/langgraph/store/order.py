"""The order of a Store's items, worked out without building a whole fact of each."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from tierscope_backends.langgraph.store.rows import FactName, StoreItem, StoreTables
from tierscope_core.errors import SourceError
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.kit.sql import any_of
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.util.times import EARLIEST

# Below this many items, ordering them all takes no time that anyone would notice.
LARGE = 5000
SAMPLED = 1000
READ_AHEAD = 5000
_NEWEST_AHEAD = 200
_SPARE_SAMPLES = 3
_MOST_IN_A_HEAP = 50_000
# Up to here, an epoch in seconds cannot be taken for one in milliseconds.
_LATEST = datetime(5000, 1, 1, tzinfo=UTC)

Outline = Callable[[StoreItem, FactQuery], Fact]
"""Gives a fact that has at least what the query filters and sorts by."""


class Start(NamedTuple):
    """The first items of an order."""

    names: list[FactName]
    total: int


def first(query: FactQuery, facts: Iterable[Fact], wanted: int | None) -> Start:
    """Only their places are held, which take a tenth of the memory that facts do."""
    counter = count()
    places = (query.place(fact) for fact, _ in zip(filter(query.matches, facts), counter, strict=False))
    kept: list[Any]
    if wanted is None or wanted > _MOST_IN_A_HEAP:
        kept = sorted(places, reverse=query.reverse)
    else:
        kept = (heapq.nlargest if query.reverse else heapq.nsmallest)(wanted, places)
    for at, place in enumerate(kept):
        kept[at] = place[-2:]
    return Start(kept, next(counter))


def newest(
    rows: StoreTables, conventions: Conventions, outline: Outline, query: FactQuery, wanted: int
) -> Start | None:
    """Have the database leave out the older items. None where it cannot, or where that would gain nothing.

    No index holds the times in the values, nor even their keys. So a sample tells which keys are in use,
    and a time that enough items reach. A sample that misleads costs time, and never changes the answer.
    """
    where = rows.within(query.collection)
    total = rows.count(where)
    if total < max(LARGE, 1):
        return None
    sample = rows.sample(SAMPLED, total, where)
    times = sorted((time for item in sample if (time := outline(item, query).created_at)), reverse=True)
    rank = math.ceil((wanted + _NEWEST_AHEAD) * len(sample) / total) + _SPARE_SAMPLES
    if rank >= len(times) or not EARLIEST < (floor := times[rank]) < _LATEST:
        return None
    keys = {key for item in sample for key in item.decoded() or ()}
    timed = {key for key, _ in conventions.readers("created", keys)}

    def from_the_floor(*, careful: bool) -> Iterator[Fact]:
        dated = rows.sieves.dated_from(floor, timed, keys - timed, careful=careful)
        facts = (outline(item, query) for item in rows.sifted(where, any_of(rows.put_from(floor), dated)))
        return (fact for fact in facts if fact.created_at and fact.created_at >= floor)

    try:
        names = first(query, from_the_floor(careful=False), wanted + READ_AHEAD).names
    except SourceError as error:
        if "malformed JSON" not in str(error):
            raise
        names = first(query, from_the_floor(careful=True), wanted + READ_AHEAD).names
    return Start(names, total) if len(names) >= wanted else None
