"""A folder's collections and rows."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tierscope_backends.chroma.catalog import read_catalog
from tierscope_backends.chroma.columns import MetadataColumns
from tierscope_backends.chroma.rows import ARRAYS_TABLE, load_rows, rowids_by_id, rows_named
from tierscope_backends.chroma.values import checked_value
from tierscope_backends.chroma.vectors import FolderVectors, recorded_embedding
from tierscope_backends.vector_store.rows import Distance, RowSource, StoredCollection, VectorRow
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import USUAL_KEYS, Conventions

_EXAMPLES_OF_A_RARE_KEY = 5


class FolderSource(RowSource):
    product = "Chroma"
    keeps_insert_time = True

    def __init__(self, database: SqliteFile, vectors: FolderVectors) -> None:
        self._database = database
        self._vectors = vectors

    def catalog(self) -> list[StoredCollection]:
        return read_catalog(self._database)

    def count(self, collection: StoredCollection) -> int:
        select = "SELECT count(*) FROM embeddings WHERE segment_id = ?"
        return int(self._database.rows(select, collection.segment)[0][0])

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        return rows_named(self._database, collection.segment, ids)

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        return load_rows(self._database, rowids_by_id(self._database, collection.segment))

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        select = "SELECT id FROM embeddings WHERE segment_id = ? ORDER BY id LIMIT ?"
        return self._selected(select, collection.segment, limit)

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        select = "SELECT id FROM embeddings WHERE segment_id = ? ORDER BY id DESC LIMIT ?"
        return self._selected(select, collection.segment, limit)

    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        return self._vectors.of(self._database, collection, ids)

    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        return recorded_embedding(self._database, collection)

    def checked_value(self, key: str, value: Any) -> Any:
        return checked_value(key, value, holds_lists=lambda: self._database.has(ARRAYS_TABLE))

    def with_other_keys(
        self, collection: StoredCollection, conventions: Conventions, known: set[str]
    ) -> Iterator[VectorRow]:
        columns = MetadataColumns(self._database, conventions)
        for key in sorted({key for role in USUAL_KEYS for key in columns.readers(role)} - known):
            yield from self._selected(
                "SELECT e.id FROM embedding_metadata m CROSS JOIN embeddings e ON e.id = m.id"
                " WHERE m.key = ? AND e.segment_id = ? LIMIT ?",
                key,
                collection.segment,
                _EXAMPLES_OF_A_RARE_KEY,
            )

    def _selected(self, select: str, *parameters: object) -> list[VectorRow]:
        found = self._database.rows(select, *parameters)
        return list(load_rows(self._database, [rowid for (rowid,) in found]))
