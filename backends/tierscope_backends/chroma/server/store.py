"""An attached Chroma server. Attaching asks it nothing, so one that is down stops no other source."""

import time
from collections.abc import Hashable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.chroma.server.address import parse_address
from tierscope_backends.chroma.server.connection import ChromaConnection
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.chroma.server.watcher import ServerWatcher
from tierscope_backends.mem0.history import HistoryFinder
from tierscope_backends.mem0.layout import Mem0Conventions
from tierscope_backends.vector_store.reader import VectorFacts
from tierscope_core.backend import Store
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import FactWriter

_KEPT_SECONDS = 60


class ServerFacts(VectorFacts):
    source: ServerSource

    def __init__(self, source: ServerSource, location: str, settings: Settings) -> None:
        histories = HistoryFinder(None, settings.mem0_history)
        super().__init__(source, location, Mem0Conventions(settings), histories)
        self.watcher = ServerWatcher(source)
        self._ordered: tuple[Hashable, float, list[Fact]] | None = None

    def collections(self) -> list[Collection]:
        return [
            Collection(name=c.name, source=self.location, facts=self.source.count(c), dimension=c.dimension)
            for c in self._collections()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        for found in self._collections(query.collection):
            yield from filter(query.matches, (self.fact(row, found.name) for row in self.source.rows(found)))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        """A server cannot sort, so one order is kept for the pages that follow."""
        if limit is None:
            return super().page(query, offset, limit)
        key, kept = (query, self.watcher.version()), self._ordered
        if kept is None or kept[0] != key or time.monotonic() - kept[1] > _KEPT_SECONDS:
            facts = query.ordered(self.scan(query))
            kept = self._ordered = key, time.monotonic(), facts
        return FactPage(kept[2][offset : offset + limit], len(kept[2]))

    def find(self, fragment: str) -> list[Fact]:
        exact = [
            self.fact(row, found.name)
            for found in self._collections()
            for row in self.source.named(found, [fragment]).values()
        ]
        return exact or super().find(fragment)


class ChromaServer(Store):
    kind = "chroma-server"

    def __init__(self, url: str, settings: Settings) -> None:
        self._connection = ChromaConnection(parse_address(url))
        self.location = self._connection.address.url
        self._source = ServerSource(self._connection)
        self.facts = self._reader = ServerFacts(self._source, self.location, settings)

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.chroma.server.writer import ServerWriter

        return ServerWriter(self._reader)

    def version(self) -> Hashable:
        return self._reader.watcher.version()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        address = self._connection.address
        return {"tenant": address.tenant, "database": address.database, **self._reader.mem0_details()}

    def close(self) -> None:
        self._connection.close()
