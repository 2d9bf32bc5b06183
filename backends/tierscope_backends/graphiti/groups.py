"""Graphiti's partitions. Each is one owner, one collection and one thread."""

from collections import Counter
from dataclasses import dataclass

from tierscope_backends.graphiti.server import FalkorServer

_NO_GROUP = ("", "_", "\\_")
"""What Graphiti stores when the application names none."""
_GROUPS = """
MATCH (p:Episodic) RETURN DISTINCT coalesce(p.group_id, '') AS id
UNION MATCH ()-[e:RELATES_TO]->() RETURN DISTINCT coalesce(e.group_id, '') AS id
"""


@dataclass(frozen=True)
class Group:
    name: str
    graph: str
    id: str

    @property
    def owner(self) -> str | None:
        return None if self.id in _NO_GROUP else self.id


class Groups:
    def __init__(self, server: FalkorServer) -> None:
        self._server = server
        self._kept: tuple[object, list[Group]] = None, []

    def all(self) -> list[Group]:
        """Sorted by name. If several graphs hold a group, it is called `graph/group` in all but its own."""
        version, kept = self._server.version(), self._kept
        if kept[0] != version:
            server = self._server
            found = [(graph, str(id)) for graph in server.graphs() for [id] in server.read(graph, _GROUPS)]
            graphs_holding = Counter(id for _, id in found)
            groups = [
                Group(id if id == graph or (id and graphs_holding[id] == 1) else f"{graph}/{id}", graph, id)
                for graph, id in found
            ]
            kept = self._kept = version, sorted(groups, key=lambda group: group.name)
        return kept[1]

    def named(self, name: str) -> Group | None:
        return next((group for group in self.all() if group.name == name), None)
