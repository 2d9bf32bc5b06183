"""Rows as facts, wherever the rows come from."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from tierscope_backends.chroma.catalog import StoredCollection
from tierscope_backends.chroma.rows import VectorRow
from tierscope_backends.chroma.source import RowSource
from tierscope_backends.chroma.vectors import unpacked
from tierscope_backends.mem0.history import HistoryFile, HistoryFinder, events
from tierscope_backends.mem0.layout import ENTITIES, MEMORY_KEYS, holds_memories
from tierscope_core.backend import FactReader
from tierscope_core.facts import Fact, FactEvent, VectorSpace
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.util.times import stored_time

SAMPLES_AT_EACH_END = 3
_CANDIDATES_AT_EACH_END = 200
_IDS_AT_EACH_END = 50
# Chroma keeps whole seconds, so neighbouring rows often share one.
_insert_time = lru_cache(maxsize=256)(stored_time)


class VectorFacts(FactReader):
    def __init__(
        self, source: RowSource, location: str, conventions: Conventions, histories: HistoryFinder
    ) -> None:
        self.source = source
        self.location = location
        self.conventions = conventions
        self.histories = histories
        self._found: dict[str, list[HistoryFile]] = {}
        """Kept, since the ids that tell a history are gone once every memory is deleted."""

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        for found in self._collections(collection):
            yield from (self.fact(row, collection) for row in self.source.named(found, ids).values())

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        """A fact that has been deleted meanwhile gives nothing."""
        found: dict[tuple[str, str], dict[str, Any]] = {}
        for collection in self._collections():
            if ids := [fact.id for fact in facts if fact.collection == collection.name]:
                rows = self.source.named(collection, ids)
                vectors = self.source.vectors(collection, rows)
                for row in rows.values():
                    found[collection.name, row.id] = {
                        "document": row.document,
                        **({"inserted_at": row.inserted_at} if row.inserted_at else {}),
                        **({"vector": unpacked(vectors[row.id])} if row.id in vectors else {}),
                    }
        return [found.get((fact.collection, fact.id), {}) for fact in facts]

    def history(self, fact: Fact) -> list[FactEvent]:
        if not (fact.metadata or {}).keys() >= MEMORY_KEYS:
            return []
        best = [each for found in self._collections(fact.collection) for each in self.histories_of(found)[:1]]
        return [event for each in best for event in events(each.path, fact.id)]

    def histories_of(self, collection: StoredCollection) -> list[HistoryFile]:
        """Return Mem0's histories of a collection, the best first."""
        kept = self._found.get(collection.id)
        if not (kept and all(each.path.is_file() for each in kept)):
            if not self.histories.has_candidates():
                return []
            sample = self.source.newest(collection, _IDS_AT_EACH_END)
            if not (holds_memories(collection.name, sample) or (not sample and self._was_mem0(collection))):
                return []
            sample += self.source.oldest(collection, _IDS_AT_EACH_END)
            kept = self._found[collection.id] = self.histories.find([row.id for row in sample])
        return kept

    def all_histories(self) -> list[HistoryFile]:
        return list(dict.fromkeys(each for found in self._collections() for each in self.histories_of(found)))

    def hides_when_expired(self, fact: Fact) -> bool:
        return self.conventions.enforced_expiry(fact.metadata or {}) is not None

    def vector_space(self, collection: str) -> VectorSpace | None:
        found = next(iter(self._collections(collection)), None)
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

    def mem0_details(self) -> dict[str, object]:
        side = [found.name for found in self.source.catalog() if not found.holds_facts]
        details = {
            "mem0_side_collections": side,
            "mem0_history": [str(each.path) for each in self.all_histories()],
        }
        return {key: value for key, value in details.items() if value}

    def _was_mem0(self, emptied: StoredCollection) -> bool:
        """Whether a collection with no row left can have been Mem0's."""
        catalog = self.source.catalog()
        return any(found.name == emptied.name + ENTITIES for found in catalog) or not any(
            self.source.oldest(found, 1) for found in catalog if found.holds_facts
        )

    def _collections(self, name: str | None = None) -> list[StoredCollection]:
        return [found for found in self.source.catalog() if found.holds_facts and name in (None, found.name)]
