"""Mem0's part of a `forget`: finding and erasing its entities and its history."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from tierscope_backends.mem0 import history_traces
from tierscope_backends.mem0.drafter import Forgotten
from tierscope_backends.mem0.history import HistoryFile
from tierscope_backends.mem0.history_traces import HistoryTraces
from tierscope_backends.mem0.layout import (
    ENTITIES,
    LINKS,
    ROWS_TO_TELL_MEM0,
    SCOPE_KEYS,
    holds_memories,
    is_memory,
    without_text,
)
from tierscope_backends.mem0.owners import KnownMemories
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.vector_store.edits import VectorEdit
from tierscope_backends.vector_store.matcher import RowMatcher
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.forgetting import Leftover
from tierscope_core.plans import Effect

Logged = Iterable[tuple[str, str, Mapping[str, Any]]]
"""The collection's id, the id and the known metadata of each row that a log tells of."""


class Mem0Scrubber:
    """It reads the store once, so make a new one after each write."""

    def __init__(
        self,
        reader: Mem0Facts,
        matcher: RowMatcher,
        forgotten: Forgotten,
        logged: Callable[[], Logged] = tuple,
        is_reminded: Callable[[str], bool] = frozenset[str]().__contains__,
    ) -> None:
        """`forgotten` are the memories that this process has planned to forget."""
        self._reader = reader
        self._source = reader.source
        self._matcher = matcher
        self._forgetting = matcher.forgetting
        self._forgotten = forgotten
        self._logged = logged
        self._is_reminded = is_reminded
        self._catalog = self._source.catalog()

    def remnants(self) -> Iterator[Effect]:
        for collection, rows in self._side_rows():
            for row in rows:
                yield Effect(
                    action="remove",
                    what="Mem0 entity",
                    id=row.id,
                    where=collection.name,
                    owner=self._forgetting.owner,
                )
        for history, traces in self._named:
            yield from history_traces.effects(history.path, self._forgetting, traces)

    def erase_histories(self) -> list[str]:
        """Return the ids of the memories that were erased."""
        for history, traces in self._named:
            history_traces.erase(history.path, self._forgetting, traces)
        return [id for _, traces in self._named for id in traces.memories]

    def out_of_reach(self) -> list[str]:
        """Return the owner's deleted memories, if the history that they are in cannot be written now."""
        guessed = [(history, traces) for history, traces in self._traces if history.guessed]
        if self._forgetting.owner is None or not (guessed or self._lacks_history()):
            return []
        linked = {id for _, id in self._forgetting.facts}
        deleted = [
            id for id, known in self._memories.deleted.items() if id in linked or self._matcher.owns(known)
        ]
        return [*deleted, *(id for _, traces in guessed for id in traces.memories)]

    def entity_deletes(self) -> list[VectorEdit]:
        edits = []
        for collection, rows in self._side_rows():
            vectors = self._source.vectors(collection, [row.id for row in rows])
            edits += [
                VectorEdit(collection.id, row.id, vectors.get(row.id), before=row, after=None) for row in rows
            ]
        return edits

    def leftovers(self) -> Iterator[str]:
        for collection, _ in self._side_rows():
            yield f"{self._reader.location}: Mem0's collection {collection.name}"
        for history, traces in self._named:
            yield from history_traces.leftovers(history.path, self._forgetting, traces)

    def doubts(self) -> Iterator[Leftover]:
        if self._lacks_history():
            yield history_traces.not_found(self._reader.location)
        for history, traces in self._traces:
            yield from history_traces.doubts(history, self._forgetting, traces)

    @property
    def _named(self) -> list[tuple[HistoryFile, HistoryTraces]]:
        return [(history, traces) for history, traces in self._traces if not history.guessed]

    @cached_property
    def _traces(self) -> list[tuple[HistoryFile, HistoryTraces]]:
        histories, owner = self._reader.all_histories(), self._forgetting.owner
        if owner is None:
            return [(each, history_traces.traces_of_text(each.path, self._forgetting)) for each in histories]
        judge = self._matcher.owns
        return [
            (each, history_traces.traces_of_owner(each.path, owner, judge, self._memories))
            for each in histories
        ]

    @cached_property
    def _memories(self) -> KnownMemories:
        rows = (row for found in self._mem0_collections for row in self._source.rows(found) if is_memory(row))
        live = {row.id: without_text(row.metadata or {}) for row in rows}
        plain = {
            found.id for found in self._catalog if found.holds_facts and found not in self._mem0_collections
        }
        logged = [(id, metadata) for collection, id, metadata in self._logged() if collection not in plain]
        entities = (row.metadata or {} for _, rows in self._sides for row in rows)
        deleted: dict[str, Mapping[str, Any]] = {}
        # An entity has the scope of the memories that it links to, and Mem0 can leave a link behind.
        for entity in (*entities, *(metadata for _, metadata in logged)):
            if isinstance(links := entity.get(LINKS), list):
                deleted |= {id: {key: entity.get(key) for key in SCOPE_KEYS} for id in links}
        for id, metadata in (*logged, *((id, known) for id, (_, known) in self._forgotten.items())):
            deleted[id] = {**deleted.get(id, {}), **metadata}
        linked = {id for _, id in self._forgetting.facts}
        return KnownMemories(
            live,
            {id: metadata for id, metadata in deleted.items() if id not in live and LINKS not in metadata},
            lambda id: id in linked or (id not in live and self._is_reminded(id)),
        )

    def _lacks_history(self) -> bool:
        return not all(map(self._reader.histories_of, self._mem0_collections))

    @cached_property
    def _mem0_collections(self) -> list[StoredCollection]:
        sides = {found.name for found in self._catalog if not found.holds_facts}
        forgotten_from = {collection.id for collection, _ in self._forgotten.values()}
        return [
            found
            for found in self._catalog
            if found.holds_facts
            if found.id in forgotten_from
            or found.name + ENTITIES in sides
            or holds_memories(found.name, self._source.newest(found, ROWS_TO_TELL_MEM0))
        ]

    @cached_property
    def _sides(self) -> list[tuple[StoredCollection, list[VectorRow]]]:
        return [(found, list(self._source.rows(found))) for found in self._catalog if not found.holds_facts]

    def _side_rows(self) -> list[tuple[StoredCollection, list[VectorRow]]]:
        return [
            (found, held) for found, rows in self._sides if (held := [*filter(self._matcher.is_in, rows)])
        ]
