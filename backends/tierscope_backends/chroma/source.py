"""What a folder and a server have in common: collections of rows, each with a vector."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tierscope_backends.chroma.catalog import StoredCollection, read_catalog
from tierscope_backends.chroma.columns import MetadataColumns
from tierscope_backends.chroma.rows import ARRAYS_TABLE, VectorRow, load_rows, rowids_by_id, rows_named
from tierscope_backends.chroma.vectors import Distance, FolderVectors, recorded_embedding
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import USUAL_KEYS, Conventions

_EXAMPLES_OF_A_RARE_KEY = 5


class RowSource(ABC):
    keeps_insert_time: bool

    @abstractmethod
    def catalog(self) -> list[StoredCollection]:
        """Return every collection, by name."""

    @abstractmethod
    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]: ...

    @abstractmethod
    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]: ...

    @abstractmethod
    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]: ...

    @abstractmethod
    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        """Return the last rows to be inserted, the newest first."""

    @abstractmethod
    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        """Return float32 vectors, leaving out the ids that have none."""

    @abstractmethod
    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        """Return the collection's distance, and the embedder that it names."""

    @abstractmethod
    def holds_lists(self) -> bool: ...

    @abstractmethod
    def with_other_keys(
        self, collection: StoredCollection, conventions: Conventions, known: set[str]
    ) -> Iterator[VectorRow]:
        """Yield a few rows for each key that plays a role and is not `known`."""


class FolderSource(RowSource):
    keeps_insert_time = True

    def __init__(self, database: SqliteFile, vectors: FolderVectors) -> None:
        self._database = database
        self._vectors = vectors

    def catalog(self) -> list[StoredCollection]:
        return read_catalog(self._database)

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

    def holds_lists(self) -> bool:
        return self._database.has(ARRAYS_TABLE)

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
