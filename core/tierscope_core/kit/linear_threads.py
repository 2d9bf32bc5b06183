"""Threads from a store that keeps a list of messages and no snapshots. Each entry becomes one snapshot."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from msgspec import UNSET, Struct, UnsetType

from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.history import messages_at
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
    unreadable: str | None = None
    """These four mean what they do in a `Snapshot`."""
    parent: str | UnsetType | None = UNSET
    """For a branch: the earlier entry that it follows, or None for none. By default, the one before it."""
    notes: tuple[str, ...] = ()


class LinearThreads(ThreadReader, Generic[T]):
    """Write `all_threads`, `load` and `entries`. `T` is whatever `load` returns."""

    notes: tuple[str, ...] = ()
    """Shown with each snapshot, to say how it is known."""
    may_be_running = True
    """Whether a recent tool call at the very end of a thread may still get its result."""
    is_ordered = False
    """Whether `all_threads` yields the newest first. It is then read only as far as the caller goes."""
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
        found = filter(query.matches, self.all_threads(query))
        return found if self.is_ordered else iter(sorted(found, key=newest_first))

    def steps(self, thread: str) -> Sequence[Step]:
        return self._converted(thread)[1]

    def state(self, thread: str, snapshot: str) -> ThreadState:
        entries, steps = self._converted(thread)
        for entry, step in zip(entries, steps, strict=True):
            if entry.id == snapshot:
                messages = messages_at({each.snapshot.id: each for each in steps}, snapshot)
                is_waiting = self.may_be_running and step is steps[-1] and _awaits_tools(messages, entry.at)
                # One bad entry does not hide the messages before it.
                skipped = [f"This entry is left out: {entry.unreadable}."] if entry.unreadable else []
                return ThreadState(
                    id=snapshot,
                    thread=thread,
                    parent=step.snapshot.parent,
                    step=step.snapshot.step,
                    created_at=entry.at,
                    next=("tools",) if is_waiting else (),
                    messages=tuple(messages),
                    metadata=mask_values(entry.metadata),
                    unreadable=None if messages else entry.unreadable,
                    notes=(*self.notes, *entry.notes, *(skipped if messages else ())),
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
    previous = None
    reached: dict[str | None, tuple[int, int]] = {None: (0, 0)}
    for entry in entries:
        parent = previous if entry.parent is UNSET else entry.parent
        number, length = reached[parent]
        snapshot = Snapshot(
            id=entry.id,
            parent=parent,
            step=number,
            created_at=entry.at,
            trigger=entry.trigger,
            nodes=entry.nodes,
            owner=entry.owner,
            failed=entry.failed,
            unreadable=entry.unreadable,
        )
        kept = length if entry.kept is None else entry.kept
        yield Step(snapshot, kept, entry.messages)
        previous, reached[entry.id] = entry.id, (number + 1, kept + len(entry.messages))


def _awaits_tools(messages: Sequence[Message], at: datetime | None) -> bool:
    """A log does not say whether a run is under way, so calls at its end are pending unless they are old."""
    if at and datetime.now(UTC) - at > _LONGEST_TOOL_RUN:
        return False
    return any(end == len(messages) for end, _ in dangling_calls(messages, running=False))
