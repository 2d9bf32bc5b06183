"""Tier 2: threads and their snapshots."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar

from msgspec import Struct, field, structs

from tierscope_core.facts import Fact, OwnerOrigin
from tierscope_core.messages import Message
from tierscope_core.safety.secrets import LONGEST_SECRET, mask

_PREVIEW = 100


class Thread(Struct, frozen=True, kw_only=True):
    id: str
    source: str
    """The location of the store that holds it."""
    owner: str | None
    owner_origin: OwnerOrigin | None = None
    owner_reason: str | None = None
    """What an inferred owner rests on."""
    snapshots: int
    """How many snapshots the top graph has, on all branches."""
    created_at: datetime | None
    updated_at: datetime | None
    head: str
    preview: str | None = None
    """The start of the first user message. Make it with `preview_of`."""

    def __post_init__(self) -> None:
        if self.owner and not self.owner_origin:
            structs.force_setattr(self, "owner_origin", "recorded")


def preview_of(messages: Iterable[Message]) -> str | None:
    """The start of the first user message. A secret is not cut, since half of one would not be masked."""
    text = next((text for m in messages if m.starts_turn and (text := m.text.strip())), None)
    if text is None or len(text) <= _PREVIEW:
        return text
    masked, start = mask(text[: _PREVIEW + LONGEST_SECRET]), text[: _PREVIEW - 1]
    while not masked.startswith(mask(start)):
        start = start[:-1]
    return start + "…"


def newest_first(thread: Thread) -> float:
    return -thread.updated_at.timestamp() if thread.updated_at else float("inf")


class ThreadQuery(Struct, frozen=True, kw_only=True):
    owner: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, keeps the threads whose life overlaps that span."""
    text: str | None = None
    """Part of the id or the owner, in any letter case."""

    def spans(self, start: datetime | None, end: datetime | None) -> bool:
        """Whether something that lasted from `start` to `end` overlaps the span asked for."""
        if self.since and (end is None or end < self.since):
            return False
        return not (self.until and (start is None or start > self.until))

    def matches(self, thread: Thread) -> bool:
        if self.owner is not None and thread.owner != self.owner:
            return False
        if self.text and self.text.casefold() not in f"{thread.id}\n{thread.owner or ''}".casefold():
            return False
        return self.spans(thread.created_at, thread.updated_at)


class Snapshot(Struct, frozen=True, kw_only=True):
    """One row of a thread's history."""

    id: str
    parent: str | None
    ns: str = ""
    """The subgraph that it belongs to; empty for the top graph."""
    step: int | None = None
    created_at: datetime | None = None
    trigger: str | None = None
    """What made it: `input`, `loop`, `update` or `fork`."""
    called_from: str | None = None
    """In a subgraph, the top graph's snapshot that it ran under."""
    nodes: tuple[str, ...] = ()
    """The nodes whose output made it."""
    owner: str | None = None
    """The owner that its own metadata names."""
    model: str | None = None
    """The model that its own metadata names."""
    interrupted: bool = False
    failed: bool = False
    unreadable: str | None = None
    """Why its content cannot be shown."""

    # A backend does not set the fields below: `History` computes them.
    turn: int | None = None
    abandoned: bool = False
    """On a branch that the thread left."""
    compacted: bool = False
    """Messages were removed here."""


def keeps_history(ns: str) -> bool:
    """Whether a subgraph keeps one history across calls. Otherwise its namespace names the call."""
    return ":" not in ns


class Step(Struct, frozen=True):
    """A snapshot and its messages, which are the first `kept` of its parent's, followed by `tail`."""

    snapshot: Snapshot
    kept: int = 0
    tail: tuple[Message, ...] = ()
    summaries: dict[str, str] = field(default_factory=dict)
    """State keys that hold a summary of the conversation."""
    hidden: int = 0
    """How many messages at the start stay in the state, though the model gets a summary in their place."""
    wrote: dict[str, Any] = field(default_factory=dict)
    """The other state keys that this step set, as plain data. Retrieved facts are often kept in one."""
    same_state: bool = False
    """Every key but the messages is known to be as it was in the parent."""
    saved: tuple[Fact, ...] = ()
    """The facts that this step wrote, where the store records that. One with no text was deleted."""
    lost: int = 0
    """In a first step, how many messages came before it that the store has overwritten."""


class Write(Struct, frozen=True, kw_only=True):
    """One output of one node."""

    node: str | None
    channel: str
    value: Any
    messages: tuple[Message, ...] = ()
    """The messages in `value`, if it goes to the messages channel."""


class ThreadState(Struct, frozen=True, kw_only=True):
    """Everything that one snapshot holds, as plain data."""

    id: str
    """The snapshot's id."""
    thread: str
    parent: str | None = None
    ns: str = ""
    step: int | None = None
    created_at: datetime | None = None
    next: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()
    messages_channel: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    """Every key but the messages."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """With secrets masked."""
    made_by: tuple[Write, ...] = ()
    """The writes that led from the parent to here."""
    pending_writes: tuple[Write, ...] = ()
    """Output of nodes that started from here. It is not folded into `messages` or `state`."""
    interrupts: tuple[Any, ...] = ()
    errors: tuple[str, ...] = ()
    unreadable: str | None = None
    notes: tuple[str, ...] = ()
    """Remarks on how the values were obtained, such as that they were rebuilt from ancestors."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The bytes that each key takes in the store, the messages too. Empty if the store cannot tell."""

    not_in_json: ClassVar[tuple[str, ...]] = ("sizes",)


class ThreadDiff(Struct, frozen=True, kw_only=True):
    thread: str
    a: str | None
    b: str
    added: tuple[Message, ...]
    removed: tuple[Message, ...]
    changed: tuple[Message, ...]
    changed_from: tuple[Message, ...]
    """What each message of `changed` was before."""
    state: dict[str, dict[str, Any]]
    """For each key that differs, its `before` and `after`. A side that lacks the key is left out."""


class SearchHit(Struct, frozen=True, kw_only=True):
    thread: str
    snapshot: str
    """The first snapshot that has the message."""
    message: str | None
    text: str
    role: str
    source: str
    owner: str | None
    created_at: datetime | None
    turn: int | None
    status: str
    """`present` at the head, `removed`, `edited`, `abandoned` on a side branch, or only in a `subgraph`."""
    removed_in: str | None
    """The first snapshot that lacks it again."""
