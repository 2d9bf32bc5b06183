"""Which rows a query keeps, and in what order: `FactQuery.matches` and `ordered`, column by column.

A new filter or sort goes in both places. `tests/backends/chroma/test_paging.py` holds them to each other.
"""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from tierscope_backends.chroma.columns import MetadataColumns, TimeColumn
from tierscope_backends.chroma.rows import rowids_by_id
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_core.facts import FactQuery
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import Conventions, Role

ORDERS_KEPT = 6
# Up to this many rows, loading them as facts is quicker than reading a whole column of a large store.
FEW = 5000

Arrange = Callable[[FactQuery, Sequence[int]], Iterable[int]]
"""Loads rows, and gives those that match the query in its order."""


class RowOrders:
    """The sorted rowids of recent queries, at 8 bytes a row. Valid until the store changes."""

    def __init__(
        self,
        database: SqliteFile,
        conventions: Conventions,
        collections: list[StoredCollection],
        arrange: Arrange,
    ) -> None:
        self._arrange = arrange
        self.collections = collections
        self._database = database
        self._columns = MetadataColumns(database, conventions)
        self._kept: dict[FactQuery, Sequence[int]] = {}

    def rowids(self, query: FactQuery) -> Sequence[int]:
        rowids = self._kept.pop(query, None)
        if rowids is None:
            rowids = array("q", self._build(query))
        self._kept[query] = rowids
        if len(self._kept) > ORDERS_KEPT:
            del self._kept[next(iter(self._kept))]
        return rowids

    def _build(self, query: FactQuery) -> Iterable[int]:
        if query.reverse:
            return reversed(self.rowids(replace(query, reverse=False)))
        unfiltered = FactQuery(collection=query.collection, sort=query.sort)
        collections = [found for found in self.collections if query.collection in (None, found.name)]
        if query != unfiltered:
            kept = candidates(self._database, collections, query, self._columns)
            if len(kept) <= FEW:
                return self._arrange(query, kept)
            return filter(set(kept).__contains__, self.rowids(unfiltered))
        if query.sort == "age":
            # Sorting is stable, so starting by collection and id settles the ties.
            rowids = _all_rows(self._database, collections)
            return _sorted_by(rowids, self._columns.created(rowids), descending=True)
        by_age = self.rowids(replace(query, sort="age"))
        if query.sort == "expiry":
            return _sorted_by(by_age, self._columns.expiry())
        if query.sort == "owner":
            owners = self._columns.names("owner")
            folded = {owner: owner.casefold() for owner in set(owners.values())}
            for rowid, owner in owners.items():
                owners[rowid] = folded[owner]
            return _sorted_by(by_age, owners)
        names = {
            rowid: found.name
            for found in collections
            for rowid in rowids_by_id(self._database, found.segment)
        }
        return _sorted_by(by_age, names)


def candidates(
    database: SqliteFile, collections: list[StoredCollection], query: FactQuery, columns: MetadataColumns
) -> Sequence[int]:
    """Return the rows that match, in stored order. A result of `FEW` or fewer may hold others too."""
    named: dict[Role, str | None] = {"thread": query.thread, "owner": query.owner}
    for role, name in named.items():
        if name is not None and (few := columns.mentions(role, name, FEW)) is not None:
            return few
    rowids: Sequence[int] = array("q", sorted(_all_rows(database, collections)))
    owner, thread, kind, expired_at = query.owner, query.thread, query.kind, query.expired_at
    if owner is not None:
        rowids = _kept(rowids, columns.names("owner"), lambda found: found == owner)
    if thread is not None:
        rowids = _kept(rowids, columns.names("thread"), lambda found: found == thread)
    if kind is not None:
        rowids = _kept(
            rowids, columns.names("kind"), lambda found: (found or "").casefold() == kind.casefold()
        )
    if expired_at is not None:
        rowids = _kept(rowids, columns.expiry(), lambda found: found is not None and found <= expired_at)
    if (as_of := query.as_of) is not None:
        rowids = _kept(rowids, columns.created(rowids), lambda found: found is None or found <= as_of)
        rowids = _kept(rowids, columns.expiry(), lambda found: found is None or found > as_of)
    if query.entity is not None:
        return ()  # Chroma records no entities
    for key, value in query.metadata:
        rowids = _kept(rowids, columns.has_value(key, value), bool)
    if query.text:
        rowids = _kept(rowids, columns.text_holds(query.text), bool)
    return rowids


def _all_rows(database: SqliteFile, collections: list[StoredCollection]) -> Sequence[int]:
    return array("q", (rowid for found in collections for rowid in rowids_by_id(database, found.segment)))


def _kept(rowids: Sequence[int], column: Mapping[int, Any], passes: Callable[[Any], bool]) -> Sequence[int]:
    return array("q", (rowid for rowid in rowids if passes(column.get(rowid))))


def _sorted_by(rowids: Sequence[int], column: Mapping[int, Any], *, descending: bool = False) -> list[int]:
    """Rows with no value go last."""
    key = column.microseconds if isinstance(column, TimeColumn) else column.__getitem__
    ordered = sorted(filter(column.__contains__, rowids), key=key, reverse=descending)
    if len(ordered) < len(rowids):
        ordered += (rowid for rowid in rowids if rowid not in column)
    return ordered
