"""A thread of a log: each message is a snapshot, which holds the messages up to it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from tierscope_backends.events.mapping import Event
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.threads import Thread, preview_of


class ThreadTally(Struct):
    """A thread's row in the list of threads, updated as its events are read."""

    count: int = 0
    head: str = ""
    owner: str | None = None
    first: datetime | None = None
    last: datetime | None = None
    preview: str | None = None

    def add(self, event: Event) -> None:
        self.count += 1
        self.head, self.owner = event.place, event.owner or self.owner
        if self.preview is None and event.message:
            self.preview = preview_of([event.message])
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
            preview=self.preview,
        )


class EventThreads(LinearThreads[Sequence[Event]]):
    def entries(self, records: Sequence[Event]) -> Iterator[LogEntry]:
        ids: set[str | None] = set()
        for event in records:
            message = event.message
            assert message, "A thread holds only messages."
            if message.id in ids:
                # Some logs give a question and its reply one id, and neither replaces the other.
                message = structs.replace(message, id=f"{message.id}@{event.place}")
            ids.add(message.id)
            trigger = "input" if message.role == "user" else "loop"
            yield LogEntry(
                event.place, (message,), event.at, event.owner, _beside_the_text(event), trigger=trigger
            )


def _beside_the_text(event: Event) -> dict[str, Any]:
    text = event.message and event.message.text
    return {key: value for key, value in event.record.items() if value != text}
