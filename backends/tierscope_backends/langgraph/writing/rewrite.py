"""Change the head's messages, and every copy of them that a resumed run would merge back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import Blob
from tierscope_backends.langgraph.checkpoint import DELTA_COUNTERS, ROOT, SENDS, START, Row, read_checkpoint
from tierscope_backends.langgraph.scheduling import sent_to
from tierscope_backends.langgraph.writing import documents
from tierscope_backends.langgraph.writing.channels import Channels
from tierscope_backends.langgraph.writing.documents import dump, instance, is_packed, load, plain
from tierscope_backends.langgraph.writing.history import reissued
from tierscope_backends.langgraph.writing.outline import Outline, is_stateful
from tierscope_backends.langgraph.writing.storage import Edit
from tierscope_backends.langgraph.writing.stored_messages import as_object, new_message, with_text
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import Refused
from tierscope_core.messages import Message, identity
from tierscope_core.requests import Rewrite

_STALE_SEND = (
    "A task that is waiting to run has its own copy of its input, such as a tool call, and still runs."
)
_OVERWRITE = "A finished task is waiting to replace all the messages, which will drop the added ones."
_NO_IDS = (
    "A finished task's messages are waiting to be merged. They have no ids, so they may undo this change."
)


class Rewriter:
    def __init__(self, outline: Outline, reader: ThreadReader, request: Rewrite, warnings: list[str]) -> None:
        self._outline = outline
        self._reader = reader
        self._request = request
        self._warnings = warnings
        seen = request.seen
        self._texts = {seen[at].id: text for at, text in request.texts.items() if seen[at].id}
        self._removed = {seen[at].id for at in request.removed if seen[at].id}

    def edits(self) -> Iterator[Edit]:
        outline = self._outline
        head = outline.head(ROOT)
        running = {ns for ns, _ in outline.called_from(head)}
        yield from self._rewritten(outline.row(ROOT, head), in_place=bool(running))
        for ns in outline.subgraphs:
            if ns in running or is_stateful(ns):
                yield from self._rewritten(outline.row(ns, outline.head(ns)), in_place=True)

    def _rewritten(self, row: Row, *, in_place: bool) -> Iterator[Edit]:
        sends = sent_to(read_checkpoint(row))
        state = self._reader.state(row.thread, row.id)
        if state.unreadable or (row.ns == ROOT and state.messages != self._request.seen):
            why = state.unreadable or "its messages have changed since they were shown"
            raise Refused(f"Thread {row.thread} cannot be changed: {why}.")
        stored, metadata = Channels(row), documents.load_metadata(row)
        for name in filter(stored.holds, (START, SENDS)):
            stored.change(name, self._by_id)
        if "pending_sends" in stored.checkpoint:
            stored.checkpoint["pending_sends"] = self._by_id(stored.checkpoint["pending_sends"])
        if sends:
            self._warnings.append(_STALE_SEND)
        if channel := state.messages_channel:
            self._store(row, stored, metadata, channel, state.messages)
        writes = list(self._outline.writes({(row.ns, row.id)}))
        yield from (Edit(row.thread, part) for part in stored.added)
        checkpoint = stored.checkpoint
        for write in (*writes, *row.sent):
            if write.channel in (channel, SENDS, "__return__"):
                update = load(write.blob)
                self._warn_of(plain(update, packed=is_packed(write.blob)))
                if (changed := self._by_id(update)) != update:
                    yield Edit(row.thread, write._replace(blob=dump(changed, write.blob)))
        if in_place or writes or sends:
            # Under a new id the writes would be orphaned: an interrupt would vanish, and tasks run again.
            if checkpoint != load(row.blob):
                changed_row = row._replace(blob=dump(checkpoint, row.blob))
                yield Edit(row.thread, documents.with_metadata(changed_row, metadata))
            return
        metadata.update(source="update", step=metadata.get("step", -1) + 1)
        if "writes" in metadata:
            metadata["writes"] = None
        child = reissued(row, checkpoint, metadata, self._outline.new_id(), self._request.at)
        yield Edit(row.thread, child._replace(parent=row.id))

    def _store(
        self, row: Row, stored: Channels, metadata: dict[str, Any], channel: str, messages: Sequence[Message]
    ) -> None:
        is_stored = stored.holds(channel)
        value = stored.value(channel) if is_stored else self._replayed(row, channel)
        like = stored.encoding(channel) or self._usual_encoding()
        nodes, packed = documents.unwrapped(value), is_packed(like)
        if not isinstance(nodes, list) or len(nodes) != len(messages):
            if row.ns != ROOT and not messages:
                return
            raise Refused(f"The channel {channel} of {row.thread} cannot be rebuilt as a list of messages.")
        if not is_stored:
            nodes = [
                node if instance(node) else as_object(message, node, packed=packed)
                for node, message in zip(nodes, messages, strict=True)
            ]
        places = range(len(nodes)) if row.ns == ROOT else self._places(messages)
        changed = self._changed(nodes, dict(enumerate(places)), packed=packed)
        if changed == nodes:
            return
        is_delta = not is_stored or documents.is_delta_snapshot(value)
        stored.add_version(
            channel, documents.delta_snapshot(changed) if is_delta and packed else changed, like
        )
        if isinstance(counters := metadata.get(DELTA_COUNTERS), dict):
            counters.pop(channel, None)

    def _usual_encoding(self) -> Blob:
        """For a channel that has no row to go by. Above all, an encrypted thread must stay encrypted."""
        writes = self._outline.tables.thread_writes(self._outline.thread)
        return next((write.blob for write in writes if is_packed(write.blob)), Blob("msgpack", b""))

    def _places(self, copy: Sequence[Message]) -> list[int | None]:
        """Where each message of the top graph stands in a subgraph's copy."""
        places = {identity(message): at for at, message in enumerate(copy)}
        return [places.get(identity(message)) for message in self._request.seen]

    def _changed(self, nodes: list[Any], places: Mapping[int, int | None], *, packed: bool) -> list[Any]:
        request = self._request
        slots = [[node] for node in nodes]
        for at, text in request.texts.items():
            if (place := places.get(at)) is not None:
                slots[place] = [with_text(nodes[place], text)]
        for at in request.removed:
            if (place := places.get(at)) is not None:
                slots[place] = []
        opening: list[Any] = []
        for at, message in request.inserted:
            if (place := places.get(max(at - 1, 0))) is not None:
                (slots[place] if at else opening).append(new_message(message, nodes, packed=packed))
        return [*opening, *(node for slot in slots for node in slot)]

    def _replayed(self, row: Row, channel: str) -> list[Any]:
        """A delta channel's messages as they are encoded, so that no field of one is lost."""
        since, held = [], []
        for key in self._outline.lineage(row.ns, row.id)[1:]:
            since.append(key)
            ancestor = self._outline.row(row.ns, key)
            if channel in read_checkpoint(ancestor).values:
                seed = documents.unwrapped(Channels(ancestor).value(channel))
                held = [(_id_of(node), node) for node in seed]
                break
        for key in reversed(since):
            for write in self._outline.tables.writes(row.thread, row.ns, checkpoints=[key], channel=channel):
                held = _merged(held, load(write.blob), packed=is_packed(write.blob))
        return [node for _, node in held]

    def _by_id(self, node: Any) -> Any:
        """The same change, wherever a pending input or write holds one of the messages."""
        if (key := _id_of(node)) in self._removed:
            return []
        if key in self._texts and "content" in _fields(node):
            return with_text(node, self._texts[key])
        if found := instance(node):
            content = self._by_id(found.content)
            return node if content == found.content else found.holding(content)
        if isinstance(node, list):
            return [self._by_id(item) for item in node if _id_of(item) not in self._removed]
        return {name: self._by_id(item) for name, item in node.items()} if isinstance(node, dict) else node

    def _warn_of(self, update: Any) -> None:
        overwrites, content = conversation.split_overwrite(update)
        items = conversation.flattened(content)
        clears = any(isinstance(item, dict) and item.get("id") == conversation.REMOVE_ALL for item in items)
        if (overwrites or clears) and self._request.inserted:
            self._warnings.append(_OVERWRITE)
        touched = [self._request.seen[at] for at in (*self._request.texts, *self._request.removed)]
        waiting = set(map(identity, conversation.messages_in(update)))
        if any(not message.id and identity(message) in waiting for message in touched):
            self._warnings.append(_NO_IDS)


def _merged(held: list[tuple[Any, Any]], update: Any, *, packed: bool) -> list[tuple[Any, Any]]:
    if conversation.split_overwrite(plain(update, packed=packed))[0]:
        fields = _fields(update)
        held, update = [], fields.get("value", fields.get("__overwrite__"))
    several = isinstance(update, list) and not conversation.looks_like_message(plain(update, packed=packed))
    for node in update if several else [] if update is None else [update]:
        key = _id_of(node)
        if _fields(node).get("type") == "remove":
            held = [] if key == conversation.REMOVE_ALL else [pair for pair in held if pair[0] != key]
        else:
            at = next((at for at, pair in enumerate(held) if key and pair[0] == key), len(held))
            held[at : at + 1] = [(key, node)]
    return held


def _fields(node: Any) -> dict[str, Any]:
    content = found.content if (found := instance(node)) else node
    return content if isinstance(content, dict) else {}


def _id_of(node: Any) -> str | None:
    """The id of a message, or of a removal."""
    fields = _fields(node)
    is_message = "content" in fields or "tool_calls" in fields or fields.get("type") == "remove"
    return str(fields["id"]) if is_message and fields.get("id") else None
