"""What a delete leaves behind in `chroma.sqlite3`, and how it is removed."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tierscope_backends.chroma.catalog import StoredCollection, read_catalog, watermark
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.rows import DOCUMENT_KEY, Row, load_rows, rows_in_chunks
from tierscope_backends.chroma.vectors import DELETE, Vectors
from tierscope_backends.chroma.writing.transaction import (
    FULL_TEXT,
    SIGNATURE,
    WritableDatabase,
    clear_rows,
    last_queued,
    value_tables,
)
from tierscope_core.conventions import Conventions, owner_in
from tierscope_core.forgetting import BLANK, Forgetting

_TABLE_NAMES = (
    *("embedding", "collection", "segment", "max_seq_id", "migrations"),
    *("tenants", "databases", "maintenance_log", "acquire_write"),
)


class _Queued(Struct, frozen=True):
    place: int
    deletes: bool
    holds: bool
    names_an_owner: bool


class Scrubber:
    def __init__(self, forgetting: Forgetting, conventions: Conventions) -> None:
        self._forgetting = forgetting
        self._conventions = conventions

    def held_by(self, row: Row) -> bool:
        return self._forgetting.found_in([row.id, row.document]) or self._in_metadata(row.metadata or {})

    def scrub(self, database: WritableDatabase, vectors: Vectors, *, held: bool) -> None:
        """`held` says that an agent has the index in memory."""
        with database.transaction():
            collections = {found.id: found for found in read_catalog(database)}
            for collection_id, histories in self._histories(database).items():
                if collection := collections.get(collection_id):
                    self._scrub_queue(database, collection, histories)
                    if not held:
                        self._blank_deleted_ids(database, vectors, collection, histories)
                else:
                    self._scrub_dropped_queue(database, histories)
            clear_rows(database, [row.rowid for row in _dropped_rows(database) if self.held_by(row)])
            for table in value_tables(database):
                database.rows(f"DELETE FROM {table} WHERE id NOT IN (SELECT id FROM embeddings)")
            database.rows(
                f"DELETE FROM {FULL_TEXT}"
                " WHERE rowid NOT IN (SELECT id FROM embedding_metadata WHERE key = ?)",
                DOCUMENT_KEY,
            )
            database.rows(f"INSERT INTO {FULL_TEXT} ({FULL_TEXT}) VALUES ('optimize')")
        database.rows("VACUUM")

    def once_held(self, database: Database) -> list[str]:
        """Return the ids of the rows, deleted ones too, that the queue shows to have held it."""
        histories = self._histories(database).values()
        return [id for by_id in histories for id, rows in by_id.items() if any(row.holds for row in rows)]

    def leftovers(self, database: Database) -> Iterator[str]:
        collections = {found.id: found for found in read_catalog(database)}
        for collection_id, histories in self._histories(database).items():
            name = collections[collection_id].name if collection_id in collections else "a dropped collection"
            for id, history in histories.items():
                if any(row.holds for row in history):
                    yield f"a queued write to {id} in {name}. Let the agent use it once, and forget again"
                elif self._forgetting.found_in(id):
                    yield f"the id {id} in {name}, which Chroma's queue and vector index still need"
        if any(map(self.held_by, _dropped_rows(database))):
            yield "the rows of a dropped collection"
        described = [
            *database.rows("SELECT name FROM collections"),
            *({key: value} for key, value in database.rows("SELECT key, str_value FROM collection_metadata")),
        ]
        if self._forgetting.found_in(described):
            yield "a collection's own name or metadata. Change it with Chroma's `modify`"

    def _scrub_queue(
        self, database: WritableDatabase, collection: StoredCollection, histories: dict[str, list[_Queued]]
    ) -> None:
        applied = watermark(database, collection.segment)
        dropped: list[_Queued] = []
        emptied: list[_Queued] = []
        for history in histories.values():
            done = [row for row in history if row.place <= applied]
            deleted_at = max((n for n, row in enumerate(done) if row.deletes), default=0)
            # The delete stays for the index to replay, as does any later vector: it may be the only copy.
            if self._concerns(done[:deleted_at]):
                dropped += done[:deleted_at]
            emptied += (row for row in done[deleted_at:] if row.holds)
        database.each("DELETE FROM embeddings_queue WHERE seq_id = ?", ((row.place,) for row in dropped))
        database.each(
            "UPDATE embeddings_queue SET metadata = NULL WHERE seq_id = ?", ((row.place,) for row in emptied)
        )

    def _blank_deleted_ids(
        self,
        database: WritableDatabase,
        vectors: Vectors,
        collection: StoredCollection,
        histories: dict[str, list[_Queued]],
    ) -> None:
        """An id can hold the text too. One that never reached the index files is not needed there."""
        applied = watermark(database, collection.segment)
        ids = [
            id
            for id, history in histories.items()
            if history[-1].deletes and history[-1].place <= applied and self._forgetting.found_in(id)
        ]
        flushed = vectors.flushed(database, collection, ids)
        _drop(database, [row for id in ids if id not in flushed for row in histories[id]])

    def _scrub_dropped_queue(self, database: WritableDatabase, histories: dict[str, list[_Queued]]) -> None:
        concerned = [h for id, h in histories.items() if self._concerns(h) or self._forgetting.found_in(id)]
        _drop(database, [row for history in concerned for row in history])

    def _concerns(self, history: list[_Queued]) -> bool:
        """A flush may have purged the row that named a deleted fact's owner, so an unnamed one goes too."""
        unnamed = self._forgetting.owner is not None and not any(row.names_an_owner for row in history)
        return unnamed or any(row.holds for row in history)

    def _histories(self, database: Database) -> dict[str, dict[str, list[_Queued]]]:
        """The queue, by collection and id."""
        histories: dict[str, dict[str, list[_Queued]]] = {}
        for rows in rows_in_chunks(database, "embeddings_queue", "seq_id, topic, id, operation, metadata"):
            for place, topic, id, operation, encoded in rows:
                metadata = json.loads(encoded or "{}") or {}
                document = metadata.pop(DOCUMENT_KEY, None)
                holds = self._forgetting.found_in(document) or self._in_metadata(metadata)
                row = _Queued(place, operation == DELETE, holds, self._owner(metadata) is not None)
                histories.setdefault(topic.rpartition("/")[2], {}).setdefault(id, []).append(row)
        return histories

    def _in_metadata(self, metadata: dict[str, Any]) -> bool:
        if self._forgetting.owner is None:
            return self._forgetting.found_in(metadata)
        return self._owner(metadata) == self._forgetting.owner

    def _owner(self, metadata: dict[str, Any]) -> str | None:
        return owner_in(metadata, self._conventions.preferred("owner"))


def is_chromas_table(name: str) -> bool:
    return name.startswith(_TABLE_NAMES)


def _drop(database: WritableDatabase, rows: list[_Queued]) -> None:
    """The queue's top row gives the next one its number, so it stays, as a delete of nothing."""
    top = last_queued(database)
    database.each(
        "DELETE FROM embeddings_queue WHERE seq_id = ?", ((r.place,) for r in rows if r.place != top)
    )
    if any(row.place == top for row in rows):
        database.rows(
            "UPDATE embeddings_queue SET operation = ?, id = ?, vector = NULL, encoding = NULL, metadata = ?"
            " WHERE seq_id = ?",
            DELETE,
            BLANK,
            "{}" + SIGNATURE,
            top,
        )


def _dropped_rows(database: Database) -> Iterator[Row]:
    chunks = rows_in_chunks(database, "embeddings", "id", "segment_id NOT IN (SELECT id FROM segments)")
    return load_rows(database, [rowid for rows in chunks for (rowid,) in rows])
