"""A thread of a log: each message is a snapshot, which holds the messages up to it."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct, structs

from tierscope_backends.events.mapping import Event
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.kit.tool_pairs import dangling_calls
from tierscope_core.messages import Message
from tierscope_core.safety.secrets import mask_values
from tierscope_core.threads import Snapshot, Step, Thread, ThreadQuery, ThreadState, newest_first

_LONGEST_TOOL_RUN = timedelta(minutes=10)


class ThreadTally(Struct):
    """What a list shows of a thread, kept up as its events are read."""

    count: int = 0
    head: str = ""
    owner: str | None = None
    first: datetime | None = None
    last: datetime | None = None

    def add(self, event: Event) -> None:
        self.count += 1
        self.head, self.owner = event.place, event.owner or self.owner
        if event.at:
            self.first, self.last = (
                min(self.first or event.at, event.at),
                max(self.last or event.at, event.at),
            )

    def thread(self, id: str, source: str) -> Thread:
        return Thread(
            id=id,
            source=source,
            owner=self.owner,
            snapshots=self.count,
            created_at=self.first,
            updated_at=self.last,
            head=self.head,
        )


class EventThreads(ThreadReader):
    _last: tuple[Sequence[Event], list[Step]] | None = None

    @abstractmethod
    def all_threads(self) -> Iterable[Thread]:
        """Threads that have no times stay in this order."""

    @abstractmethod
    def events(self, thread: str) -> Sequence[Event]:
        """The thread's messages, oldest first. Hand back the same list for as long as it is true."""

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return iter(sorted(filter(query.matches, self.all_threads()), key=newest_first))

    def steps(self, thread: str) -> Sequence[Step]:
        return self._steps(self.events(thread))

    def state(self, thread: str, snapshot: str) -> ThreadState:
        events = self.events(thread)
        at = next((at for at, event in enumerate(events) if event.place == snapshot), None)
        if at is None:
            raise NotFound(
                f'Thread {thread} has no snapshot "{snapshot}". `tierscope threads history` shows the ids.'
            )
        steps, event = self._steps(events), events[at]
        messages = tuple(message for step in steps[: at + 1] for message in step.tail)
        return ThreadState(
            id=snapshot,
            thread=thread,
            parent=steps[at].snapshot.parent,
            step=at,
            created_at=event.at,
            next=("tools",) if event is events[-1] and _awaits_tools(messages, event.at) else (),
            messages=messages,
            metadata=mask_values(_beside_the_text(event)),
        )

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        return {event.place: _beside_the_text(event) for event in self.events(thread)}

    def _steps(self, events: Sequence[Event]) -> list[Step]:
        last = self._last
        if last is None or last[0] is not events:
            last = self._last = events, list(_as_steps(events))
        return last[1]


def _as_steps(events: Sequence[Event]) -> Iterator[Step]:
    ids: set[str | None] = set()
    for at, event in enumerate(events):
        message = event.message
        assert message, "A thread holds only messages."
        if message.id in ids:
            # Some logs give a question and its reply one id, and neither replaces the other.
            message = structs.replace(message, id=f"{message.id}@{event.place}")
        ids.add(message.id)
        snapshot = Snapshot(
            id=event.place,
            parent=events[at - 1].place if at else None,
            step=at,
            created_at=event.at,
            trigger="input" if message.role == "user" else "loop",
            owner=event.owner,
        )
        yield Step(snapshot, at, (message,))


def _awaits_tools(messages: Sequence[Message], at: datetime | None) -> bool:
    """A log does not say whether a run is under way, so calls at its end are pending unless they are old."""
    if at and datetime.now(UTC) - at > _LONGEST_TOOL_RUN:
        return False
    return any(end == len(messages) for end, _ in dangling_calls(messages, running=False))


def _beside_the_text(event: Event) -> dict[str, Any]:
    text = event.message and event.message.text
    return {key: value for key, value in event.record.items() if value != text}
