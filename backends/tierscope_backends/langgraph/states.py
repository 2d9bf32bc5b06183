"""Everything that one checkpoint holds, for display."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import structs

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import UnreadableText, plain_or_cause
from tierscope_backends.langgraph.checkpoint import (
    ERROR,
    INTERRUPT,
    START,
    Checkpoint,
    CheckpointRow,
    WriteRow,
    is_state,
    read_checkpoint,
)
from tierscope_backends.langgraph.files import FILES, replay_files, shown_files
from tierscope_backends.langgraph.nodes import NAMED_EDGES_FROM, next_nodes
from tierscope_backends.langgraph.steplog import StepLog, describe
from tierscope_backends.langgraph.tables import CheckpointTables
from tierscope_core.errors import Unreadable
from tierscope_core.messages import Message
from tierscope_core.safety.secrets import mask_values
from tierscope_core.settings import Settings
from tierscope_core.threads import ThreadState, Write
from tierscope_core.util.groups import grouped

_PULLED = "~__pregel_pull, "


class StateBuilder:
    """`log` reads the thread's whole history, so it is called only where one row cannot tell."""

    def __init__(
        self,
        tables: CheckpointTables,
        row: CheckpointRow,
        settings: Settings,
        log: Callable[[], StepLog],
        decoded: Sequence[Message] | None = None,
    ) -> None:
        """`decoded` are the row's messages, if they are at hand already."""
        self._decoded = decoded
        self._tables = tables
        self._row = row
        self._settings = settings
        self._log = log
        self._metadata = row.metadata()
        self._channel: str | None = None
        self._edges: dict[str, set[str]] = {}
        self._notes: list[str] = []

    def build(self) -> ThreadState:
        row = self._row
        snapshot = describe(row, self._metadata, self._settings)
        writes = self._tables.writes(row.thread, row.ns, checkpoints=[row.id, row.parent or row.id])
        own = [write for write in writes if write.checkpoint == row.id]
        state = ThreadState(
            id=row.id,
            thread=row.thread,
            parent=row.parent,
            ns=row.ns,
            step=snapshot.step,
            created_at=snapshot.created_at,
            metadata=mask_values({key: value for key, value in self._metadata.items() if key != "writes"}),
            interrupts=tuple(_interrupts(own)),
            errors=tuple(str(plain_or_cause(write.blob)) for write in own if write.channel == ERROR),
        )
        given: list[Write] = []
        try:
            checkpoint = read_checkpoint(row)
            state = self._with_content(state, checkpoint)
            given = self._input(checkpoint)
        except Unreadable as error:
            state = structs.replace(state, unreadable=str(error))
        return structs.replace(
            state,
            made_by=tuple(given or self._made_by([w for w in writes if w.checkpoint == row.parent])),
            pending_writes=tuple(self._outputs(own, state.next)),
            notes=tuple(self._notes),
        )

    def _with_content(self, state: ThreadState, checkpoint: Checkpoint) -> ThreadState:
        self._channel = conversation.messages_channel(checkpoint, self._settings)
        if checkpoint.format < NAMED_EDGES_FROM:
            self._edges = self._log().namespaces[self._row.ns].edges
        unstored = {
            channel
            for channel in checkpoint.versions
            if channel not in checkpoint.values and self._is_state(channel)
        }
        replayed: set[str] = set()
        if unstored:
            namespace = self._log().namespaces[self._row.ns]
            self._channel = self._channel or namespace.replayed_channel
            replayed = unstored & namespace.delta_channels
        messages = self._messages(checkpoint)
        values = {
            channel: plain_or_cause(value)
            for channel, value in checkpoint.values.items()
            if self._is_state(channel) and not (channel == self._channel and value.items() is not None)
        }
        values.update({channel: self._unstored(channel) for channel in sorted(replayed - {self._channel})})
        if FILES in values:
            values[FILES] = shown_files(values[FILES])
        return structs.replace(
            state,
            created_at=checkpoint.created_at or state.created_at,
            next=tuple(next_nodes(checkpoint, self._edges) or _waiting_nodes(state.interrupts, self._row.ns)),
            messages=tuple(messages),
            messages_channel=self._channel,
            state=values,
            sizes={
                **{channel: self._log().written(self._row, channel) for channel in replayed},
                **{key: value.size() for key, value in checkpoint.values.items() if self._is_state(key)},
            },
        )

    def _is_state(self, channel: str) -> bool:
        return is_state(channel, self._edges)

    def _messages(self, checkpoint: Checkpoint) -> list[Message]:
        if self._channel is None:
            return []
        if value := checkpoint.values.get(self._channel):
            return list(self._decoded or conversation.read_items(value, value.items() or ()))
        log = self._log()
        if (snapshot := log.snapshot(self._row.id)) and snapshot.unreadable:
            raise Unreadable(snapshot.unreadable)
        self._notes.append(f"{self._channel} is a delta channel: its messages are replayed from the writes.")
        return log.messages_at(self._row.id)

    def _unstored(self, channel: str) -> dict[str, Any]:
        """The reducer is the agent's code, so a delta channel is shown as its changes, unless it is known."""
        row, log = self._row, self._log()
        ancestors = log.ancestry(row.parent)
        stored = log.namespaces[row.ns].stored_at[channel]
        start = max((at for at, key in enumerate(ancestors) if key in stored), default=None)
        seed = None
        if start is not None and (seed_row := self._tables.row(row.thread, ancestors[start], row.ns)):
            seed = plain_or_cause(read_checkpoint(seed_row).values[channel])
        writes = grouped(self._tables.writes(row.thread, row.ns, channel=channel), lambda w: w.checkpoint)
        updates = [plain_or_cause(write.blob) for key in ancestors[start:] for write in writes.get(key, ())]
        files = replay_files(seed, map(conversation.split_overwrite, updates)) if channel == FILES else None
        if files is not None:
            self._notes.append(f"{channel} is a delta channel: its files are replayed from the writes.")
            return files
        self._notes.append(
            f"{channel} is a delta channel: shown as its last stored value and the writes since."
        )
        return {"seed": seed, "writes": updates}

    def _input(self, checkpoint: Checkpoint) -> list[Write]:
        if self._metadata.get("source") != "input" or START not in checkpoint.values:
            return []
        return self._update("__input__", plain_or_cause(checkpoint.values[START]))

    def _made_by(self, parent_writes: Sequence[WriteRow]) -> list[Write]:
        trigger, outputs = self._metadata.get("source"), self._metadata.get("writes")
        if isinstance(outputs, dict) and trigger != "input":
            return [write for node, update in outputs.items() for write in self._update(node, update)]
        if trigger not in ("loop", "update"):
            return []
        # A parent with several children holds the writes of all. Only a node's have a task path.
        if any(write.task_path for write in parent_writes):
            parent_writes = [write for write in parent_writes if bool(write.task_path) == (trigger == "loop")]
        if trigger == "update" or all(write.task_path.startswith(_PULLED) for write in parent_writes):
            return self._outputs(parent_writes, ())
        snapshot = self._log().snapshot(self._row.id)
        return self._outputs(parent_writes, snapshot.nodes if snapshot else ())

    def _outputs(self, writes: Sequence[WriteRow], candidates: Sequence[str]) -> list[Write]:
        only = candidates[0] if len(set(candidates)) == 1 else None
        return [
            self._write(
                write.task_path.removeprefix(_PULLED) if write.task_path.startswith(_PULLED) else only,
                write.channel,
                plain_or_cause(write.blob),
            )
            for write in writes
            if self._is_state(write.channel)
        ]

    def _update(self, node: str, update: Any) -> list[Write]:
        if isinstance(update, dict):
            return [self._write(node, channel, value) for channel, value in update.items()]
        return [] if update is None else [self._write(node, "__root__", update)]

    def _write(self, node: str | None, channel: str, value: Any) -> Write:
        is_talk = channel == (self._channel or self._settings.messages_channel or conversation.USUAL_CHANNEL)
        messages = (
            conversation.messages_in(value) if is_talk and not isinstance(value, UnreadableText) else ()
        )
        return Write(node=node, channel=channel, value=value, messages=tuple(messages))


def _interrupts(writes: Sequence[WriteRow]) -> list[Any]:
    found: list[Any] = []
    for write in writes:
        if write.channel == INTERRUPT:
            value = plain_or_cause(write.blob)
            found += value if isinstance(value, list) else [value]
    return found


def _waiting_nodes(interrupts: Sequence[Any], ns: str) -> list[str]:
    """In old formats, an edge that was never followed shows only in the interrupt of the node it leads to."""
    paths = [interrupt.get("ns") for interrupt in interrupts if isinstance(interrupt, dict)]
    depth = len(ns.split("|")) if ns else 0
    return [str(path[depth]).partition(":")[0] for path in paths if isinstance(path, list) and path[depth:]]
