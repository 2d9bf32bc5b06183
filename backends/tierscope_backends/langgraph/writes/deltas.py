"""Rebuild a delta channel's value from its writes, still encoded, so that no field of it is lost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import Blob
from tierscope_backends.langgraph.checkpoint import CheckpointRow, read_checkpoint
from tierscope_backends.langgraph.files import FILES, replay_files
from tierscope_backends.langgraph.writes.channels import ChannelEditor
from tierscope_backends.langgraph.writes.documents import instance, is_packed, load, plain, unwrapped
from tierscope_backends.langgraph.writes.stored_messages import as_object, fields_of, id_of
from tierscope_backends.langgraph.writes.tree import CheckpointTree
from tierscope_core.errors import Unreadable
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.util.groups import grouped


class Changes(NamedTuple):
    """All that a checkpoint's value of a delta channel follows from."""

    seed: Any
    """The nearest stored value, or None."""
    writes: list[Blob]


def changes_before(tree: CheckpointTree, row: CheckpointRow, channel: str) -> Changes:
    seed, since = None, []
    for key in tree.lineage(row.ns, row.id)[1:]:
        since.append(key)
        ancestor = tree.row(row.ns, key)
        if channel in read_checkpoint(ancestor).values:
            seed = unwrapped(ChannelEditor(ancestor).value(channel))
            break
    writes = grouped(tree.tables.writes(row.thread, row.ns, channel=channel), lambda write: write.checkpoint)
    return Changes(seed, [write.blob for key in reversed(since) for write in writes.get(key, ())])


def replayed_messages(changes: Changes) -> list[Any]:
    held = [(id_of(node), node) for node in changes.seed or ()]
    for overwrites, nodes in map(_messages_of, changes.writes):
        held = [] if overwrites else held
        for node in nodes:
            key = id_of(node)
            if fields_of(node).get("type") == "remove":
                held = [] if key == conversation.REMOVE_ALL else [pair for pair in held if pair[0] != key]
            else:
                at = next((at for at, pair in enumerate(held) if key and pair[0] == key), len(held))
                held[at : at + 1] = [(key, node)]
    return [node for _, node in held]


def known_value(tree: CheckpointTree, row: CheckpointRow, channel: str) -> Any | None:
    """The value, ready to be stored. None if the channel's reducer is not known, or it cannot be read."""
    if channel not in (FILES, conversation.USUAL_CHANNEL):
        return None
    try:
        changes = changes_before(tree, row, channel)
        if changes == (None, []) or not all(map(is_packed, changes.writes)):
            return None
        if channel == FILES:
            return replay_files(changes.seed, map(_update_of, changes.writes))
        return _known_messages(changes, is_deep_agent=row.ns in tree.deep_agents)
    except Unreadable:
        return None


def usual_encoding(tree: CheckpointTree) -> Blob:
    """Choose an encoding for a channel that has no blob yet. An encrypted thread must stay encrypted."""
    writes = tree.tables.thread_writes(tree.thread)
    return next((write.blob for write in writes if is_packed(write.blob)), Blob("msgpack", b""))


def _known_messages(changes: Changes, *, is_deep_agent: bool) -> list[Any] | None:
    if not isinstance(changes.seed, list | None):
        return None
    if not (is_deep_agent or _only_grows(changes)):
        return None
    nodes = replayed_messages(changes)
    read = [(node, read_message(plain(node, packed=True))) for node in nodes]
    objects = [node if instance(node) else as_object(m, node, packed=True) for node, m in read if m]
    return objects if len(objects) == len(nodes) else None


def _only_grows(changes: Changes) -> bool:
    """Whether LangChain messages were only added or removed. Reducers differ in what a repeated id means."""
    written = [node for blob in changes.writes for node in _messages_of(blob)[1]]
    nodes = [n for n in (*(changes.seed or ()), *written) if fields_of(n).get("type") != "remove"]
    ids = [key for node in nodes if (key := id_of(node))]
    return any(map(instance, nodes)) and len(ids) == len(set(ids))


def _update_of(write: Blob) -> tuple[bool, Any]:
    """Whether the write replaces the channel's value, and what it holds."""
    update = load(write)
    if not conversation.split_overwrite(plain(update, packed=is_packed(write)))[0]:
        return False, update
    fields = fields_of(update)
    return True, fields.get("value", fields.get("__overwrite__"))


def _messages_of(write: Blob) -> tuple[bool, Sequence[Any]]:
    overwrites, update = _update_of(write)
    if isinstance(update, list) and not conversation.looks_like_message(
        plain(update, packed=is_packed(write))
    ):
        return overwrites, update
    return overwrites, [] if update is None else [update]
