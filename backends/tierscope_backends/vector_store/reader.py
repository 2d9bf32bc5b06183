"""The rows of a `RowSource` as facts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from tierscope_backends.vector_store.rows import RowSource, StoredCollection, VectorRow, unpacked
from tierscope_core.backend import FactReader
from tierscope_core.facts import Collection, Fact, FactQuery, VectorSpace
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.util.times import stored_time

SAMPLES_AT_EACH_END = 3
_CANDIDATES_AT_EACH_END = 200
# Insert times are whole seconds, so neighbouring rows often share one.
_insert_time = lru_cache(maxsize=256)(stored_time)


class VectorFacts(FactReader):
    def __init__(self, source: RowSource, location: str, conventions: Conventions) -> None:
        self.source = source
        self.location = location
        self.conventions = conventions

    def collections(self) -> list[Collection]:
        return [
            Collection(name=c.name, source=self.location, facts=self.source.count(c), dimension=c.dimension)
            for c in self.stored_collections()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        for found in self.stored_collections(query.collection):
            yield from filter(query.matches, (self.fact(row, found.name) for row in self.source.rows(found)))

    def find(self, fragment: str) -> list[Fact]:
        exact = [
            self.fact(row, found.name)
            for found in self.stored_collections()
            for row in self.source.named(found, [fragment]).values()
        ]
        return exact or super().find(fragment)

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        for found in self.stored_collections(collection):
            yield from (self.fact(row, collection) for row in self.source.named(found, ids).values())

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        """A fact that has been deleted meanwhile gives nothing."""
        found: dict[tuple[str, str], dict[str, Any]] = {}
        for collection in self.stored_collections():
            if ids := [fact.id for fact in facts if fact.collection == collection.name]:
                found |= self.extras(collection, self.source.named(collection, ids).values())
        return [found.get((fact.collection, fact.id), {}) for fact in facts]

    def extras(
        self, collection: StoredCollection, rows: Iterable[VectorRow]
    ) -> dict[tuple[str, str], dict[str, Any]]:
        """What `stored` gives for these rows, by collection and id."""
        found: dict[str, dict[str, Any]] = {
            row.id: {
                "document": row.document,
                **({"inserted_at": row.inserted_at} if row.inserted_at else {}),
            }
            for row in rows
        }
        for id, vector in self.source.vectors(collection, found).items():
            found[id]["vector"] = unpacked(vector)
        return {(collection.name, id): extras for id, extras in found.items()}

    def hides_when_expired(self, fact: Fact) -> bool:
        return self.conventions.enforced_expiry(fact.metadata or {}) is not None

    def vector_space(self, collection: str) -> VectorSpace | None:
        found = next(iter(self.stored_collections(collection)), None)
        if found is None:
            return None
        samples: dict[str, tuple[str, list[float]]] = {}
        for end in (self.source.oldest, self.source.newest):
            facts = (self.fact(row, collection) for row in end(found, _CANDIDATES_AT_EACH_END))
            texts = {fact.id: fact.text for fact in facts if fact.text}
            vectors = self.source.vectors(found, texts)
            for id in [id for id in texts if id in vectors][:SAMPLES_AT_EACH_END]:
                samples[id] = (texts[id], unpacked(vectors[id]))
        distance, embedder = self.source.embedding(found)
        return VectorSpace(
            dimension=found.dimension, distance=distance, samples=list(samples.values()), embedder=embedder
        )

    def fact(self, row: VectorRow, collection: str) -> Fact:
        return self.conventions.fact(
            id=row.id,
            collection=collection,
            source=self.location,
            text=row.document,
            metadata=row.metadata,
            inserted_at=_insert_time(row.inserted_at),
        )

    def stored_collections(self, name: str | None = None) -> list[StoredCollection]:
        return [found for found in self.source.catalog() if found.holds_facts and name in (None, found.name)]
