"""Change the messages of a thread's head and of its subgraphs, with the state that depends on them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import Blob
from tierscope_backends.langgraph.checkpoint import DELTA_COUNTERS, ROOT, SENDS, START, read_checkpoint
from tierscope_backends.langgraph.nodes import sent_to
from tierscope_backends.langgraph.writes import documents
from tierscope_backends.langgraph.writes.channels import ChannelEditor
from tierscope_backends.langgraph.writes.copies import RewriteCopies
from tierscope_backends.langgraph.writes.deltas import changes_before, replayed_messages, usual_encoding
from tierscope_backends.langgraph.writes.documents import (
    dump,
    instance,
    is_delta_snapshot,
    is_packed,
    load,
    plain,
)
from tierscope_backends.langgraph.writes.history import with_new_id
from tierscope_backends.langgraph.writes.storage import RecordEdit
from tierscope_backends.langgraph.writes.stored_messages import as_object, rewritten, with_id
from tierscope_backends.langgraph.writes.tree import CheckpointTree
from tierscope_core.backend import ThreadReader
from tierscope_core.bookmarks import path_name, value_at
from tierscope_core.errors import Refused
from tierscope_core.requests import Rewrite
from tierscope_core.threads import ThreadState

# What LangMem and `create_react_agent` prepare for the model, one step before they call it.
_PREPARED_REQUESTS = ("summarized_messages", "llm_input_messages")


def rewrite(tree: CheckpointTree, reader: ThreadReader, request: Rewrite) -> Iterator[RecordEdit]:
    head = tree.head(ROOT)
    running = {ns for ns, _ in tree.called_from(head)}
    top = _Head(tree, reader, ROOT, request, is_running=bool(running))
    # An idle subgraph's new snapshot belongs just before the new head, so that a rollback leaves both behind.
    caller = top.row.parent if top.in_place else head
    for ns in sorted({*request.subgraphs, *running}):
        # Even if its own messages stay, a running subgraph's input or output may hold the top graph's.
        seen = reader.state(tree.thread, tree.head(ns)).messages
        own = request.subgraphs.get(ns) or Rewrite(thread=request.thread, at=request.at, seen=seen)
        inner = _Head(tree, reader, ns, own, is_running=ns in running)
        yield from inner.edits(None if ns in running else caller, top.copies)
    yield from top.edits(None)


class _Head:
    """The newest snapshot of one graph."""

    def __init__(
        self, tree: CheckpointTree, reader: ThreadReader, ns: str, request: Rewrite, *, is_running: bool
    ) -> None:
        self.row = row = tree.row(ns, tree.head(ns))
        self._tree = tree
        self._state = state = reader.state(row.thread, row.id)
        self._request = request
        self.copies = RewriteCopies(request, state)
        if state.unreadable or state.messages != request.seen:
            why = state.unreadable or "its messages have changed since they were shown"
            raise Refused(f"Thread {row.thread} cannot be changed: {why}.")
        self._writes = [*tree.writes({(ns, row.id)}), *row.sent]
        has_tasks = is_running or self._writes or sent_to(read_checkpoint(row))
        self.in_place = bool(has_tasks) and not request.ends_run
        """Whether it is changed in place. A new id would lose an interrupt, and rerun finished tasks."""

    def edits(self, caller: str | None, above: RewriteCopies | None = None) -> Iterator[RecordEdit]:
        row, request, state = self.row, self._request, self._state
        stored, metadata = ChannelEditor(row), documents.load_metadata(row)

        def changed(node: Any, like: Blob) -> Any:
            for copies in filter(None, (self.copies, above)):
                node = copies.changed(node, packed=is_packed(like))
            return node

        if state.messages_channel and (request.texts or request.removed or request.inserted):
            self._store(stored, metadata, state.messages_channel)
        self._keep_in_step(stored)
        if request.ends_run:
            _end_run(stored, state)
        else:
            waiting = {START, SENDS, *(_PREPARED_REQUESTS if state.next else ())} - {state.messages_channel}
            for name in filter(stored.holds, sorted(waiting)):
                stored.change(name, partial(changed, like=stored.encoding(name) or row.blob))
            if sends := stored.checkpoint.get("pending_sends"):
                stored.checkpoint["pending_sends"] = changed(sends, row.blob)
        yield from (RecordEdit(row.thread, part) for part in stored.added)
        if self.in_place:
            yield from self._pending(changed)
            if stored.checkpoint != load(row.blob):
                rewritten_row = row._replace(blob=dump(stored.checkpoint, row.blob))
                yield RecordEdit(row.thread, documents.with_metadata(rewritten_row, metadata))
            return
        metadata.update(source="update", step=metadata.get("step", -1) + 1)
        if "writes" in metadata:
            metadata["writes"] = None
        if caller:
            metadata["parents"] = {**metadata.get("parents", {}), ROOT: caller}
        child = with_new_id(row, stored.checkpoint, metadata, self._tree.new_id(), request.at)
        yield RecordEdit(row.thread, child._replace(parent=row.id))

    def _keep_in_step(self, stored: ChannelEditor) -> None:
        for key in sorted(self.copies.state_keys & self._state.state.keys()):
            if not stored.holds(key):
                raise Refused(
                    f'The state key "{key}" of {self.row.thread} would have to change, but it is a delta '
                    "channel, which the agent's own code rebuilds."
                )
            value = self.copies.in_step(key, stored.value(key))
            shown = {key: plain(value, packed=is_packed(stored.encoding(key) or self.row.blob))}
            for path, text in self._request.state_texts.items():
                # A date, a path or a secret is shown as a text too.
                if path[0] == key and value_at(shown, path) != text:
                    raise Refused(f'"{path_name(path)}" of {self.row.thread} is not stored as a plain text.')
            stored.change(key, partial(self.copies.in_step, key))

    def _pending(self, changed: Callable[[Any, Blob], Any]) -> Iterator[RecordEdit]:
        """What finished tasks have written, which a resumed run will merge into the state."""
        channel = self._state.messages_channel or conversation.USUAL_CHANNEL
        for write in self._writes:
            if write.channel in (channel, SENDS, "__return__", *_PREPARED_REQUESTS):
                update = changed(load(write.blob), write.blob)
            elif write.channel in self.copies.state_keys:
                update = self.copies.in_step(write.channel, load(write.blob))
            else:
                continue
            if update != load(write.blob):
                yield RecordEdit(self.row.thread, write._replace(blob=dump(update, write.blob)))

    def _store(self, stored: ChannelEditor, metadata: dict[str, Any], channel: str) -> None:
        row, messages, is_stored = self.row, self._request.seen, stored.holds(channel)
        value = (
            stored.value(channel)
            if is_stored
            else replayed_messages(changes_before(self._tree, row, channel))
        )
        like = stored.encoding(channel) or usual_encoding(self._tree)
        nodes, packed = documents.unwrapped(value), is_packed(like)
        if not isinstance(nodes, list) or len(nodes) != len(messages):
            raise Refused(f"The channel {channel} of {row.thread} cannot be rebuilt as a list of messages.")
        if not is_stored:
            nodes = [
                node if instance(node) else as_object(with_id(message), node, packed=packed)
                for node, message in zip(nodes, messages, strict=True)
            ]
        changed = rewritten(nodes, self._request, packed=packed)
        is_delta = not is_stored or is_delta_snapshot(value)
        stored.add_version(
            channel, documents.delta_snapshot(changed) if is_delta and packed else changed, like
        )
        if isinstance(counters := metadata.get(DELTA_COUNTERS), dict):
            counters.pop(channel, None)


def _end_run(stored: ChannelEditor, state: ThreadState) -> None:
    """Empty every channel that would start a node. Left to run, a tool node would redo the call before."""
    stored.checkpoint.update(
        {name: [] for name in ("pending_sends", "updated_channels") if name in stored.checkpoint}
    )
    for channel in list(stored.checkpoint["channel_versions"]):
        is_state = channel in (*state.state, state.messages_channel) or channel.startswith("__")
        if stored.holds(channel) and (channel == SENDS or not is_state):
            stored.clear(channel)
