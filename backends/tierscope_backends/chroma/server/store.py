"""An attached Chroma server. Attaching asks it nothing, so one that is down stops no other source."""

import time
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.chroma.server.address import parse_address
from tierscope_backends.chroma.server.connection import ChromaConnection
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.chroma.server.watcher import ServerWatcher
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_core.backend import Store
from tierscope_core.facts import FactPage, FactQuery
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter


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
