"""The newest rows of a large store, found without ordering it all: they fill the first screen."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from tierscope_backends.chroma.rows import IDS_PER_READ, VALUE, VALUE_COLUMNS, each_row
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import Reader
from tierscope_core.util.times import stored_time, ticks_in_a_second

WANTED = 500
# If more rows than this share one time, it is quicker to sort the whole store.
MOST_TIED = 12_000
# Matches only valid ISO times, though not all of them. A chunk that does not match is read row by row.
_ISO_TIMES = re.compile(
    r"(?:[12]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])"
    r"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    r"(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:Z|[+-][01]\d:[0-5]\d)?)?\|)++",
    re.ASCII,
)


class NewestRows:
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


def newest_candidates(database: SqliteFile, readers: dict[str, Reader]) -> tuple[list[int], datetime] | None:
    """Return rowids and a time, such that every row created at or after that time is among them.

    `readers` are those of the creation time. Returns None where this would be no quicker than ordering.
    """
    by_value = NewestRows()
    junk: list[int] = []
    rows_with: Counter[str] = Counter()
    for key, read in readers.items():
        for count, rows in _indexed_values(database, key, by_value):
            rows_with[key] += count
            entries = [(read(value), rowid) for value, rowid in rows]
            junk += [rowid for moment, rowid in entries if moment is None]
            by_value.offer(entries)
            if len(by_value.entries) > MOST_TIED:
                return None

    by_insertion = NewestRows()
    by_insertion.floor = by_value.floor
    for rows in _rows_holding(database, junk):
        by_insertion.offer((stored_time(inserted_at), rowid) for rowid, inserted_at in rows)
    if max(rows_with.values(), default=0) != database.rows("SELECT count(*) FROM embeddings")[0][0]:
        for rows in _rows_without(database, list(readers), since=by_value.floor):
            moments = {text: stored_time(text) for text in {inserted_at for _, inserted_at in rows}}
            by_insertion.offer((moments[inserted_at], rowid) for rowid, inserted_at in rows)
            if len(by_insertion.entries) > MOST_TIED:
                return None

    floor = by_insertion.floor
    late_values = [rowid for moment, rowid in by_value.entries if moment >= floor]
    rowids = {rowid for rows in _rows_holding(database, late_values) for rowid, _ in rows}
    return sorted(rowids.union(rowid for _, rowid in by_insertion.entries)), floor


def _indexed_values(database: SqliteFile, key: str, newest: NewestRows) -> Iterator[tuple[int, list[Any]]]:
    """Yield a key's values with their own rowids, from the value indexes alone, the highest first.

    Each item is a chunk's size and its rows. Most chunks are all older than `newest`, and come with no rows.
    """
    for column in VALUE_COLUMNS:
        select = f"SELECT {column} AS v, rowid FROM embedding_metadata WHERE key = ? AND {column} IS NOT NULL"
        order = f"ORDER BY {column} DESC, rowid DESC"
        rows = database.rows(f"{select} {order} LIMIT {min(2 * WANTED, IDS_PER_READ)}", key)
        yield len(rows), rows
        rest = f"{select} AND ({column}, rowid) < (?, ?) {order}"
        chunk = f"{rest} LIMIT {IDS_PER_READ}"
        while rows:
            place = key, *rows[-1]
            with database.consistent_read():
                rows = database.rows(f"{rest} LIMIT 1 OFFSET {IDS_PER_READ - 1}", *place)
                is_old = bool(rows) and _span_is_before(rows[0][0], place[1], newest.floor)
                if is_old and column == "string_value":
                    [(texts,)] = database.rows(f"SELECT group_concat(v, '|') FROM ({chunk})", *place)
                    is_old = texts.count("|") == IDS_PER_READ - 1 and bool(_ISO_TIMES.fullmatch(texts + "|"))
                rows = rows if is_old else database.rows(chunk, *place)
            yield (IDS_PER_READ, []) if is_old else (len(rows), rows)


def _span_is_before(low: object, high: object, floor: datetime) -> bool:
    """Whether every epoch, or every ISO time in whatever zone, between two values is before `floor`."""
    if isinstance(high, str):
        day = stored_time(high[:10])
        return day is not None and high[:10] == day.date().isoformat() and floor - day > timedelta(days=2)
    start, end = stored_time(low), stored_time(high)
    if not (start and end and isinstance(low, int | float) and isinstance(high, int | float)):
        return False
    return end < floor and high < 5 * low and ticks_in_a_second(low) == ticks_in_a_second(high)


def _rows_holding(database: SqliteFile, value_rowids: list[int]) -> Iterator[list[Any]]:
    for some in batched(value_rowids, IDS_PER_READ):
        yield database.rows(
            "SELECT e.id, e.created_at FROM embedding_metadata m CROSS JOIN embeddings e ON e.id = m.id"
            f" WHERE m.rowid {LISTED}",
            json.dumps(some),
        )


def _rows_without(database: SqliteFile, keys: list[str], since: datetime) -> Iterator[list[Any]]:
    condition = (
        "created_at >= ? AND NOT EXISTS (SELECT 1 FROM embedding_metadata m WHERE m.id = embeddings.id"
        f" AND +key IN ({', '.join('?' * len(keys))}) AND {VALUE} IS NOT NULL)"
    )
    rows = each_row(database, "embeddings", "id, created_at", condition, since.date().isoformat(), *keys)
    return batched(rows, IDS_PER_READ)
