"""One thread, as every check sees it. Each part is worked out once, and only if a check asks."""

from functools import cached_property
from typing import Any

from tierscope.attached import Attached
from tierscope.contexts.ties import Ties
from tierscope.doctor.load import Load
from tierscope.threads import Threads
from tierscope_core.context import ThreadUsage
from tierscope_core.errors import NotFound
from tierscope_core.history import History
from tierscope_core.messages import Message, identity
from tierscope_core.recordings import SentRequest
from tierscope_core.threads import Thread, ThreadState


class ThreadView:
    def __init__(self, thread: Thread, threads: Threads, attached: Attached) -> None:
        self.id = thread.id
        self.thread = thread
        self._threads = threads
        self._settings = attached.settings
        self._reader = attached.store_at(thread.source).threads
        self.checkpointed = self._reader is not None
        """False for a thread that only a recording knows."""

    @cached_property
    def history(self) -> History:
        history = self._threads.timeline(self.thread)
        if history.head not in history:
            raise NotFound(f"Thread {self.id} has just been deleted.")
        return history

    @cached_property
    def head(self) -> ThreadState:
        return self.state(self.history.head)

    @cached_property
    def messages(self) -> list[Message]:
        """Those of the head; if it cannot be read, of the last snapshot that can."""
        return self.history.messages_at(self.history.head)

    def state(self, snapshot: str) -> ThreadState:
        if self._reader:
            return self._reader.state(self.id, snapshot)
        return self._threads.show(self.thread, snapshot)

    def metadata(self) -> dict[str, dict[str, Any]]:
        """Not masked."""
        return self._reader.metadata(self.id) if self._reader else {}

    def sizes(self) -> dict[str, int]:
        return self._reader.sizes(self.id) if self._reader else {}

    @cached_property
    def recorded(self) -> list[SentRequest]:
        return self._threads.recorded(self.id)

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.history, self.recorded)

    @cached_property
    def load(self) -> Load | None:
        """None if the head cannot be read."""
        history, turn = self.history, len(self.history.turns)
        if history.snapshot(history.head).unreadable:
            return None
        return Load(history, self.ties.last(turn) or history.request(turn), self._settings)

    @cached_property
    def usage(self) -> ThreadUsage:
        return self._threads.usage(self.thread)

    def held(self, message: Message) -> str | None:
        """The message's id, if a write to the head can reach it."""
        return message.id if self.checkpointed and any(m.id == message.id for m in self.messages) else None

    def turns_held(self) -> int:
        """How many turns a compaction could choose from."""
        return sum(m.role == "user" and not m.summary for m in self.messages) if self.checkpointed else 0

    def place(self, message: Message) -> dict[str, Any]:
        """Where a finding about this message has its evidence."""
        lives = (life for life in self.history.lives if identity(life.message) == identity(message))
        snapshot = next((life.came.id for life in lives), self.history.head)
        turn = self.history.turn_of(message) or self.history.snapshot(snapshot).turn
        return {"snapshot": snapshot, "message_id": message.id, "turn": turn}

    def turn_from(self, snapshot: str) -> int | None:
        """The turn that starts at this snapshot of the conversation, or next after it."""
        later = set(self.history.lineage[self.history.lineage.index(snapshot) :])
        return next((turn.number for turn in self.history.turns if turn.first in later), None)

    def rest_before(self, snapshot: str) -> str | None:
        """The last snapshot before this one at which no run was under way."""
        earlier = reversed(self.history.ancestry(snapshot)[:-1]) if self.checkpointed else ()
        return next((s.id for s in map(self.state, earlier) if not (s.next or s.unreadable)), None)
