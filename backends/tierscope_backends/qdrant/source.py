"""What a folder and a server share: their points as rows, and those as facts."""

import math
from abc import abstractmethod
from array import array
from collections.abc import Collection, Sequence
from typing import Any

from tierscope_backends.mem0.layout import is_side_collection
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.qdrant.points import Layout, Point
from tierscope_backends.vector_store.rows import (
    Distance,
    RowSource,
    StoredCollection,
    VectorRow,
    checked_text,
    unpacked,
)
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact
from tierscope_core.util.groups import grouped

SPARSE = "sparse_vectors"
"""Their key in an export."""


def by_name(name: str) -> StoredCollection:
    """A collection's id is its name, since Qdrant gives it no other."""
    return StoredCollection(name, name, None)


class PointSource(RowSource):
    product = "Qdrant"

    def __init__(self) -> None:
        self._layouts: dict[str, Layout] = {}

    @abstractmethod
    def read_layouts(self) -> dict[str, Layout]:
        """Return each collection's, by its name."""

    @abstractmethod
    def points(self, collection: str, ids: Collection[str]) -> dict[str, Point]:
        """Return them with their vectors."""

    def layout(self, collection: str) -> Layout:
        """As it was when the catalog last had it."""
        return self._layouts[collection]

    def catalog(self) -> list[StoredCollection]:
        layouts = self.read_layouts()
        self._layouts.update(layouts)

        def first_row(name: str) -> VectorRow | None:
            rows = self.oldest(by_name(name), 1) if name in layouts else []
            return next(iter(rows), None)

        return [
            StoredCollection(name, name, layouts[name].size, not is_side_collection(name, first_row))
            for name in sorted(layouts)
        ]

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        return {id: point.row for id, point in self.points(collection.id, ids).items()}

    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        layout, found = self.layout(collection.id), {}
        for id, point in self.points(collection.id, ids).items():
            try:
                vector = array("f", point.vectors.get(layout.name))  # type: ignore[arg-type]
            except (TypeError, OverflowError):
                continue
            if len(vector) == layout.size:
                found[id] = vector.tobytes()
        return found

    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        return self.layout(collection.id).distance, None

    def as_stored(self, collection: StoredCollection, vector: bytes) -> bytes:
        """Under cosine, Qdrant keeps a vector at length 1, and its search counts on that."""
        values = unpacked(vector)
        length = math.hypot(*values)
        if self.layout(collection.id).distance != "cosine" or not length or abs(length - 1) < 1e-6:
            return vector
        return array("f", (value / length for value in values)).tobytes()

    def checked_value(self, key: str, value: Any) -> Any:
        checked_text(key, "A metadata key")
        if isinstance(value, dict):
            return {inner: self.checked_value(inner, each) for inner, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.checked_value(key, each) for each in value]
        if isinstance(value, str):
            return checked_text(value, f'The value of "{key}"')
        is_integer = isinstance(value, int) and -(2**63) <= value < 2**63
        if value is None or is_integer or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise InvalidInput(
            f'Qdrant cannot hold the value of "{key}". It takes JSON, with finite numbers of up to 64 bits. '
            "Give it as a text."
        )


class QdrantFacts(Mem0Facts):
    source: PointSource

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        stored = super().stored(facts)
        found = [(fact, extra) for fact, extra in zip(facts, stored, strict=True) if extra]
        for name, pairs in grouped(found, lambda pair: pair[0].collection).items():
            names = self.source.layout(name).sparse
            points = self.source.points(name, [fact.id for fact, _ in pairs]) if names else {}
            for fact, extra in pairs:
                vectors = points[fact.id].vectors if fact.id in points else {}
                if sparse := {each: vectors[each] for each in names if each in vectors}:
                    extra[SPARSE] = sparse
        return stored

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        return [
            id
            for found in self.stored_collections(collection)
            for id, point in self.source.points(found.id, ids).items()
            if not point.vectors
        ]
