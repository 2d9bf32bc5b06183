"""A group's episodes as one thread, with a snapshot for each."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from tierscope_backends.graphiti.server import FalkorServer, Group
from tierscope_core.errors import NotFound
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.messages import Message, Role
from tierscope_core.threads import Thread, ThreadQuery, newest_first, preview_of
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

_PAGE = """
MATCH (p:Episodic) WHERE coalesce(p.group_id, '') = $gid AND toString(p.uuid) > $after
WITH p ORDER BY p.uuid LIMIT $page RETURN p.uuid, p.valid_at, p.created_at, {} ORDER BY p.uuid
"""
_TIMES, _WHOLE = _PAGE.format("{}"), _PAGE.format("properties(p)")
_OPENING = """
MATCH (p:Episodic) WHERE p.uuid IN $ids AND coalesce(p.group_id, '') = $gid RETURN p.uuid, p.source, p.content
"""
_OPENING_EPISODES = 4
_SPEAKER = re.compile(r"\s*([^:()\n]{0,60}?)\s*(?:\((\w*)\))?:\s")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("assistant", "ai", "agent", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "system": "system",
}
_UNDATED = datetime.min.replace(tzinfo=UTC)


class Episode(NamedTuple):
    id: str
    at: datetime | None
    """When it happened, which may be long before it was added."""
    added_at: datetime | None
    properties: dict[str, Any]

    def message(self) -> Message:
        """A chat episode starts `speaker: ` or `speaker(role): `. Any other counts as the user's input."""
        text = str(self.properties.get("content") or "")
        said = _SPEAKER.match(text) if self.properties.get("source") == "message" else None
        role = _ROLES.get((said[2] or said[1]).lower(), "user") if said else "user"
        return Message(id=self.id, role=role, text=text)

    def metadata(self) -> dict[str, Any]:
        return {key: value for key, value in self.properties.items() if key != "content"}


class EpisodeReader(LinearThreads[tuple[Group, list[Episode]]]):
    notes = ("These are the group's episodes. Graphiti does not keep what the model was sent.",)

    def __init__(self, server: FalkorServer) -> None:
        self._server = server

    def all_threads(self, query: ThreadQuery) -> list[Thread]:
        return self._threads([group for group in self._server.groups() if query.owner in (None, group.owner)])

    def find(self, fragment: str) -> list[Thread]:
        return self._threads([group for group in self._server.groups() if fits(group.name, fragment)])

    def load(self, thread: str) -> tuple[Group, list[Episode]]:
        if (group := self._server.group_named(thread)) is None:
            raise NotFound(f'No group is named "{thread}". `tierscope threads list` shows them.')
        return group, self._episodes(group, _WHOLE)

    def entries(self, records: tuple[Group, list[Episode]]) -> Iterator[LogEntry]:
        group, episodes = records
        return (LogEntry(e.id, (e.message(),), e.at, group.owner, e.metadata()) for e in episodes)

    def revision(self) -> str:
        return repr(self._server.version())

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        # An episode can be saved again under its id, with nothing else to show for it.
        return [self.revision()] * len(threads)

    def _threads(self, groups: Sequence[Group]) -> list[Thread]:
        threads = [
            Thread(
                id=group.name,
                source=self._server.location,
                owner=group.owner,
                snapshots=len(episodes),
                created_at=episodes[0].at,
                updated_at=episodes[-1].at,
                head=episodes[-1].id,
                preview=self._preview(group, episodes),
            )
            for group in groups
            if (episodes := self._episodes(group, _TIMES))
        ]
        return sorted(threads, key=newest_first)

    def _preview(self, group: Group, episodes: Sequence[Episode]) -> str | None:
        first = episodes[:_OPENING_EPISODES]
        rows = self._server.read(group.graph, _OPENING, ids=[episode.id for episode in first], gid=group.id)
        read = {id: {"source": source, "content": content} for id, source, content in rows}
        return preview_of(e._replace(properties=read.get(e.id, {})).message() for e in first)

    def _episodes(self, group: Group, query: str) -> list[Episode]:
        """Sorted here, since the server compares times as text, whatever their zones."""
        episodes = [
            Episode(id, stored_time(happened) or stored_time(added), stored_time(added), dict(properties))
            for id, happened, added, properties in self._server.rows(group.graph, query, gid=group.id)
        ]
        return sorted(episodes, key=lambda e: (e.at or _UNDATED, e.added_at or _UNDATED, e.id))
