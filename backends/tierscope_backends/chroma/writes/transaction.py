"""The connection that writes, and how an edit goes into Chroma's queue and tables."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tierscope_backends.chroma.rows import (
    ARRAYS_TABLE,
    DELETE,
    DOCUMENT_KEY,
    UPDATE,
    UPSERT,
    value_tables,
    watermark,
)
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.forgetting import BLANK
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.sqlite_file import SqliteFile

FULL_TEXT = "embedding_fulltext_search"
TOPIC = "persistent://default/default/"
"""A topic is this and a collection's id, whatever its tenant."""
MARKER_FILE = Path(__file__)
"""Kept open while writing, so that another tierscope can tell this process from an agent."""
SIGNATURE = "\n"
"""Ends the JSON of the queue rows that tierscope writes. Chroma's own never end so."""

_VALUE_PLACES = {str: 0, int: 1, float: 2, bool: 3}


class QueueRow(NamedTuple):
    id: str
    operation: int
    vector: bytes | None
    metadata: dict[str, Any]


@contextmanager
def writable(database: SqliteFile) -> Iterator[sqlite3.Connection]:
    with MARKER_FILE.open("rb"), database.writing() as connection:
        connection.execute("PRAGMA cache_size = -100000")
        yield connection


def schema_levels(database: SqliteFile) -> dict[str, int]:
    return dict(database.rows("SELECT dir, max(version) FROM migrations GROUP BY dir"))


def last_queued(database: SqliteFile) -> int:
    return int(database.rows("SELECT coalesce(max(seq_id), 0) FROM embeddings_queue")[0][0])


def next_place(database: SqliteFile) -> int:
    segments = [segment for (segment,) in database.rows("SELECT segment_id FROM max_seq_id")]
    # Dropping a collection can take the top off the queue, and Chroma ignores a row below a watermark.
    return max([last_queued(database), *(watermark(database, segment) for segment in segments)]) + 1


def drop_queued(database: SqliteFile, places: Collection[int]) -> None:
    """Delete queue rows. The newest is emptied instead, since the next row's number follows from it."""
    top = last_queued(database)
    database.each("DELETE FROM embeddings_queue WHERE seq_id = ?", ((n,) for n in places if n != top))
    if top in places:
        database.rows(
            "UPDATE embeddings_queue SET operation = ?, id = ?, vector = NULL, encoding = NULL, metadata = ?"
            " WHERE seq_id = ?",
            DELETE,
            BLANK,
            signed({}),
            top,
        )


def clear_rows(database: SqliteFile, rowids: Iterable[int]) -> None:
    ordered = [(rowid,) for rowid in sorted(rowids)]
    for table in [*value_tables(database), "embeddings"]:
        database.each(f"DELETE FROM {table} WHERE id = ?", ordered)
    database.each(f"DELETE FROM {FULL_TEXT} WHERE rowid = ?", ordered)


def enqueue(
    database: SqliteFile, collection: StoredCollection, rows: Sequence[QueueRow]
) -> list[bytes | int]:
    """Queue rows for the vector index alone, and return their numbers as this store spells them.

    The tables' watermark moves past the rows, so nothing may be pending.
    """
    first, topic = next_place(database), TOPIC + collection.id
    database.each(
        "INSERT INTO embeddings_queue (seq_id, topic, id, operation, vector, encoding, metadata)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (place, topic, id, operation, vector, "FLOAT32" if vector else None, signed(metadata))
            for place, (id, operation, vector, metadata) in enumerate(rows, first)
        ),
    )
    kinds = database.rows("SELECT typeof(seq_id) FROM max_seq_id WHERE segment_id = ?", collection.segment)
    as_blob = kinds[0][0] == "blob" if kinds else schema_levels(database)["metadb"] < 5
    marks: list[bytes | int] = [
        n.to_bytes(8, "big") if as_blob else n for n in range(first, first + len(rows))
    ]
    database.rows(
        "INSERT OR REPLACE INTO max_seq_id (segment_id, seq_id) VALUES (?, ?)", collection.segment, marks[-1]
    )
    return marks


def signed(metadata: dict[str, Any]) -> str:
    return json.dumps(metadata, ensure_ascii=False) + SIGNATURE


def write_edits(database: SqliteFile, collection: StoredCollection, edits: Sequence[VectorEdit]) -> None:
    """Queue the edits for the vector index, and apply them to the tables as Chroma would."""
    changes = [_changed_values(edit) for edit in edits]
    queued = [list(_queue_rows(edit, changed)) for edit, changed in zip(edits, changes, strict=True)]
    places = enqueue(database, collection, [row for rows in queued for row in rows])
    marks = [places[end - 1] for end in accumulate(map(len, queued))]
    rowids = _write_heads(database, collection, edits, marks)
    written = sorted((rowids[edit.id], changes[n]) for n, edit in enumerate(edits) if edit.after)
    replaced = [
        (rowids[e.id], key) for n, e in enumerate(edits) if e.before and e.after for key in changes[n]
    ]
    _write_values(database, written, replaced)
    if collection.dimension is None and (
        vector := next((e.vector_after for e in edits if e.vector_after), None)
    ):
        database.rows("UPDATE collections SET dimension = ? WHERE id = ?", len(vector) // 4, collection.id)


def _changed_values(edit: VectorEdit) -> dict[str, Any]:
    """None removes a key."""
    if edit.after is None:
        return {}
    after = _values(edit.after)
    return {key: after.get(key) for key in changed_keys(_values(edit.before) if edit.before else {}, after)}


def _values(row: VectorRow) -> dict[str, Any]:
    return {**(row.metadata or {}), **({} if row.document is None else {DOCUMENT_KEY: row.document})}


def _queue_rows(edit: VectorEdit, changed: dict[str, Any]) -> Iterator[QueueRow]:
    if edit.impact == IndexImpact.METADATA:
        yield QueueRow(edit.id, UPDATE, None, changed)
        return
    # Chroma 1.x replays its queue in parallel, and moving a vector in place can then cut the agent's
    # next facts off from the index. So a changed vector is deleted, and stored anew.
    if edit.before:
        yield QueueRow(edit.id, DELETE, None, {})
    # Not ADD: Chroma 0.x ignores or miscounts an add that closely follows a delete of the same id.
    if edit.after:
        yield QueueRow(edit.id, UPSERT, edit.vector_after, _values(edit.after))


def _write_heads(
    database: SqliteFile,
    collection: StoredCollection,
    edits: Sequence[VectorEdit],
    marks: Sequence[object],
) -> dict[str, int]:
    """Write the table `embeddings`, and return each id's rowid."""
    find = "SELECT id FROM embeddings WHERE segment_id = ? AND embedding_id = ?"
    rowids = {e.id: database.rows(find, collection.segment, e.id)[0][0] for e in edits if e.before}
    added = [
        (edit.after, mark) for edit, mark in zip(edits, marks, strict=True) if edit.after and not edit.before
    ]
    [(highest,)] = database.rows("SELECT coalesce(max(id), 0) FROM embeddings")
    highest = max([highest, *(row.rowid for row, _ in added)])
    for row, _ in added:
        # A row that is put back takes its old place if that is free, since `get` lists rows in that order.
        if row.rowid and not database.rows("SELECT 1 FROM embeddings WHERE id = ?", row.rowid):
            rowids[row.id] = row.rowid
        else:
            rowids[row.id] = highest = highest + 1
    # Chroma can leave values behind under a rowid that is free, so new rows are cleared too.
    clear_rows(database, (rowids[edit.id] for edit in edits if not (edit.before and edit.after)))
    database.each(
        "INSERT INTO embeddings (id, segment_id, embedding_id, seq_id, created_at) VALUES (?, ?, ?, ?, ?)",
        ((rowids[row.id], collection.segment, row.id, mark, row.inserted_at) for row, mark in added),
    )
    database.each(
        "UPDATE embeddings SET seq_id = ?, created_at = ? WHERE id = ?",
        (
            (mark, e.after.inserted_at, rowids[e.id])
            for e, mark in zip(edits, marks, strict=True)
            if e.before and e.after
        ),
    )
    return rowids


def _write_values(
    database: SqliteFile, written: list[tuple[int, dict[str, Any]]], replaced: list[tuple[int, str]]
) -> None:
    for table in value_tables(database):
        database.each(f"DELETE FROM {table} WHERE id = ? AND key = ?", replaced)
        database.each(
            f"INSERT INTO {table} (id, key, string_value, int_value, float_value, bool_value)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (
                (rowid, key, *_columns(item))
                for rowid, values in written
                for key, value in values.items()
                if value is not None and isinstance(value, list) == (table == ARRAYS_TABLE)
                for item in (value if isinstance(value, list) else [value])
            ),
        )
    database.each(
        f"DELETE FROM {FULL_TEXT} WHERE rowid = ?", ((r,) for r, key in replaced if key == DOCUMENT_KEY)
    )
    database.each(
        f"INSERT INTO {FULL_TEXT} (rowid, string_value) VALUES (?, ?)",
        ((rowid, values[DOCUMENT_KEY]) for rowid, values in written if values.get(DOCUMENT_KEY) is not None),
    )


def _columns(value: object) -> list[object]:
    columns: list[object] = [None] * len(_VALUE_PLACES)
    columns[_VALUE_PLACES[type(value)]] = value
    return columns
