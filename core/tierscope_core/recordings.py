"""Tier 1 as a store holds it: requests that were really sent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from tierscope_core.messages import Message
from tierscope_core.threads import Thread


class Block(Struct, frozen=True):
    """A named text that was sent beside the messages."""

    name: str
    text: str


class SentRequest(Struct, frozen=True, kw_only=True):
    id: str
    thread: str
    source: str
    at: datetime | None
    owner: str | None = None
    snapshot: str | None = None
    """The top graph's snapshot that the step started from. It may never have been saved."""
    node: str | None = None
    model: str | None = None
    window: int | None = None
    """The agent's own limit in tokens, if the store has one."""
    messages: tuple[Message, ...] = ()
    """There may be no user message among them."""
    tools: tuple[Block, ...] = ()
    memory: tuple[Block, ...] = ()
    """Memory blocks that follow the system prompt, and are not already part of it."""
    reply: Message | None = None
    error: str | None = None
    """Why the call failed."""
    delegated: bool = False
    """True if a tool made it, such as a subagent. Its messages are not the conversation's."""
    standing: bool = False
    """True if this was never sent, but is the context that the store would send next, as in Letta."""
    notes: tuple[str, ...] = ()
    """What was assumed or pieced together in reading it."""


class RecordedThread(Struct, frozen=True):
    thread: Thread
    """Its `snapshots` counts requests, and its `head` is the last one's id."""
    checkpointed: bool
    """Whether a checkpointer kept its state elsewhere."""
    aliases: tuple[str, ...] = ()
    """Other ids that a store of threads may have for it. `requests` takes them too."""


class ContextReader(ABC):
    @abstractmethod
    def threads(self) -> Sequence[RecordedThread]:
        """Return the threads that have requests, the most recently updated first."""

    @abstractmethod
    def requests(self, thread: str) -> Sequence[SentRequest]:
        """Return a thread's requests, oldest first. A message that they repeat should be one object."""

    def generation(self) -> str:
        """Return a text that changes with any request, and is the same in any process; empty if unknown."""
        return ""

    def threads_sending(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        """Yield at least the threads in which a text that is wanted was sent."""
        return (recorded.thread.id for recorded in self.threads())
