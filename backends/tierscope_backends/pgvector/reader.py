"""Mem0's memories in PostgreSQL, as facts."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime

from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.pgvector.source import TableSource
from tierscope_core.facts import Fact, FactPage, FactQuery, first_holding
from tierscope_core.kit.databases import Database
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.settings import Settings

_FIRST_ROWS, _READ_AHEAD = 1000, 5000


class TableFacts(Mem0Facts):
    source: TableSource

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(TableSource(database), database.location, settings)
        self._pages = FactPages(self.scan, database.version, _READ_AHEAD)

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        sieves = [self.source.sieves.naming(name) for name in (query.owner, query.thread) if name]
        sieves += [self.source.sieves.holding([query.text])] if query.text else []
        for found in self.stored_collections(query.collection):
            rows = self.source.sifted(found, *sieves) if sieves else self.source.rows(found)
            yield from filter(query.matches, (self.fact(row, found.name) for row in rows))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        is_first = limit and offset + limit <= _FIRST_ROWS and query == FactQuery(collection=query.collection)
        if limit and is_first and (newest := self._newest(query, offset + limit)):
            return FactPage(newest.facts[offset:], newest.total)
        return self._pages.page(query, offset, limit)

    def count_unowned(self, collection: str | None) -> int:
        sieve = self.source.sieves.naming_nobody(["user_id"])
        return sum(
            self.fact(row, found.name).owner is None
            for found in self.stored_collections(collection)
            for row in self.source.sifted(found, sieve)
        )

    def outnumbers(self, count: int) -> bool:
        return sum(map(self.source.count, self.stored_collections())) > count

    def holding(self, words: Sequence[str], limit: int) -> list[Fact]:
        sieve, facts = self.source.sieves.holding(words), list[Fact]()
        for found in self.stored_collections():
            rows = self.source.sifted(found, sieve)
            facts += first_holding((self.fact(row, found.name) for row in rows), words, limit)
        return FactQuery().ordered(facts)[:limit]

    def revision(self) -> str | None:
        return self.source.database.revision()

    def marks(self) -> Iterator[tuple[str, str, str]]:
        for found in self.stored_collections():
            yield from ((found.name, id, checksum) for id, checksum in self.source.checksums(found))

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        return [id for c in self.stored_collections(collection) for id in self.source.lacking_vectors(c, ids)]

    def _newest(self, query: FactQuery, count: int) -> FactPage | None:
        """Order the times alone, and read only the rows shown. None unless each has a time as Mem0's are."""
        if self.conventions.preferred("created"):
            return None
        collections = self.stored_collections(query.collection)
        places: list[tuple[float, str, str]] = []
        for found in collections:
            ids, texts = self.source.creation_times(found)
            try:
                times = list(map(datetime.fromisoformat, texts))
            except (TypeError, ValueError):
                return None
            if not all(time.tzinfo for time in times):
                return None
            places += [(-time.timestamp(), found.name, id) for time, id in zip(times, ids, strict=True)]
        first = heapq.nsmallest(count, places)
        facts = [
            self.fact(row, found.name)
            for found in collections
            for row in self.source.named(found, [id for _, name, id in first if name == found.name]).values()
        ]
        return FactPage(query.ordered(facts), len(places)) if len(facts) == len(first) else None
