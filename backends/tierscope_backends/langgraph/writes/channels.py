"""Change the channels of one checkpoint."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from tierscope_backends.langgraph.blobs import Blob, ChannelBlob
from tierscope_backends.langgraph.checkpoint import CheckpointRow, is_bookkeeping
from tierscope_backends.langgraph.values import decoding
from tierscope_backends.langgraph.writes.documents import dump, is_delta_snapshot, load


class ChannelEditor:
    """Changes a checkpoint's channels, whether their values lie inside it or in parts."""

    def __init__(self, row: CheckpointRow) -> None:
        self.checkpoint = load(row.blob)
        self.added: list[ChannelBlob] = []
        """Older checkpoints may share a part, so a changed value gets a new one."""
        self._row = row
        self._parts = {part.channel: part for part in row.parts or () if part.blob.type != "empty"}

    def holds(self, channel: str) -> bool:
        return channel in self._parts or channel in self.checkpoint.get("channel_values", ())

    def value(self, channel: str) -> Any:
        part = self._parts.get(channel)
        return load(part.blob) if part else self.checkpoint["channel_values"][channel]

    def encoding(self, channel: str) -> Blob | None:
        """A blob like the one that the channel's value belongs in, if this checkpoint has one."""
        if self._row.parts is None:
            return self._row.blob
        return part.blob if (part := self._parts.get(channel)) else None

    def change(self, channel: str, visit: Callable[[Any], Any]) -> None:
        value = self.value(channel)
        if (changed := visit(value)) == value:
            return
        if part := self._parts.get(channel):
            self.add_version(channel, changed, part.blob)
            return
        self.checkpoint["channel_values"][channel] = changed
        if not is_bookkeeping(channel):
            versions = self.checkpoint["channel_versions"]
            versions[channel] = _next_version(versions)

    def clear(self, channel: str) -> None:
        """Give the channel a new version with no value, as LangGraph does when it has consumed one."""
        versions = self.checkpoint["channel_versions"]
        versions[channel] = _next_version(versions)
        self.checkpoint.get("channel_values", {}).pop(channel, None)

    def add_version(self, channel: str, value: Any, like: Blob) -> None:
        versions = self.checkpoint["channel_versions"]
        versions[channel] = _next_version(versions)
        if self._row.parts is not None:
            self.added.append(ChannelBlob(self._row.ns, channel, str(versions[channel]), dump(value, like)))
            if not is_delta_snapshot(value):
                return
            # The library finds a delta channel's last stored value by this mark.
            value = True
        self.checkpoint.setdefault("channel_values", {})[channel] = value


def _next_version(versions: Mapping[str, Any]) -> str | int:
    with decoding():
        counter = 1 + max((int(str(version).partition(".")[0]) for version in versions.values()), default=0)
    if not any(isinstance(version, str) for version in versions.values()):
        return counter
    return f"{counter:032}.{secrets.randbelow(10**16):016}"
