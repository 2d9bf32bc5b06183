"""A folder of Strands sessions. Each agent of a session is a thread."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from os.path import basename, dirname, isdir
from typing import Any

from msgspec import structs

from tierscope_backends.strands.agents import MessageFiles, SavedAgent, SnapshotFiles
from tierscope_backends.strands.layout import (
    ARCHIVE,
    NAMESPACE,
    AgentFolder,
    agent_folders,
    has_namespace,
    is_session,
)
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.kit.thread_files import newest_read_first, stamp
from tierscope_core.metadata.thread_owner import thread_owner
from tierscope_core.safety.secrets import mask_values
from tierscope_core.settings import Settings
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState, newest_first
from tierscope_core.util.ids import fits


class StrandsSessions(Store):
    kind = "strands"
    why_read_only = "Change the session through Strands itself."

    def __init__(self, root: str, settings: Settings) -> None:
        self.location = root
        warn_once = cache(lambda problem: self.warn(problem))
        self.threads = self._agents = _Agents(root, settings, warn_once)

    def holds(self, path: str) -> bool:
        if dirname(path) != self.location:
            return False
        name = basename(path)
        if name in (NAMESPACE, ARCHIVE) and has_namespace(self.location):
            return True
        return (
            self._is_one_session
            or (name.startswith("session_") and isdir(f"{path}/agents"))
            or is_session(path)
        )

    def version(self) -> str:
        folders = self._agents.folders().values()
        return stamp(path for folder in folders for path in (folder.path, folder.content))

    def details(self) -> dict[str, object]:
        return {"sessions": len({folder.session for folder in self._agents.folders().values()})}

    def gaps(self) -> list[str]:
        found: list[str] = []
        for folder in self._agents.folders().values():
            _ = _saved(folder, found.append).entries
        return list(dict.fromkeys(found))

    @cached_property
    def _is_one_session(self) -> bool:
        return is_session(self.location)


class _Agents(LinearThreads[SavedAgent | None]):
    is_ordered = True

    def __init__(self, root: str, settings: Settings, report: Callable[[str], None]) -> None:
        self._root, self._settings, self._report = root, settings, report
        self._known: dict[str, AgentFolder] = {}
        self._loaded: tuple[str, SavedAgent] | None = None

    def folders(self) -> dict[str, AgentFolder]:
        if not isdir(self._root):
            raise SourceError(f"{self._root}: no such folder. Was the store moved or deleted?")
        self._known = agent_folders(self._root)
        return self._known

    def all_threads(self, query: ThreadQuery) -> Iterator[Thread]:
        def dated(named: tuple[str, AgentFolder]) -> list[tuple[datetime | None, tuple[str, AgentFolder]]]:
            return [(_saved(named[1], self._report).updated_at(), named)]

        ordered = newest_read_first(self.folders().items(), lambda named: named[1].content, dated)
        return (thread for id, folder in ordered if (thread := self._thread(id, folder)))

    def find(self, fragment: str) -> list[Thread]:
        folders = self.folders()
        ids = [fragment] if fragment in folders else [id for id in folders if fits(id, fragment)]
        return sorted(filter(None, (self._thread(id, folders[id]) for id in ids)), key=newest_first)

    def load(self, thread: str) -> SavedAgent | None:
        if (agent := self._agent(thread)) is None:
            return None
        now, loaded = stamp(agent.files()), self._loaded
        if loaded is None or loaded[0] != now:
            loaded = self._loaded = now, agent
        return loaded[1]

    def entries(self, records: SavedAgent | None) -> list[LogEntry]:
        if records is None or not records.entries:
            return []
        *earlier, last = records.entries
        # Only the present state is stored.
        return [*earlier, structs.replace(last, metadata=last.metadata | {"state": records.state})]

    def steps(self, thread: str) -> Sequence[Step]:
        steps, agent = super().steps(thread), self.load(thread)
        return [structs.replace(steps[0], lost=agent.lost), *steps[1:]] if steps and agent else steps

    def state(self, thread: str, snapshot: str) -> ThreadState:
        state, agent = super().state(thread, snapshot), self.load(thread)
        metadata = dict(state.metadata)
        held: dict[str, Any] = mask_values(metadata.pop("state", {}))
        return structs.replace(
            state, state=held, metadata=metadata, notes=(*state.notes, *(agent.notes() if agent else ()))
        )

    def revision(self) -> str:
        return stamp(path for each in self.folders().values() for path in _saved(each, self._report).files())

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        agents = (self._agent(thread.id) for thread in threads)
        return [stamp(agent.files() if agent else ()) for agent in agents]

    def _agent(self, thread: str) -> SavedAgent | None:
        folder = self._known.get(thread) or self.folders().get(thread)
        return _saved(folder, self._report) if folder else None

    def _thread(self, id: str, folder: AgentFolder) -> Thread | None:
        agent = _saved(folder, self._report)
        ids, created_at, preview = agent.outline()
        if not ids:
            return None
        return Thread(
            id=id,
            source=self._root,
            owner=thread_owner(folder.session, agent.state, self._settings.owner),
            snapshots=len(ids),
            created_at=created_at,
            updated_at=agent.updated_at(),
            head=ids[-1],
            preview=preview,
        )


def _saved(folder: AgentFolder, report: Callable[[str], None]) -> SavedAgent:
    return (SnapshotFiles if folder.has_snapshots else MessageFiles)(folder, report)
