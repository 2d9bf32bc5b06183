"""One thread, as every check sees it. Each property is computed on first use."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tierscope.context.turns import TurnRequests
from tierscope.doctor.request_size import RequestSize
from tierscope.sources.stores import Stores
from tierscope.threads.conversations import Conversation, conversations_of
from tierscope.threads.threads import Threads
from tierscope.writes.fixes import Fix
from tierscope_core.errors import NotFound
from tierscope_core.history import History
from tierscope_core.kit.tool_pairs import dangling_calls, orphaned_results
from tierscope_core.messages import Message, identity
from tierscope_core.recordings import SentRequest
from tierscope_core.requests import Rewrite, Rollback
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadState


class ThreadView:
    def __init__(self, thread: Thread, threads: Threads, stores: Stores, settings: Settings) -> None:
        self.id = thread.id
        self.thread = thread
        self._threads = threads
        self._settings = settings
        store = stores.at(thread.source)
        self._reader = store.threads
        self.writable = store.accepts(Rewrite)
        """Whether a write to the thread can be a fix."""
        self._rolls_back = store.accepts(Rollback)
        self.checkpointed = self._reader is not None
        """False for a thread that only a recording knows."""

    @cached_property
    def history(self) -> History:
        history = self._threads.timeline(self.thread)
        if history.head not in history:
            raise NotFound(f"Thread {self.id} has just been deleted.")
        return history

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The top graph's first, then those of the subgraphs that will be read again."""
        return conversations_of(self.history, self.state)

    @property
    def head(self) -> ThreadState:
        return self.conversations[0].head

    @property
    def messages(self) -> list[Message]:
        """The head's messages or, if it cannot be read, those of the last snapshot that can."""
        return self.conversations[0].messages

    def state(self, snapshot: str) -> ThreadState:
        if self._reader:
            return self._reader.state(self.id, snapshot)
        return self._threads.show(self.thread, snapshot)

    def metadata(self) -> dict[str, dict[str, Any]]:
        """The metadata of each snapshot. Its secrets are not masked."""
        return self._reader.metadata(self.id) if self._reader else {}

    def sizes(self) -> dict[str, int]:
        return self._reader.sizes(self.id) if self._reader else {}

    @cached_property
    def recorded(self) -> list[SentRequest]:
        return self._threads.recorded(self.id)

    @cached_property
    def turn_requests(self) -> TurnRequests:
        return TurnRequests(self.history, self.recorded)

    @cached_property
    def request(self) -> RequestSize | None:
        """The size of what the thread now sends to the model. None if the head cannot be read."""
        history, turn = self.history, len(self.history.turns)
        if history.snapshot(history.head).unreadable:
            return None
        last = self.turn_requests.last(turn) or history.request(turn)
        return RequestSize(self.conversations[0], last, self._settings)

    def compactable_turns(self) -> int:
        return sum(message.starts_turn for message in self._reachable)

    @property
    def _reachable(self) -> list[Message]:
        """The messages whose change would change the next request."""
        return self.conversations[0].sent if self.writable else []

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

    def repair(self) -> Fix | None:
        return Fix("threads.repair", self.id) if self.writable else None

    def removal(self, message: Message) -> Fix | None:
        """Remove the message, if that would change the next request."""
        is_sent = message.id and any(each.id == message.id for each in self._reachable)
        return Fix("threads.remove", self.id, {"message": message.id}) if is_sent else None

    def rollback_before(self, snapshot: str) -> Fix | None:
        """Roll back to the last snapshot before this one at which no run was under way."""
        earlier = reversed(self.history.ancestry(snapshot)[:-1]) if self._rolls_back else ()
        idle = next((s.id for s in map(self.state, earlier) if not (s.next or s.unreadable)), None)
        return Fix("threads.rollback", self.id, {"to": idle}) if idle else None

    def rollback_of_last_run(self) -> Fix | None:
        """Roll back an unfinished run, unless that would bring back a fault that a repair mends."""
        if not (fix := self.rollback_before(self.history.head)):
            return None
        for each in conversations_of(self.history.until(fix.arguments["to"]), self.state):
            unpaired = [*dangling_calls(each.sent, running=each.is_running), *orphaned_results(each.sent)]
            if unpaired or ends_in_empty_reply(each.sent) or each.repeats.positions or each.failed_summaries:
                return None
        return fix


def ends_in_empty_reply(messages: Sequence[Message]) -> bool:
    """True if the last reply is empty. After a later reply, the provider has evidently accepted it."""
    replies = (message for message in reversed(messages) if message.role == "assistant")
    return next((reply.is_empty_reply for reply in replies), False)
