"""An Agent File behind the three readers."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from tierscope_backends.letta.agent import HEAD, LettaAgent
from tierscope_backends.letta.file import Export, StoredBlock, malformed, read_export
from tierscope_core.backend import FactReader, Store
from tierscope_core.errors import SourceError
from tierscope_core.facts import Collection, Fact, FactQuery
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest
from tierscope_core.safety.secrets import mask_values
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadQuery, ThreadState, newest_first
from tierscope_core.util.times import stored_time

_PIECED = (
    "Pieced together from the order of the messages: it may hold some that had already left the context."
)


class AgentFileContent(NamedTuple):
    version: Hashable
    format: int
    agents: dict[str, LettaAgent]
    """The most recently updated first."""
    facts: list[Fact]


class AgentFile(Store):
    kind = "letta"

    def __init__(self, path: Path, settings: Settings) -> None:
        self.location, self._path, self._settings = str(path), path, settings
        self._content = self._read()
        self.contexts = _Contexts(self._current)
        self.threads = _Agents(self._current)
        self.facts = _Blocks(self._current)

    def version(self) -> Hashable:
        try:
            status = self._path.stat()
        except OSError as error:
            raise SourceError(f"{self._path}: {error.strerror}. Check the path.") from error
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def details(self) -> dict[str, object]:
        content = self._current()
        return {"format": f"Agent File v{content.format}", "agents": len(content.agents)}

    def _current(self) -> AgentFileContent:
        if self._content.version != self.version():
            self._content = self._read()
        return self._content

    def _read(self) -> AgentFileContent:
        version = self.version()
        format, export = read_export(self._path)
        names = Counter(stored.name for stored in export.agents)
        agents: dict[str, LettaAgent] = {}
        for number, stored in enumerate(export.agents):
            id = stored.id or stored.name or f"agent-{number}"
            id = f"{id}#{number}" if id in agents else id
            # An agent's memory is its own, unless its metadata says whom it serves.
            owner = owner_in(stored.metadata or stored.metadata_ or {}, self._settings.owner.metadata_key)
            owner = owner or (stored.name if stored.name and names[stored.name] == 1 else id)
            try:
                agents[id] = LettaAgent(stored, export, id=id, owner=owner, location=self.location)
            except ValueError as error:
                raise malformed(self._path, f"in the agent {id}, {error}") from None
        facts = list(_block_facts(export, [*agents.values()], self.location))
        ordered = sorted(agents.values(), key=lambda agent: newest_first(agent.thread))
        return AgentFileContent(version, format, {agent.id: agent for agent in ordered}, facts)


class _Reader:
    def __init__(self, content: Callable[[], AgentFileContent]) -> None:
        self._content = content

    def revision(self) -> str:
        return str(self._content().version)


class _Agents(_Reader, LinearThreads[LettaAgent | None]):
    notes = (_PIECED,)
    may_be_running = False

    def all_threads(self, query: ThreadQuery) -> list[Thread]:
        return [agent.thread for agent in self._content().agents.values()]

    def load(self, thread: str) -> LettaAgent | None:
        return self._content().agents.get(thread)

    def entries(self, records: LettaAgent | None) -> list[LogEntry]:
        return records.history if records else []

    def state(self, thread: str, snapshot: str) -> ThreadState:
        state = structs.replace(super().state(thread, snapshot), metadata=self.metadata(thread)[HEAD])
        if snapshot != HEAD or (agent := self.load(thread)) is None:
            return state
        setup = {
            "name": agent.stored.name,
            "agent_type": agent.stored.agent_type,
            "model": agent.model.model,
            "context_window": agent.model.context_window,
            "blocks": {block.label or "block": _fill(block) for block in agent.blocks},
            "tools": [tool.name for tool in agent.tools],
        }
        return structs.replace(state, state=setup, notes=tuple(agent.notes))

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        agent = self._content().agents.get(thread)
        return {HEAD: mask_values(agent.stored.metadata or agent.stored.metadata_ or {})} if agent else {}

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        return [self.revision()] * len(threads)


class _Blocks(_Reader, FactReader):
    def collections(self) -> list[Collection]:
        counts = Counter((fact.collection, fact.source) for fact in self._content().facts)
        return [Collection(name=name, source=source, facts=n) for (name, source), n in sorted(counts.items())]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        return filter(query.matches, self._content().facts)


class _Contexts(_Reader, ContextReader):
    def threads(self) -> Sequence[RecordedThread]:
        return [
            RecordedThread(structs.replace(agent.thread, snapshots=1, head=agent.request.id), True)
            for agent in self._content().agents.values()
        ]

    def requests(self, thread: str) -> Sequence[SentRequest]:
        agent = self._content().agents.get(thread)
        return [agent.request] if agent else ()


def _block_facts(export: Export, agents: Sequence[LettaAgent], location: str) -> Iterator[Fact]:
    """One fact for each memory block, however many agents share it."""
    users: dict[int, tuple[StoredBlock, list[LettaAgent]]] = {id(b): (b, []) for b in export.blocks or ()}
    for agent in agents:
        for block in agent.blocks:
            users.setdefault(id(block), (block, []))[1].append(agent)
    taken: set[str] = set()
    for number, (block, sharing) in enumerate(users.values()):
        label = block.label or "block"
        name = block.id or ":".join([*(agent.id for agent in sharing), label])
        taken.add(name := f"{name}#{number}" if name in taken else name)
        owners = {agent.owner for agent in sharing}
        created_at = stored_time(block.created_at)
        yield Fact(
            id=name,
            collection=label,
            source=location,
            text=block.value,
            owner=owners.pop() if len(owners) == 1 else None,
            kind="semantic" if label == "human" else "procedural" if label == "persona" else None,
            created_at=created_at,
            created_from="metadata" if created_at else None,
            updated_at=stored_time(block.updated_at),
            metadata={
                **mask_values(block.metadata or block.metadata_ or {}),
                "label": label,
                "characters": len(block.value),
                "limit": block.limit,
                "description": block.description,
                "read_only": bool(block.read_only),
                "agents": [agent.id for agent in sharing],
                "shared": len(sharing) > 1,
            },
            notes=(_fill(block),),
        )


def _fill(block: StoredBlock) -> str:
    size, limit = len(block.value), block.limit
    if not limit or limit < 0:
        return f"{size:,} characters, with no limit"
    return f"{size:,} of {limit:,} characters ({size / limit:.0%}){', over its limit' * (size > limit)}"
