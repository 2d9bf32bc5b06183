"""A server's collections and rows."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tierscope_backends.chroma.rows import URI_KEY
from tierscope_backends.chroma.server.connection import ChromaConnection
from tierscope_backends.chroma.values import checked_value, nested, recorded_embedding
from tierscope_backends.mem0.layout import is_side_collection
from tierscope_backends.vector_store.rows import Distance, RowSource, StoredCollection, VectorRow
from tierscope_core.kit.batches import batched

PAGE = 300
"""Chroma Cloud takes no more rows in one request, although it announces a larger limit."""
_COLLECTIONS_PER_PAGE = 100


class ServerSource(RowSource):
    product = "Chroma"

    def __init__(self, connection: ChromaConnection) -> None:
        self.connection = connection
        self.writes = 0
        """How many requests to write this process has sent."""

    def batch_size(self) -> int:
        with self.connection.client() as client:
            limit = int(client.get_max_batch_size())
        return min(PAGE, limit) if limit > 1 else PAGE

    def catalog(self) -> list[StoredCollection]:
        found = {m.name: StoredCollection(m.name, str(m.id), m.dimension) for m in self._models()}

        def first_row(name: str) -> VectorRow | None:
            return next(iter(self.oldest(found[name], 1)), None) if name in found else None

        return [
            StoredCollection(name, c.id, c.dimension, not is_side_collection(name, first_row))
            for name, c in sorted(found.items())
        ]

    def count(self, collection: StoredCollection) -> int:
        with self.connection.client() as client:
            return int(client._count(collection_id=collection.id))

    def page(self, collection: StoredCollection, offset: int, limit: int) -> list[VectorRow]:
        return self._get(collection, offset=offset, limit=min(limit, self.batch_size()))

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        return {row.id: row for some in self._batches(ids) for row in self._get(collection, ids=some)}

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        """Pages overlap by a row: a delete meanwhile moves the rest up, and one would be skipped."""
        seen: set[str] = set()
        offset = 0
        while True:
            rows = self.page(collection, offset, PAGE)
            if offset and not (rows and rows[0].id in seen):
                offset = max(0, offset - self.batch_size() // 2)
                continue
            yield from (row for row in rows if row.id not in seen)
            if len(rows) <= 1:
                return
            seen.update(row.id for row in rows)
            offset += len(rows) - 1

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return self.page(collection, 0, limit)

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return self.page(collection, max(0, self.count(collection) - limit), limit)[::-1]

    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        found = {}
        for some in self._batches(ids):
            with self.connection.client() as client:
                got = client._get(collection_id=collection.id, ids=some, include=["embeddings"])
            for id, vector in zip(got["ids"], got["embeddings"] or (), strict=False):
                if vector:
                    found[id] = array("f", vector).tobytes()
        return found

    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        model = next((model for model in self._models() if str(model.id) == collection.id), None)
        configuration = model.configuration_json if model else None
        spaces = [
            nested(model.metadata if model else None, "hnsw:space"),
            *(nested(configuration, index, "space") for index in ("hnsw", "spann")),
        ]
        return recorded_embedding(spaces, nested(configuration, "embedding_function"))

    def checked_value(self, key: str, value: Any) -> Any:
        # A server does not say whether it holds lists. An old one rejects the write.
        return checked_value(key, value, holds_lists=lambda: True)

    def _models(self) -> list[Any]:
        address, models = self.connection.address, list[Any]()
        while True:
            with self.connection.client() as client:
                some = client._server.list_collections(
                    limit=_COLLECTIONS_PER_PAGE,
                    offset=len(models),
                    tenant=address.tenant,
                    database=address.database,
                )
            models += some
            if len(some) < _COLLECTIONS_PER_PAGE:
                return models

    def _batches(self, ids: Collection[str]) -> Iterator[list[str]]:
        # A mistyped argument can hold lone surrogates, which no id has and JSON cannot carry.
        valid = [id for id in dict.fromkeys(ids) if id and id.encode(errors="replace").decode() == id]
        return batched(valid, self.batch_size())

    def _get(self, collection: StoredCollection, **which: object) -> list[VectorRow]:
        with self.connection.client() as client:
            got = client._get(
                collection_id=collection.id, include=["documents", "metadatas", "uris"], **which
            )
        rows = []
        for id, document, stored, uri in zip(
            got["ids"], got["documents"], got["metadatas"], got["uris"], strict=True
        ):
            # By key, since a server gives them in another order each time. Sparse vectors come as objects.
            metadata = {
                key: value.to_dict() if hasattr(value, "to_dict") else value
                for key, value in sorted({**(stored or {}), URI_KEY: uri}.items())
                if value is not None
            }
            rows.append(VectorRow(id, document, metadata or None))
        return rows
