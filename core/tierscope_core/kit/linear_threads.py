"""Threads from a store that keeps a list of messages and no snapshots. Each entry becomes one snapshot."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.kit.tool_pairs import dangling_calls
from tierscope_core.messages import Message
from tierscope_core.safety.secrets import mask_values
from tierscope_core.threads import Snapshot, Step, Thread, ThreadQuery, ThreadState, newest_first

T = TypeVar("T")

_LONGEST_TOOL_RUN = timedelta(minutes=10)


class LogEntry(Struct, frozen=True):
    """What the store saved at one time: usually one message."""

    id: str
    """Unique in its thread. It becomes the id of the snapshot."""
    messages: tuple[Message, ...]
    at: datetime | None = None
    owner: str | None = None
    metadata: dict[str, Any] = {}
    kept: int | None = None
    """For a compaction: how many of the earlier messages stay, counted from the start. None keeps all."""
    trigger: str | None = None
    nodes: tuple[str, ...] = ()
    failed: bool = False
    """These three mean what they do in a `Snapshot`."""


class LinearThreads(ThreadReader, Generic[T]):
    """Write `all_threads`, `load` and `entries`. `T` is whatever `load` returns."""

    notes: tuple[str, ...] = ()
    """Shown with each snapshot, to say how it is known."""
    may_be_running = True
    """Whether a recent tool call at the very end of a thread may still get its result."""
    _last: tuple[T, list[LogEntry], list[Step]] | None = None

    @abstractmethod
    def all_threads(self, query: ThreadQuery) -> Iterable[Thread]:
        """Return at least the threads that match, in any order. A `head` is the id of the last entry."""

    @abstractmethod
    def load(self, thread: str) -> T:
        """Read a thread's records. As long as this returns the same object, it is not converted again."""

    @abstractmethod
    def entries(self, records: T) -> Iterable[LogEntry]:
        """Convert what `load` returned, oldest first."""

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return iter(sorted(filter(query.matches, self.all_threads(query)), key=newest_first))

    def steps(self, thread: str) -> Sequence[Step]:
        return self._converted(thread)[1]

    def state(self, thread: str, snapshot: str) -> ThreadState:
        entries, steps = self._converted(thread)
        messages: list[Message] = []
        for entry, step in zip(entries, steps, strict=True):
            messages[step.kept :] = step.tail
            if entry.id == snapshot:
                is_waiting = self.may_be_running and step is steps[-1] and _awaits_tools(messages, entry.at)
                return ThreadState(
                    id=snapshot,
                    thread=thread,
                    parent=step.snapshot.parent,
                    step=step.snapshot.step,
                    created_at=entry.at,
                    next=("tools",) if is_waiting else (),
                    messages=tuple(messages),
                    metadata=mask_values(entry.metadata),
                    notes=self.notes,
                )
        raise NotFound(
            f'Thread {thread} has no snapshot "{snapshot}". `tierscope threads history` shows the ids.'
        )

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        return {entry.id: entry.metadata for entry in self._converted(thread)[0]}

    def _converted(self, thread: str) -> tuple[list[LogEntry], list[Step]]:
        records, last = self.load(thread), self._last
        if last is None or last[0] is not records:
            entries = list(self.entries(records))
            last = self._last = records, entries, list(_steps(entries))
        return last[1:]


def _steps(entries: Sequence[LogEntry]) -> Iterator[Step]:
    parent, length = None, 0
    for number, entry in enumerate(entries):
        snapshot = Snapshot(
            id=entry.id,
            parent=parent,
            step=number,
            created_at=entry.at,
            trigger=entry.trigger,
            nodes=entry.nodes,
            owner=entry.owner,
            failed=entry.failed,
        )
        kept = length if entry.kept is None else entry.kept
        yield Step(snapshot, kept, entry.messages)
        parent, length = entry.id, kept + len(entry.messages)


def _awaits_tools(messages: Sequence[Message], at: datetime | None) -> bool:
    """A log does not say whether a run is under way, so calls at its end are pending unless they are old."""
    if at and datetime.now(UTC) - at > _LONGEST_TOOL_RUN:
        return False
    return any(end == len(messages) for end, _ in dangling_calls(messages, running=False))
