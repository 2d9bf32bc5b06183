"""One FalkorDB server, or one of its graphs."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from tierscope_backends.graphiti.address import FalkorAddress
from tierscope_backends.graphiti.edges import EdgeReader
from tierscope_backends.graphiti.episodes import EpisodeReader
from tierscope_backends.graphiti.server import FalkorServer
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.requests import DeleteFact, FactRequest

if TYPE_CHECKING:
    from tierscope_core.writers import FactWriter


class GraphitiStore(Store):
    kind = "graphiti"

    def __init__(self, address: FalkorAddress) -> None:
        self.location = address.location
        self._server = FalkorServer(address)
        try:
            self._server.graphs()
        except SourceError:
            self.close()
            raise
        self.threads = EpisodeReader(self._server)
        self.facts = EdgeReader(self._server)

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.graphiti.writer import Invalidator

        return Invalidator(self._server)

    def takes(self, request: type[FactRequest]) -> bool:
        return request is DeleteFact

    def version(self) -> Hashable:
        return self._server.version()

    def details(self) -> dict[str, object]:
        return {"graphs": len(self._server.graphs()), "groups": len(self._server.groups())}

    def close(self) -> None:
        self._server.close()
