"""An attached Chroma server. Attaching asks it nothing, so one that is down stops no other source."""

import time
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.chroma.server.connection import ChromaConnection, parse_address
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_core.backend import Store
from tierscope_core.facts import FactPage, FactQuery
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter
import threading

from tierscope_backends.vector_store.rows import StoredCollection

ROWS_PER_LOOK = 1000


class ServerWatcher:
    """Notices changes on a server, which has no counter of them.

    Each call compares the counts and up to `ROWS_PER_LOOK` rows, going on from where the last stopped.
    """

    def __init__(self, source: ServerSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._counts: dict[StoredCollection, int] = {}
        self._digests: dict[tuple[str, int], int] = {}
        self._turn = 0
        self._changes = 0
        self._unsure = False

    def version(self) -> Hashable:
        source = self._source
        counts = {found: source.count(found) for found in source.catalog() if found.holds_facts}
        size = source.batch_size()
        pages = [(found, offset) for found, count in counts.items() for offset in range(0, count, size)]
        with self._lock:
            if counts != self._counts:
                self._counts, self._digests, self._turn, self._unsure = counts, {}, 0, False
                self._changes += 1
            first_look, rows_read = not self._digests, 0
            while pages and rows_read < ROWS_PER_LOOK:
                collection, offset = pages[self._turn]
                rows = source.page(collection, offset, size)
                digest = hash(repr(rows))
                self._changes += self._digests.get((collection.id, offset), digest) != digest
                # A page first seen now may have been edited since the version last moved.
                self._unsure |= not first_look and (collection.id, offset) not in self._digests
                self._digests[collection.id, offset] = digest
                rows_read += len(rows)
                self._turn = (self._turn + 1) % len(pages)
                if self._turn == 0:
                    self._changes += self._unsure
                    self._unsure = False
                    break
            return self._changes, source.writes


class ServerFacts(Mem0Facts):
    def __init__(self, source: ServerSource, location: str, settings: Settings) -> None:
        super().__init__(source, location, settings)
        self.watcher = ServerWatcher(source)
        # The watcher sees only some rows at a time, so the facts are also sorted anew each minute.
        self._pages = FactPages(self.scan, lambda: (self.watcher.version(), time.monotonic() // 60))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        return self._pages.page(query, offset, limit)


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

    def takes(self, request: "type[FactRequest]") -> bool:
        return True

    def version(self) -> Hashable:
        return self._reader.watcher.version()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        address = self._connection.address
        return {"tenant": address.tenant, "database": address.database, **self._reader.details()}

    def close(self) -> None:
        self._connection.close()
