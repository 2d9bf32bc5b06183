"""Chroma's rows, put together as its API gives them."""

import json
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from tierscope_backends.vector_store.rows import VectorRow
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile

DOCUMENT_KEY = "chroma:document"
URI_KEY = "chroma:uri"
ARRAYS_TABLE = "embedding_metadata_array"
VALUE_COLUMNS = ("string_value", "int_value", "float_value")
VALUE = f"coalesce({', '.join(VALUE_COLUMNS)})"
ROWS_PER_READ = 1000
IDS_PER_READ = 20_000
ADD, UPDATE, UPSERT, DELETE = range(4)
"""The operations of the queue."""


def load_rows(database: SqliteFile, rowids: Sequence[int]) -> Iterator[VectorRow]:
    """Yield these rows in the order given, leaving out any that have been deleted."""
    for some in batched(rowids, ROWS_PER_READ):
        yield from _load(database, some)


def watermark(database: SqliteFile, segment: str) -> int:
    """Return the last queue row that a segment has taken in."""
    marks = database.rows("SELECT seq_id FROM max_seq_id WHERE segment_id = ?", segment)
    mark = marks[0][0] if marks else 0
    return int.from_bytes(mark, "big") if isinstance(mark, bytes) else int(mark)


def value_tables(database: SqliteFile) -> list[str]:
    return ["embedding_metadata", *([ARRAYS_TABLE] if database.has(ARRAYS_TABLE) else [])]


def has_value_indexes(database: SqliteFile) -> bool:
    """They came with Chroma 0.5."""
    return database.has("embedding_metadata_string_value")


def each_row(
    database: SqliteFile,
    table: str,
    columns: str,
    condition: str = "1",
    *parameters: object,
    size: int = IDS_PER_READ,
) -> Iterator[Any]:
    """Go through a whole table in its stored order, which is the quickest, letting go of it in between."""
    # A value index would be read whole for each chunk.
    chunk = f"SELECT {columns} FROM {table} NOT INDEXED WHERE rowid >= ? AND rowid < ? AND {condition}"
    low = 0
    while (low := database.rows(f"SELECT min(rowid) FROM {table} WHERE rowid >= ?", low)[0][0]) is not None:
        yield from database.rows(chunk, low, low + size, *parameters)
        low += size


def rowids_by_id(database: SqliteFile, segment: str) -> Sequence[int]:
    """Return a collection's rowids in the order of its public ids, from the index alone."""
    rowids = array("q")
    after, comparison = "", ">="
    while True:
        [(packed, after)] = database.rows(
            "SELECT json_group_array(id), max(embedding_id) FROM (SELECT id, embedding_id FROM embeddings"
            f" WHERE segment_id = ? AND embedding_id {comparison} ? ORDER BY embedding_id LIMIT ?)",
            segment,
            after,
            IDS_PER_READ,
        )
        if after is None:
            return rowids
        rowids.extend(json.loads(packed))
        comparison = ">"


def _load(database: SqliteFile, rowids: list[int]) -> list[VectorRow]:
    packed = json.dumps(rowids)
    select_values = f"SELECT id, key, {VALUE}, bool_value FROM"
    with database.consistent_read():
        heads = database.rows(
            f"SELECT id, segment_id, embedding_id, created_at FROM embeddings WHERE id {LISTED}", packed
        )
        values = database.rows(f"{select_values} embedding_metadata WHERE id {LISTED}", packed)
        elements = (
            database.rows(f"{select_values} {ARRAYS_TABLE} WHERE id {LISTED} ORDER BY +rowid", packed)
            if database.has(ARRAYS_TABLE)
            else []
        )

    metadata: dict[int, dict[str, Any]] = {rowid: {} for rowid in rowids}
    for rowid, key, value, flag in values:
        if value is not None or flag is not None:
            metadata[rowid][key] = bool(flag) if value is None else value
    lists: dict[tuple[int, str], list[Any]] = {}
    for rowid, key, value, flag in elements:
        lists.setdefault((rowid, key), []).append(bool(flag) if value is None else value)
    for (rowid, key), items in lists.items():
        metadata[rowid][key] = items

    rows = {}
    for rowid, segment, public_id, inserted_at in heads:
        document = metadata[rowid].pop(DOCUMENT_KEY, None)
        rows[rowid] = VectorRow(public_id, document, metadata[rowid] or None, inserted_at, rowid, segment)
    return [rows[rowid] for rowid in metadata if rowid in rows]
