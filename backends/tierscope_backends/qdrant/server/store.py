"""An attached Qdrant server."""

import threading
import time
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.qdrant.server.connection import QdrantConnection
from tierscope_backends.qdrant.server.source import ServerSource
from tierscope_backends.qdrant.source import QdrantFacts
from tierscope_core.backend import Store
from tierscope_core.facts import FactPage, FactQuery
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter

POINTS_PER_LOOK = 1000


class ServerWatcher:
    """Notices changes on a server, which has no counter of them.

    Each call compares the counts and one page of each collection, going on from where the last stopped.
    """

    def __init__(self, source: ServerSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._counts: dict[str, int] = {}
        self._starts: dict[str, int | str | None] = {}
        self._digests: dict[tuple[str, int | str | None], int] = {}
        self._changes = 0

    def version(self) -> Hashable:
        source = self._source
        counts = {found.id: source.count(found) for found in source.catalog() if found.holds_facts}
        with self._lock:
            if counts != self._counts:
                self._counts, self._starts, self._digests = counts, {}, {}
                self._changes += 1
            for name in counts:
                start = self._starts.get(name)
                page = source.page(name, start, POINTS_PER_LOOK)
                digest, known = hash(repr(page)), self._digests.get((name, start))
                # The pages of a first round may have been edited before they were seen.
                ends_first_round = known is None and start is not None and page.next_page_offset is None
                self._changes += ends_first_round or known not in (None, digest)
                self._digests[name, start], self._starts[name] = digest, page.next_page_offset
            return self._changes, source.writes


class ServerFacts(QdrantFacts):
    def __init__(self, source: ServerSource, location: str, settings: Settings) -> None:
        super().__init__(source, location, settings)
        self.watcher = ServerWatcher(source)
        # The watcher sees only some points at a time, so the facts are also sorted anew each minute.
        self._pages = FactPages(self.scan, lambda: (self.watcher.version(), time.monotonic() // 60))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        return self._pages.page(query, offset, limit)


class QdrantServer(Store):
    kind = "qdrant-server"

    def __init__(self, url: str, settings: Settings) -> None:
        self._connection = QdrantConnection(url)
        self.location = self._connection.location
        self._source = ServerSource(self._connection)
        self.facts = self._reader = ServerFacts(self._source, self.location, settings)

    @property
    def identity(self) -> str:
        """The same for `qdrant://` and `http://`."""
        return self._connection.base

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.qdrant.server.writer import ServerWriter

        return ServerWriter(self._reader)

    def takes(self, request: "type[FactRequest]") -> bool:
        return True

    def version(self) -> Hashable:
        return self._reader.watcher.version()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        mem0 = self._reader.details()
        return {"format": f"Qdrant {self._source.release() or 'of an unknown release'}", **mem0}

    def close(self) -> None:
        self._connection.close()
