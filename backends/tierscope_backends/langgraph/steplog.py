"""One thread's history, decoded once and then kept up as the thread grows.

Each checkpoint repeats the whole conversation. Its messages are compared with its parent's while still
encoded, and only those after the common start are decoded.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Raw, structs

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import UnreadableText, plain_or_cause
from tierscope_backends.langgraph.checkpoint import (
    DELTA_COUNTERS,
    ERROR,
    INTERRUPT,
    ROOT,
    Checkpoint,
    CheckpointRow,
    WriteRow,
    is_state,
    read_checkpoint,
    time_of_id,
)
from tierscope_backends.langgraph.nodes import learn_edges, nodes_run
from tierscope_backends.langgraph.tables import CheckpointTables, RowKey
from tierscope_backends.langgraph.values import Value, common_start
from tierscope_core.errors import Unreadable
from tierscope_core.history import ancestry, messages_at
from tierscope_core.messages import Message
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings
from tierscope_core.threads import Snapshot, Step
from tierscope_core.util.groups import grouped

_MODEL_KEYS = ("model", "model_name", "model_id", "ls_model_name", "llm_model", "llm")
_RECENT_KEPT = 4
_LARGEST_COMPARED = 16_000
_OF_THE_STEP = frozenset({"step", "source", "parents", "writes", DELTA_COUNTERS})


class _LastRead(NamedTuple):
    """The row last read in a namespace, which is nearly always the next one's parent."""

    id: str | None
    checkpoint: Checkpoint | None = None
    stored: Value | None = None
    """The messages as stored. None where they were replayed."""
    messages: list[Message] = []  # noqa: RUF012  (it is never changed)
    channel: str | None = None
    """The one that holds the messages."""


class GraphInfo:
    """What is learned about one graph or subgraph by reading its whole history."""

    def __init__(self) -> None:
        self.edges: dict[str, set[str]] = {}
        self.delta_channels: set[str] = set()
        self.stored_at: dict[str, set[str]] = defaultdict(set)
        """For each channel, the checkpoints that hold its value."""
        self.replayed_channel: str | None = None


class StepLog:
    def __init__(self, tables: CheckpointTables, thread: str, settings: Settings) -> None:
        self._tables = tables
        self._thread = thread
        self._settings = settings
        self._forget()

    def _forget(self) -> None:
        self.steps: list[Step] = []
        self.namespaces: dict[str, GraphInfo] = defaultdict(GraphInfo)
        self.metadata: dict[str, dict[str, Any]] = {}
        """The metadata that came from the runs' configs, by the checkpoint at which it changed."""
        self._last_metadata: dict[str, Any] = {}
        self.keys: list[RowKey] = []
        self.stored_bytes = 0
        self._stops: set[tuple[str, str]] = set()
        self._stamps: frozenset[Hashable] | None = None
        self._is_settled = False
        self._write_sizes: dict[str, dict[str, int]] | None = None
        self._by_id: dict[str, Step] = {}
        self._recent: dict[str | None, list[Message]] = {}
        self._last_read: dict[str, _LastRead] = {}
        self._decoded: dict[bytes, Message] = {}
        self._message_ids: set[str | None] = set()
        self._row_hashes: dict[tuple[str, str], int] = {}
        self._write_hashes: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        """For each namespace and replayed channel, by checkpoint."""

    def refresh(self, progress: Progress) -> None:
        """Read what is new. `steps` stays the same list if nothing is."""
        earlier = self._tables.stamps(self._thread)
        if self._is_settled and earlier == self._stamps:
            return
        self._write_sizes = None
        keys, stamps = self._tables.keys(self._thread), self._tables.stamps(self._thread)
        if keys[: len(self.keys)] != self.keys or not self._is_unchanged(stamps):
            self._forget()
        # A row that came between the two looks may be missing from the keys.
        self._stamps, self._is_settled = stamps, stamps is not None and stamps == earlier
        fresh, stops = keys[len(self.keys) :], self._tables.stops(self._thread)
        if not fresh and stops == self._stops:
            return
        self._writes: dict[tuple[str, str], dict[str, list[WriteRow]]] = {}
        with closing(self._tables.stream_rows(self._thread, fresh)) as rows:
            for done, row in enumerate(rows):
                progress("Reading snapshots", done, len(fresh))
                self._by_id[row.id] = self._read(row)
                self._row_hashes[row.ns, row.id] = row.digest()
        self.keys, self._stops, self._writes, self._recent = keys, stops, {}, {}
        self.stored_bytes += sum(key.size for key in fresh)
        stopped = {checkpoint for checkpoint, _ in stops}
        self.steps = [self._with_stops(step) if key in stopped else step for key, step in self._by_id.items()]

    def ancestry(self, checkpoint: str | None) -> list[str]:
        """From the root to this checkpoint."""
        return ancestry(self._by_id, checkpoint)

    def messages_at(self, checkpoint: str | None) -> list[Message]:
        """The last few answers are kept, since stepping through a timeline asks for them again."""
        if checkpoint not in self._by_id:
            return []
        messages = self._recent.pop(checkpoint, None) or messages_at(self._by_id, checkpoint)
        self._recent[checkpoint] = messages
        if len(self._recent) > _RECENT_KEPT:
            del self._recent[next(iter(self._recent))]
        return messages.copy()

    def messages_of(self, row: CheckpointRow) -> Sequence[Message] | None:
        """The row's messages, if this very row has been decoded before."""
        is_same = self._row_hashes.get((row.ns, row.id)) == row.digest()
        return self.messages_at(row.id) if is_same and not self._by_id[row.id].snapshot.unreadable else None

    def digests(self) -> list[int]:
        """Of the rows, oldest first."""
        return [*self._row_hashes.values()]

    def written(self, row: CheckpointRow, channel: str) -> int:
        """The bytes that have been written to a channel before this checkpoint."""
        sizes = self.write_sizes()
        return sum(sizes.get(key, {}).get(channel, 0) for key in self.ancestry(row.parent))

    def write_sizes(self) -> dict[str, dict[str, int]]:
        """By checkpoint and channel."""
        if self._write_sizes is None:
            self._write_sizes = self._tables.write_sizes(self._thread)
        return self._write_sizes

    def snapshot(self, checkpoint: str) -> Snapshot | None:
        return step.snapshot if (step := self._by_id.get(checkpoint)) else None

    def _is_unchanged(self, stamps: frozenset[Hashable] | None) -> bool:
        """Any row can be changed in place and keep its size, so without stamps it is read again."""
        untouched = stamps and self._stamps and stamps >= self._stamps
        with closing(self._tables.stream_rows(self._thread, () if untouched else self.keys)) as rows:
            if any(self._row_hashes.get((row.ns, row.id)) != row.digest() for row in rows):
                return False
        for (ns, channel), hashes in self._write_hashes.items():
            writes = self._channel_writes(ns, channel)
            if any(hash(tuple(writes.get(key, ()))) != known for key, known in hashes.items()):
                return False
        return True

    def _read(self, row: CheckpointRow) -> Step:
        metadata, parent = row.metadata(), self._read_parent(row)
        given = {key: value for key, value in metadata.items() if key not in _OF_THE_STEP}
        if given != self._last_metadata:
            self.metadata[row.id] = self._last_metadata = given
        try:
            checkpoint = read_checkpoint(row)
            self._learn(row, checkpoint, metadata)
            last, kept = self._follow(row, checkpoint, parent)
        except Unreadable as error:
            self._remember(row.ns, _LastRead(row.id, None, parent.stored, parent.messages))
            snapshot = describe(row, metadata, self._settings)
            return Step(structs.replace(snapshot, unreadable=str(error)), len(parent.messages))
        self._remember(row.ns, last)
        snapshot = describe(row, metadata, self._settings, checkpoint.created_at)
        if not snapshot.nodes and parent.checkpoint and snapshot.trigger == "loop":
            snapshot = structs.replace(snapshot, nodes=tuple(nodes_run(parent.checkpoint, checkpoint)))
        summaries = conversation.summaries(checkpoint, self._settings)
        hidden, covering = conversation.deep_agents_cut(checkpoint)
        known = {*summaries, last.channel}
        return Step(
            snapshot,
            kept,
            tuple(last.messages[kept:]),
            summaries | covering,
            hidden,
            conversation.written_keys(parent.checkpoint, checkpoint, known),
            parent.checkpoint is not None
            and self._same_state(row.ns, parent.checkpoint, checkpoint, last.channel),
        )

    def _same_state(self, ns: str, parent: Checkpoint, child: Checkpoint, messages: str | None) -> bool:
        """A node may set a key to the value that it had, which gives it a new version all the same."""
        graph = self.namespaces[ns]
        return not any(
            channel in graph.delta_channels or _differ(parent.values.get(channel), child.values.get(channel))
            for channel, version in child.versions.items()
            if version != parent.versions.get(channel)
            and channel != messages
            and is_state(channel, graph.edges)
        )

    def _read_parent(self, row: CheckpointRow) -> _LastRead:
        last = self._last_read.get(row.ns)
        if last and last.id == row.parent:
            return last
        if row.parent not in self._by_id:
            return _LastRead(None)
        parent = self._tables.row(self._thread, row.parent, row.ns)
        try:
            checkpoint = read_checkpoint(parent) if parent else None
        except Unreadable:
            checkpoint = None
        return _LastRead(row.parent, checkpoint, None, self.messages_at(row.parent))

    def _remember(self, ns: str, last: _LastRead) -> None:
        self._last_read.pop(ns, None)
        self._last_read[ns] = last
        # Keep only a few: each call of a subgraph has a namespace of its own, and each holds a blob.
        if len(self._last_read) > 16:
            del self._last_read[next(iter(self._last_read))]

    def _learn(self, row: CheckpointRow, checkpoint: Checkpoint, metadata: dict[str, Any]) -> None:
        namespace = self.namespaces[row.ns]
        learn_edges(checkpoint, namespace.edges)
        if isinstance(counters := metadata.get(DELTA_COUNTERS), dict):
            namespace.delta_channels.update(counters)
        for channel, value in checkpoint.values.items():
            namespace.stored_at[channel].add(row.id)
            if value.is_delta_snapshot():
                namespace.delta_channels.add(channel)

    def _follow(self, row: CheckpointRow, checkpoint: Checkpoint, parent: _LastRead) -> tuple[_LastRead, int]:
        """Return the row's messages, and how many at the start are its parent's."""
        channel = conversation.messages_channel(checkpoint, self._settings) or self._delta_messages(row)
        if channel is None:
            return _LastRead(row.id, checkpoint), 0
        if channel not in checkpoint.values:
            self.namespaces[row.ns].replayed_channel = channel
            if row.parent in self._by_id and parent.checkpoint is None:
                raise Unreadable("it stores only a change to its parent, which cannot be read")
            messages = conversation.replay(
                parent.messages, self._parent_writes(row, channel), self._message_ids
            )
            return _LastRead(row.id, checkpoint, None, messages, channel), common_start(
                parent.messages, messages
            )
        value = checkpoint.values[channel]
        kept, items = value.items_after(parent.stored)
        fresh = self._messages(value, items)
        self._message_ids.update(message.id for message in fresh)
        messages = parent.messages[:kept]
        messages += fresh
        if not kept:
            kept = common_start(parent.messages, messages)
            messages[:kept] = parent.messages[:kept]
        return _LastRead(row.id, checkpoint, value, messages, channel), kept

    def _messages(self, value: Value, items: Sequence[Any]) -> list[Message]:
        """A sliding window moves every message at each turn, so decoded ones are remembered."""
        if not items or not isinstance(items[0], Raw):
            return conversation.read_items(value, items)
        messages = []
        for data in map(bytes, items):
            message = self._decoded.get(data) or conversation.read_items(value, [data])[0]
            if message.id:
                self._decoded[data] = message
            messages.append(message)
        return messages

    def _delta_messages(self, row: CheckpointRow) -> str | None:
        """Find a delta channel of messages that has an unusual name. Only its writes show what it holds."""
        namespace = self.namespaces[row.ns]
        if namespace.replayed_channel:
            return namespace.replayed_channel
        for channel in sorted(namespace.delta_channels):
            for write in self._parent_writes(row, channel):
                update = plain_or_cause(write.blob)
                if any(
                    map(conversation.looks_like_message, update if isinstance(update, list) else [update])
                ):
                    return channel
        return None

    def _parent_writes(self, row: CheckpointRow, channel: str) -> list[WriteRow]:
        if row.parent is None:
            return []
        if (row.ns, channel) not in self._writes:
            self._writes[row.ns, channel] = self._channel_writes(row.ns, channel)
        writes = self._writes[row.ns, channel].get(row.parent, [])
        self._write_hashes[row.ns, channel][row.parent] = hash(tuple(writes))
        return writes

    def _channel_writes(self, ns: str, channel: str) -> dict[str, list[WriteRow]]:
        return grouped(self._tables.writes(self._thread, ns, channel=channel), lambda write: write.checkpoint)

    def _with_stops(self, step: Step) -> Step:
        key = step.snapshot.id
        marks = {"interrupted": (key, INTERRUPT) in self._stops, "failed": (key, ERROR) in self._stops}
        return structs.replace(step, snapshot=structs.replace(step.snapshot, **marks))


def _differ(old: Value | None, new: Value | None) -> bool:
    if old is None or new is None:
        return old is not new
    if old.size() != new.size() or new.size() > _LARGEST_COMPARED:
        return True
    value = plain_or_cause(new)
    return isinstance(value, UnreadableText) or value != plain_or_cause(old)


def describe(
    row: CheckpointRow, metadata: dict[str, Any], settings: Settings, created_at: datetime | None = None
) -> Snapshot:
    """What the row says without its blob. `created_at` is the time in the blob."""
    step, trigger, parents, outputs = map(metadata.get, ("step", "source", "parents", "writes"))
    return Snapshot(
        id=row.id,
        parent=row.parent,
        ns=row.ns,
        step=step if isinstance(step, int) else None,
        created_at=created_at or time_of_id(row.id),
        trigger=trigger if isinstance(trigger, str) else None,
        called_from=str(parents[ROOT]) if row.ns and isinstance(parents, dict) and ROOT in parents else None,
        nodes=tuple(outputs) if isinstance(outputs, dict) and trigger != "input" else (),
        owner=owner_in(metadata, settings.owner.metadata_key),
        model=next((name for name in map(metadata.get, _MODEL_KEYS) if isinstance(name, str) and name), None),
    )
