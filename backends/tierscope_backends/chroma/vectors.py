"""A row's vector, which is in Chroma's queue until a flush and in the index files after it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tierscope_backends.chroma.rows import ROWS_PER_READ, rows_in_chunks
from tierscope_backends.vector_store.rows import Distance, StoredCollection, same_vector
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite_file import SqliteFile

if TYPE_CHECKING:
    from tierscope_backends.chroma.index_files import IndexFiles

ADD, UPDATE, UPSERT, DELETE = range(4)


class FolderVectors:
    def __init__(self) -> None:
        self._indexes: dict[Path, IndexFiles] = {}

    def of(
        self, database: SqliteFile, collection: StoredCollection, ids: Collection[str]
    ) -> dict[str, bytes]:
        """Return float32 vectors. An id whose vector Chroma has lost is left out."""
        if not ids:
            return {}
        # Read the queue first. If a flush empties it meanwhile, the vectors are then in the files.
        queued: dict[str, bytes | None] = {}
        first_adds: set[str] = set()
        for id, operation, vector in _queued(database, collection, set(ids)):
            if operation == ADD and id not in queued:
                first_adds.add(id)
                queued[id] = vector
            elif operation == DELETE or (vector and _takes_effect(operation, queued.get(id, True))):
                first_adds.discard(id)
                queued[id] = None if operation == DELETE else vector
        found = self.flushed(database, collection, [id for id in ids if id not in queued or id in first_adds])
        for id, vector in queued.items():
            # Adding an id that exists is queued too, and has no effect.
            if vector and (id not in found or same_vector(vector, found[id])):
                found[id] = vector
        return found

    def lacking(self, database: SqliteFile, collection: StoredCollection, ids: Collection[str]) -> list[str]:
        """Return the ids that have no vector. Only those that the index files do not name are read."""
        index = self.index(database, collection)
        named = index.labels() if index else {}
        doubtful = [id for id in ids if id not in named]
        found = self.of(database, collection, doubtful)
        return [id for id in doubtful if id not in found]

    def flushed(self, database: SqliteFile, collection: StoredCollection, ids: list[str]) -> dict[str, bytes]:
        index = self.index(database, collection)
        if not (ids and index):
            return {}
        return index.vectors(ids, normalised=recorded_embedding(database, collection)[0] == "cosine")

    def index(self, database: SqliteFile, collection: StoredCollection) -> "IndexFiles | None":
        from tierscope_backends.chroma.index_files import IndexFiles

        segments = database.rows(
            "SELECT id FROM segments WHERE collection = ? AND scope = 'VECTOR'", collection.id
        )
        if not segments:
            return None
        folder = database.path.parent / Path(segments[0][0]).name
        return self._indexes.setdefault(folder, IndexFiles(folder))


def recorded_embedding(
    database: SqliteFile, collection: StoredCollection
) -> tuple[Distance, dict[str, Any] | None]:
    """Return the collection's distance, and the embedder that it names."""
    columns = {name for (name,) in database.rows("SELECT name FROM pragma_table_info('collections')")}

    def setting(column: str, *path: str) -> Any:
        rows = (
            database.rows(f"SELECT {column} FROM collections WHERE id = ?", collection.id)
            if column in columns
            else []
        )
        return nested(json.loads(rows[0][0] or "{}") if rows else None, *path)

    in_schema = ("schema_str", "keys", "#embedding", "float_list", "vector_index", "config")
    # In 0.x the configuration can wrongly say l2, and the segment's own metadata is right.
    given = database.rows(
        "SELECT str_value FROM segment_metadata JOIN segments ON id = segment_id"
        " WHERE collection = ? AND key = 'hnsw:space'",
        collection.id,
    )
    spaces = [
        *(space for (space,) in given),
        setting(*in_schema, "space"),
        setting("config_json_str", "vector_index", "hnsw", "space"),
    ]
    distance: Distance = next((space for space in spaces if space in ("l2", "cosine", "ip")), "l2")
    embedder = setting(*in_schema, "embedding_function") or setting("config_json_str", "embedding_function")
    return distance, known_embedder(embedder)


def known_embedder(recorded: object) -> dict[str, Any] | None:
    if not isinstance(recorded, dict) or recorded.get("type") != "known":
        return None
    return {"name": recorded.get("name"), "config": recorded.get("config") or {}}


def nested(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _takes_effect(operation: int, present: object) -> bool:
    return operation == UPSERT or (operation == UPDATE) == bool(present)


def _queued(database: SqliteFile, collection: StoredCollection, ids: set[str]) -> list[Any]:
    chunks = rows_in_chunks(database, "embeddings_queue", "seq_id, id", "topic LIKE '%/' || ?", collection.id)
    places = [place for rows in chunks for place, id in rows if id in ids]
    return [
        row
        for some in batched(places, ROWS_PER_READ)
        for row in database.rows(
            "SELECT id, operation, vector FROM embeddings_queue"
            " WHERE seq_id IN (SELECT value FROM json_each(?)) ORDER BY seq_id",
            json.dumps(some),
        )
    ]
