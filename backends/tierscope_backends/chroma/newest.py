"""The newest rows of a large store, found without ordering it all: they fill the first screen."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.rows import IDS_PER_READ, VALUE, VALUE_COLUMNS, rows_in_chunks
from tierscope_core.conventions import Reader
from tierscope_core.times import stored_time

WANTED = 500
# So many rows with one time are cheaper to order with all the rest.
MOST_TIED = 12_000


class Leaders:
    """The latest `WANTED` times offered so far, and all that tie with the last of them."""

    def __init__(self) -> None:
        self.floor = datetime.min.replace(tzinfo=UTC)
        self.entries: list[tuple[datetime, int]] = []

    def offer(self, entries: Iterable[tuple[datetime | None, int]]) -> None:
        floor = self.floor
        self.entries += [(moment, rowid) for moment, rowid in entries if moment and moment >= floor]
        if len(self.entries) > WANTED:
            self.entries.sort(reverse=True)
            self.floor = self.entries[WANTED - 1][0]
            self.entries = [entry for entry in self.entries if entry[0] >= self.floor]


def newest_candidates(database: Database, readers: dict[str, Reader]) -> tuple[list[int], datetime] | None:
    """Return rowids and a time, such that every row created at or after that time is among them.

    `readers` are those of the creation time. Returns None where this would be no quicker than ordering.
    """
    by_value = Leaders()
    junk: list[int] = []
    most_with_one_key = 0
    for key, read in readers.items():
        with_this_key = 0
        for rows in _indexed_values(database, key):
            entries = [(read(value), rowid) for value, rowid in rows]
            junk += [rowid for moment, rowid in entries if moment is None]
            by_value.offer(entries)
            with_this_key += len(rows)
            if len(by_value.entries) > MOST_TIED:
                return None
        most_with_one_key = max(most_with_one_key, with_this_key)

    by_insertion = Leaders()
    by_insertion.floor = by_value.floor
    for rows in _rows_holding(database, junk):
        by_insertion.offer((stored_time(inserted_at), rowid) for rowid, inserted_at in rows)
    if most_with_one_key != database.rows("SELECT count(*) FROM embeddings")[0][0]:
        for rows in _rows_without(database, list(readers), since=by_value.floor):
            moments = {text: stored_time(text) for text in {inserted_at for _, inserted_at in rows}}
            by_insertion.offer((moments[inserted_at], rowid) for rowid, inserted_at in rows)
            if len(by_insertion.entries) > MOST_TIED:
                return None

    floor = by_insertion.floor
    late_values = [rowid for moment, rowid in by_value.entries if moment >= floor]
    rowids = {rowid for rows in _rows_holding(database, late_values) for rowid, _ in rows}
    return sorted(rowids.union(rowid for _, rowid in by_insertion.entries)), floor


def _indexed_values(database: Database, key: str) -> Iterator[list[Any]]:
    """Yield a key's values with their own rowids, from the value indexes alone, the highest first."""
    for column in VALUE_COLUMNS:
        select = f"SELECT {column}, rowid FROM embedding_metadata WHERE key = ? AND {column} IS NOT NULL"
        order = f"ORDER BY {column} DESC, rowid DESC LIMIT {IDS_PER_READ}"
        rows = database.rows(f"{select} {order}", key)
        while rows:
            yield rows
            rows = database.rows(f"{select} AND ({column}, rowid) < (?, ?) {order}", key, *rows[-1])


def _rows_holding(database: Database, value_rowids: list[int]) -> Iterator[list[Any]]:
    for start in range(0, len(value_rowids), IDS_PER_READ):
        yield database.rows(
            "SELECT e.id, e.created_at FROM embedding_metadata m CROSS JOIN embeddings e ON e.id = m.id"
            " WHERE m.rowid IN (SELECT value FROM json_each(?))",
            json.dumps(value_rowids[start : start + IDS_PER_READ]),
        )


def _rows_without(database: Database, keys: list[str], since: datetime) -> Iterator[list[Any]]:
    condition = (
        "created_at >= ? AND NOT EXISTS (SELECT 1 FROM embedding_metadata m WHERE m.id = embeddings.id"
        f" AND +key IN ({', '.join('?' * len(keys))}) AND {VALUE} IS NOT NULL)"
    )
    return rows_in_chunks(
        database, "embeddings", "id, created_at", condition, since.date().isoformat(), *keys
    )
