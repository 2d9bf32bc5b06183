"""A blob as a tree that can be changed and stored again in the same encoding.

MessagePack extension values stay bytes until one is opened, so whatever is not changed stays as it was.
Everything here raises `Unreadable` on what it cannot decode.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from msgspec import msgpack
from msgspec.msgpack import Ext

from tierscope_backends.langgraph.blobs import Blob, decode, sealed
from tierscope_backends.langgraph.checkpoint import CheckpointRow
from tierscope_backends.langgraph.values import (
    EXT_DELTA_SNAPSHOT,
    EXT_ONE_ARGUMENT,
    EXT_PYDANTIC_2,
    JsonValue,
    PackedValue,
    decoding,
)
from tierscope_core.errors import Unreadable


class SerializedObject(NamedTuple):
    """A serialised object, in either encoding."""

    kind: str
    content: Any
    """Its fields, its arguments, or its one argument."""
    holding: Callable[[Any], Any]
    """Gives the same object with other content."""


def load(blob: Blob) -> Any:
    value = decode(blob)
    with decoding():
        return msgpack.decode(value.raw) if isinstance(value, PackedValue) else cast(JsonValue, value).tree


def dump(tree: Any, like: Blob) -> Blob:
    if is_packed(like):
        return sealed(msgpack.encode(tree), like)
    # A lone surrogate becomes its JSON escape.
    return sealed(json.dumps(tree, ensure_ascii=False).encode(errors="backslashreplace"), like)


def is_packed(blob: Blob) -> bool:
    return (blob.type or "").partition("+")[0] == "msgpack"


def plain(node: Any, *, packed: bool) -> Any:
    return (PackedValue(msgpack.encode(node)) if packed else JsonValue(node)).plain()


def load_metadata(row: CheckpointRow) -> dict[str, Any]:
    metadata = load(Blob(None, row.stored_metadata)) if row.stored_metadata else {}
    if not isinstance(metadata, dict):
        raise Unreadable("its metadata is damaged")
    return metadata


def with_metadata(row: CheckpointRow, metadata: dict[str, Any]) -> CheckpointRow:
    return row._replace(stored_metadata=dump(metadata, Blob(None, row.stored_metadata)).data)


def instance(node: Any) -> SerializedObject | None:
    if isinstance(node, Ext) and EXT_ONE_ARGUMENT <= node.code <= EXT_PYDANTIC_2:
        with decoding():
            module, kind, content, *rest = msgpack.decode(node.data)
        return SerializedObject(
            str(kind), content, lambda new: Ext(node.code, msgpack.encode([module, kind, new, *rest]))
        )
    if isinstance(node, dict) and node.get("lc") in (1, 2) and node.get("type") == "constructor":
        path, part = node.get("id"), "args" if node.get("args") else "kwargs"
        if isinstance(path, list) and path:
            return SerializedObject(str(path[-1]), node.get(part) or {}, lambda new: {**node, part: new})
    return None


def changed_at(node: Any, path: Sequence[str | int], change: Callable[[Any], Any]) -> Any:
    """Change the value that `path` leads to in the node's plain form, if there is one."""
    if is_delta_snapshot(node):
        return delta_snapshot(changed_at(unwrapped(node), path, change))
    if not path:
        return change(node)
    if found := instance(node):
        return found.holding(changed_at(found.content, path, change))
    if isinstance(node, dict):
        return {k: changed_at(v, path[1:], change) if str(k) == path[0] else v for k, v in node.items()}
    if isinstance(node, list):
        return [changed_at(v, path[1:], change) if at == path[0] else v for at, v in enumerate(node)]
    return node


def is_delta_snapshot(node: Any) -> bool:
    return isinstance(node, Ext) and node.code == EXT_DELTA_SNAPSHOT


def delta_snapshot(value: Any) -> Ext:
    return Ext(EXT_DELTA_SNAPSHOT, msgpack.encode(value))


def unwrapped(node: Any) -> Any:
    """The value inside a delta snapshot, or the node itself."""
    with decoding():
        return msgpack.decode(node.data) if is_delta_snapshot(node) else node
