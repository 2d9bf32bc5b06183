"""Replace a text in stored values, and leave alone the names and ids that hold them together."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec.msgpack import Ext

from tierscope_backends.langgraph.blobs import OVERSIZED, Blob, ChannelBlob, opened, sealed
from tierscope_backends.langgraph.checkpoint import (
    DELTA_COUNTERS,
    START,
    CheckpointRow,
    WriteRow,
    read_checkpoint,
)
from tierscope_backends.langgraph.values import EXT_ARGUMENTS, EXT_METHOD, decoding
from tierscope_backends.langgraph.writes import documents
from tierscope_backends.langgraph.writes.storage import StoredRecord
from tierscope_core.errors import Unreadable
from tierscope_core.forgetting import BLANK, Forgetting, byte_pattern
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.safety.secrets import mask

Visitor = Callable[[Any], Any]

_NEEDED = "a name, an id or a typed value that the agent needs in order to resume"
_TRIGGERS = ("branch:", "start:", "join:")
_RUN_METADATA = {"source", "step", "parents", "thread_id", "thread_ts", "run_id", DELTA_COUNTERS}
_TASK_METADATA = {f"langgraph_{name}" for name in ("step", "node", "triggers", "path", "checkpoint_ns")}
_CALL_KEYS = {"args", "arguments", "input", "function"}
_MESSAGE_STRUCTURE = {"type", "role", "id", "tool_call_id", "status", "usage_metadata", "chunk_position"}
_BLOCK_STRUCTURE = {
    *("type", "id", "name", "call_id", "tool_use_id", "tool_call_id", "index", "status", "signature"),
    *("mime_type", "media_type", "source_type", "detail", "cache_control", "base64", "encrypted_content"),
}
_FREE_TEXT_CLASSES = {"set", "frozenset", "deque", "tuple", "SecretStr", "SecretBytes", "Path", "PosixPath"}
_NEUTRAL = {"Decimal": "0", "UUID": "0" * 32, "IPv4Address": "0.0.0.0", "IPv6Address": "::"}
_MAY_BE_PACKED_AS_A_NUMBER = re.compile(r"[-+.\da-f]*\d[-+.\da-f]*", re.IGNORECASE)
_EXCERPTS, _AROUND, _OBJECTS_REMEMBERED = 3, 40, 5000


class Blanker:
    """One for each thread. It collects `excerpts` of what it replaced, and reasons for what is `left`."""

    def __init__(self, forgetting: Forgetting) -> None:
        self._forgetting = forgetting
        self._text = forgetting.text or ""
        self._pattern = byte_pattern(self._text)
        self._shows_in_bytes = not _MAY_BE_PACKED_AS_A_NUMBER.fullmatch(self._text)
        self._objects: dict[tuple[int, bytes], Ext] = {}
        self.excerpts: list[str] = []
        self.left: set[str] = set()

    def record(self, record: StoredRecord) -> StoredRecord:
        if isinstance(record, WriteRow | ChannelBlob):
            channel = self._kept(record.channel)
            blob = self._blob(record.blob, lambda value: self._channel(channel, value))
            return (
                replace(record, blob=blob) if isinstance(record, ChannelBlob) else record._replace(blob=blob)
            )
        metadata = self._blob(Blob(None, record.stored_metadata), self._metadata).data
        blob = self._blob(record.blob, lambda tree: self._checkpoint(record, tree))
        return record._replace(blob=blob, stored_metadata=metadata)

    def _blob(self, blob: Blob, visit: Visitor) -> Blob:
        if not blob.data and blob.type != OVERSIZED:
            return blob
        try:
            encoding, data = opened(blob)
            if encoding in ("bytes", "bytearray"):
                return sealed(self._data(data), blob) if self._pattern.search(data) else blob
            if encoding in ("msgpack", "pickle") and not self._may_hold(data):
                return blob
            tree = documents.load(blob)
            with decoding():
                blanked = visit(tree)
                return blob if blanked == tree else documents.dump(blanked, blob)
        except Unreadable as error:
            self.left.add(f"a row that cannot be changed, as {error}")
            return blob

    def _may_hold(self, packed: bytes) -> bool:
        return not self._shows_in_bytes or bool(self._pattern.search(packed))

    def _checkpoint(self, row: CheckpointRow, tree: Any) -> Any:
        read_checkpoint(row)  # refuses a blob that is no checkpoint
        values = tree.get("channel_values", {})
        blanked = {"channel_values": {self._kept(name): self._channel(name, v) for name, v in values.items()}}
        blanked["pending_sends"] = self._data(tree.get("pending_sends"))
        return {key: blanked.get(key, value) for key, value in tree.items()}

    def _channel(self, name: str, value: Any) -> Any:
        # Old formats have a channel for each node, which holds the node's name.
        if name.startswith(_TRIGGERS) or value == name:
            return value
        return self._fields(value) if name == START else self._data(value)

    def _metadata(self, metadata: Any) -> Any:
        def entry(key: Any, value: Any) -> Any:
            if key in _RUN_METADATA or key in _TASK_METADATA or key.startswith("checkpoint_"):
                return value
            if key == "writes" and isinstance(value, dict):
                return {node: self._fields(update) for node, update in value.items()}
            return self._data(value)

        return self._map(metadata, entry, names=True) if isinstance(metadata, dict) else self._data(metadata)

    def _data(self, node: Any) -> Any:
        if isinstance(node, str):
            return self._string(node)
        if isinstance(node, bytes):
            return self._pattern.sub(b"" if self._forgetting.found_in(BLANK) else BLANK.encode(), node)
        if isinstance(node, Ext):
            return self._extension(node)
        if isinstance(node, list | tuple):
            if len(node) == 2 and _is_role(node[0]):
                pair = [self._kept(node[0]), self._blocks(node[1])]
                return pair if isinstance(node, list) else tuple(pair)
            return type(node)(map(self._data, node))
        if isinstance(node, dict):
            return self._dictionary(node, names=False)
        if self._forgetting.found_in(node):
            self._note(str(node))
            # The agent's code expects a number here.
            return type(node)(1 if self._forgetting.found_in(type(node)(0)) else 0)
        return node

    def _fields(self, node: Any) -> Any:
        """A value whose keys, if it has any, are names in the agent's code."""
        return self._dictionary(node, names=True) if isinstance(node, dict) else self._data(node)

    def _dictionary(self, node: dict[Any, Any], *, names: bool) -> Any:
        if found := documents.instance(node):
            return self._instance(node, found)
        kind = node.get("role") or node.get("type")
        if (kind == "remove" and "id" in node) or (
            _is_role(kind) and node.keys() & {"content", "tool_calls"}
        ):
            return self._message(node)
        if kind in ("tool_call", "__overwrite__") or "__overwrite__" in node:
            return self._blocks(node)
        return self._map(node, lambda _, value: self._data(value), names=names)

    def _extension(self, node: Ext) -> Any:
        """Each checkpoint repeats the messages of the one before, so each is blanked once."""
        key = node.code, bytes(node.data)
        if not self._may_hold(key[1]):
            return node
        if documents.is_delta_snapshot(node):
            value = documents.unwrapped(node)
            return node if (blanked := self._data(value)) == value else documents.delta_snapshot(blanked)
        if key not in self._objects:
            if len(self._objects) > _OBJECTS_REMEMBERED:
                self._objects.clear()
            found = documents.instance(node)
            self._objects[key] = self._instance(node, found) if found else node
            if not found:
                self._kept(key[1])
        return self._objects[key]

    def _instance(self, node: Any, found: documents.SerializedObject) -> Any:
        kind, content = found.kind, found.content
        blanked: Any
        if kind == "Send" and isinstance(content, list):
            blanked = [self._fields(part) if at == 1 else self._kept(part) for at, part in enumerate(content)]
        elif kind in _FREE_TEXT_CLASSES or kind.endswith(("Error", "Exception")):
            blanked = self._data(content)
        elif kind in _NEUTRAL and self._is_all_of(content):
            blanked = [_NEUTRAL[kind]] if isinstance(content, list) else _NEUTRAL[kind]
        elif not isinstance(content, dict) or kind == "time" or _is_called_with_arguments(node):
            blanked = self._kept(content)
        elif kind.endswith(("Message", "MessageChunk")):
            blanked = self._message(content)
        elif kind in ("Interrupt", "Overwrite", "Send"):
            payloads: dict[str, Visitor] = {"value": self._data, "arg": self._fields}
            blanked = {key: payloads.get(key, self._kept)(value) for key, value in content.items()}
        else:
            blanked = {self._kept(key): self._data(value) for key, value in content.items()}
        return node if blanked == content else found.holding(blanked)

    def _is_all_of(self, content: Any) -> bool:
        value = str(content[0] if isinstance(content, list) and content else content)
        return value.replace("-", "").lower() == self._text.replace("-", "").lower()

    def _message(self, fields: dict[Any, Any]) -> Any:
        def entry(key: Any, value: Any) -> Any:
            if key in _MESSAGE_STRUCTURE or (key == "name" and "tool_call_id" in fields):
                return self._kept(value)
            if key == "name" and isinstance(value, str):
                # Providers accept no brackets in a speaker's name.
                return self._string(value).replace(BLANK, BLANK.strip("[]"))
            if key in ("content", "tool_calls", "invalid_tool_calls", "tool_call_chunks", "function_call"):
                return self._blocks(value)
            if key == "additional_kwargs" and isinstance(value, dict):
                calls = value.keys() & {"tool_calls", "function_call"}
                return self._map(
                    value, lambda k, v: entry(k, v) if k in calls else self._data(v), names=bool(calls)
                )
            return self._fields(value) if key == "response_metadata" else self._data(value)

        return self._map(fields, entry, names=True)

    def _blocks(self, node: Any) -> Any:
        """Content blocks and tool calls, in any provider's shape."""
        if isinstance(node, list):
            return [self._blocks(item) for item in node]
        if not isinstance(node, dict) or documents.instance(node):
            return self._data(node)
        is_call = bool(node.keys() & _CALL_KEYS)
        if not (is_call or node.keys() & {"type", "url", "text", "__overwrite__"}):
            # A tool may return the application's own records.
            return self._data(node)

        def entry(key: Any, value: Any) -> Any:
            if key == "name" and not is_call:
                return self._data(value)
            encoded = key == "data" and "base64" in (node.get("type"), node.get("source_type"))
            if key in _BLOCK_STRUCTURE or encoded or (key == "url" and ";base64," in str(value)[:100]):
                return self._kept(value)
            if key in ("args", "arguments", "input"):
                return self._arguments(value)
            nested = key in ("function", "image_url", "source", "content")
            return self._blocks(value) if nested else self._data(value)

        return self._map(node, entry, names=True)

    def _arguments(self, value: Any) -> Any:
        """Arguments that are JSON text must stay JSON."""
        if not (isinstance(value, str) and self._forgetting.found_in(value)):
            return self._fields(value)
        try:
            parsed = json.loads(value)
        except ValueError:
            return self._string(value)
        blanked = self._fields(parsed)
        return self._string(value) if blanked == parsed else json.dumps(blanked, ensure_ascii=False)

    def _map(self, node: dict[Any, Any], entry: Callable[[Any, Any], Any], *, names: bool) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key, value in node.items():
            is_name = names and str(key).isidentifier()
            by_chance = self._forgetting.is_short and not self._forgetting.named_by(key)
            new = self._kept(key) if is_name or by_chance else self._data(key)
            # Two keys that are blanked alike must not become one.
            while new != key and (new in result or new in node):
                new = new + 1 if isinstance(new, int | float) else f"{new}_"
            result[new] = entry(key, value)
        return result

    def _string(self, text: str) -> str:
        blanked = self._forgetting.blanked(text)
        if blanked != text:
            self._note(text)
        return blanked

    def _kept(self, value: Any) -> Any:
        if self._forgetting.named_by(value):
            self.left.add(_NEEDED)
        return value

    def _note(self, text: str) -> None:
        if len(self.excerpts) < _EXCERPTS:
            # A secret that the excerpt cuts short would not be recognised on screen.
            data = mask(text).encode(errors="replace")
            start, end = match.span() if (match := self._pattern.search(data)) else (0, 0)
            excerpt = data[max(0, start - _AROUND) : end + _AROUND].decode(errors="ignore")
            if excerpt not in self.excerpts:
                self.excerpts.append(excerpt)


def _is_role(name: Any) -> bool:
    return isinstance(name, str) and read_message([name, ""]) is not None


def _is_called_with_arguments(node: Any) -> bool:
    return isinstance(node, Ext) and node.code in (EXT_ARGUMENTS, EXT_METHOD)
