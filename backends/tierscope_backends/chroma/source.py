"""A folder's collections, rows and vectors."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tierscope_backends.chroma.columns import MetadataColumns
from tierscope_backends.chroma.rows import (
    ADD,
    ARRAYS_TABLE,
    DELETE,
    ROWS_PER_READ,
    UPDATE,
    UPSERT,
    each_row,
    load_rows,
    rowids_by_id,
    watermark,
)
from tierscope_backends.chroma.values import checked_value, nested, recorded_embedding
from tierscope_backends.mem0.layout import is_side_collection
from tierscope_backends.vector_store.rows import Distance, RowSource, StoredCollection, VectorRow, same_vector
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import USUAL_KEYS, Conventions

if TYPE_CHECKING:
    from tierscope_backends.chroma.index_files import IndexFiles

_DEFAULT_PLACE = ("default_tenant", "default_database")
_EXAMPLES_OF_A_RARE_KEY = 5
_IN_SEGMENT = "SELECT id FROM embeddings WHERE segment_id = ?"


class FolderSource(RowSource):
    """A row's vector is in Chroma's queue until a flush, and in the index files after it."""

    product = "Chroma"
    keeps_insert_time = True

    def __init__(self, database: SqliteFile) -> None:
        self.database = database
        self._indexes: dict[Path, IndexFiles] = {}

    def catalog(self) -> list[StoredCollection]:
        """A collection that has a namesake is called `tenant/database/name`.

        `segment` is its METADATA segment. Rows of dropped collections linger under segments that are gone.
        """
        found = self.database.rows(
            "SELECT d.tenant_id, d.name, c.name, c.id, s.id, c.dimension FROM collections c"
            " JOIN databases d ON d.id = c.database_id"
            " JOIN segments s ON s.collection = c.id AND s.scope = 'METADATA'"
        )
        uses = Counter(name for _, _, name, *_ in found)
        segments = {(tenant, db, name): segment for tenant, db, name, _, segment, _ in found}

        def first_row(tenant: str, db: str, name: str) -> VectorRow | None:
            return next(self._selected(f"{_IN_SEGMENT} LIMIT 1", segments.get((tenant, db, name))), None)

        catalog = []
        for tenant, db, name, collection_id, segment, dimension in found:
            is_side = is_side_collection(name, partial(first_row, tenant, db))
            shown = name if uses[name] == 1 or (tenant, db) == _DEFAULT_PLACE else f"{tenant}/{db}/{name}"
            catalog.append(StoredCollection(shown, collection_id, dimension, not is_side, segment))
        return sorted(catalog, key=lambda collection: collection.name)

    def count(self, collection: StoredCollection) -> int:
        select = "SELECT count(*) FROM embeddings WHERE segment_id = ?"
        return int(self.database.rows(select, collection.segment)[0][0])

    def count_pending(self, collection: StoredCollection) -> int:
        """Count the writes that Chroma has queued, but not yet applied to the tables."""
        with self.database.consistent_read():
            [(pending,)] = self.database.rows(
                "SELECT count(*) FROM embeddings_queue WHERE seq_id > ? AND topic LIKE '%/' || ?",
                watermark(self.database, collection.segment),
                collection.id,
            )
        return int(pending)

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        rowids: list[int] = []
        for some in batched(ids, ROWS_PER_READ):
            select = f"{_IN_SEGMENT} AND embedding_id IN ({', '.join('?' * len(some))})"
            rowids += (found for (found,) in self.database.rows(select, collection.segment, *some))
        rows = load_rows(self.database, sorted(rowids))
        return {row.id: row for row in rows if row.segment == collection.segment}

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        return load_rows(self.database, rowids_by_id(self.database, collection.segment))

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return list(self._selected(f"{_IN_SEGMENT} ORDER BY id LIMIT ?", collection.segment, limit))

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return list(self._selected(f"{_IN_SEGMENT} ORDER BY id DESC LIMIT ?", collection.segment, limit))

    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        """An id whose vector Chroma has lost is left out."""
        if not ids:
            return {}
        # Read the queue first. If a flush empties it meanwhile, the vectors are then in the files.
        queued: dict[str, bytes | None] = {}
        first_adds: set[str] = set()
        for id, operation, vector in self._queued(collection, set(ids)):
            if operation == ADD and id not in queued:
                first_adds.add(id)
                queued[id] = vector
            elif operation == DELETE or (vector and _takes_effect(operation, queued.get(id, True))):
                first_adds.discard(id)
                queued[id] = None if operation == DELETE else vector
        found = self.flushed(collection, [id for id in ids if id not in queued or id in first_adds])
        for id, vector in queued.items():
            # Adding an id that exists is queued too, and has no effect.
            if vector and (id not in found or same_vector(vector, found[id])):
                found[id] = vector
        return found

    def lacking(self, collection: StoredCollection, ids: Collection[str]) -> list[str]:
        """Return the ids that have no vector. Only those that the index files do not name are read."""
        index = self.index(collection)
        named = index.labels() if index else {}
        doubtful = [id for id in ids if id not in named]
        found = self.vectors(collection, doubtful)
        return [id for id in doubtful if id not in found]

    def flushed(self, collection: StoredCollection, ids: list[str]) -> dict[str, bytes]:
        index = self.index(collection)
        if not (ids and index):
            return {}
        return index.vectors(ids, normalised=self.embedding(collection)[0] == "cosine")

    def index(self, collection: StoredCollection) -> "IndexFiles | None":
        from tierscope_backends.chroma.index_files import IndexFiles

        select = "SELECT id FROM segments WHERE collection = ? AND scope = 'VECTOR'"
        if not (segments := self.database.rows(select, collection.id)):
            return None
        folder = self.database.path.parent / Path(segments[0][0]).name
        return self._indexes.setdefault(folder, IndexFiles(folder))

    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        columns = {
            name for (name,) in self.database.rows("SELECT name FROM pragma_table_info('collections')")
        }

        def setting(column: str) -> Any:
            select = f"SELECT {column} FROM collections WHERE id = ?"
            rows = self.database.rows(select, collection.id) if column in columns else []
            return json.loads(rows[0][0] or "{}") if rows else None

        schema = nested(setting("schema_str"), "keys", "#embedding", "float_list", "vector_index", "config")
        config = setting("config_json_str")
        # In 0.x the configuration can wrongly say l2, and the segment's own metadata is right.
        given = self.database.rows(
            "SELECT str_value FROM segment_metadata JOIN segments ON id = segment_id"
            " WHERE collection = ? AND key = 'hnsw:space'",
            collection.id,
        )
        spaces = [
            *(space for (space,) in given),
            nested(schema, "space"),
            nested(config, "vector_index", "hnsw", "space"),
        ]
        embedder = nested(schema, "embedding_function") or nested(config, "embedding_function")
        return recorded_embedding(spaces, embedder)

    def checked_value(self, key: str, value: Any) -> Any:
        return checked_value(key, value, holds_lists=lambda: self.database.has(ARRAYS_TABLE))

    def with_other_keys(
        self, collection: StoredCollection, conventions: Conventions, known: set[str]
    ) -> Iterator[VectorRow]:
        columns = MetadataColumns(self.database, conventions)
        for key in sorted({key for role in USUAL_KEYS for key in columns.readers(role)} - known):
            yield from self._selected(
                "SELECT e.id FROM embedding_metadata m CROSS JOIN embeddings e ON e.id = m.id"
                " WHERE m.key = ? AND e.segment_id = ? LIMIT ?",
                key,
                collection.segment,
                _EXAMPLES_OF_A_RARE_KEY,
            )

    def _selected(self, select: str, *parameters: object) -> Iterator[VectorRow]:
        return load_rows(self.database, [rowid for (rowid,) in self.database.rows(select, *parameters)])

    def _queued(self, collection: StoredCollection, ids: set[str]) -> Iterator[Any]:
        # As hexadecimal bytes, because SQLite's JSON ends a text at a NUL.
        wanted = json.dumps([id.encode(errors="surrogatepass").hex().upper() for id in ids])
        among = f"hex(id) {LISTED} AND topic LIKE '%/' || ?"
        found = each_row(self.database, "embeddings_queue", "seq_id", among, wanted, collection.id)
        for some in batched([place for (place,) in found], ROWS_PER_READ):
            yield from self.database.rows(
                f"SELECT id, operation, vector FROM embeddings_queue WHERE seq_id {LISTED} ORDER BY seq_id",
                json.dumps(some),
            )


def _takes_effect(operation: int, present: object) -> bool:
    return operation == UPSERT or (operation == UPDATE) == bool(present)
