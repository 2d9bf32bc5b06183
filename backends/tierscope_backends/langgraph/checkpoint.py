"""One checkpoint: its row, its metadata and its channels.

Ids are UUIDv6, so they sort by time. A subgraph's namespace is `node:<task id>` for each call, or the bare
`node` if it keeps its own history.
"""

from collections.abc import Container
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from tierscope_backends.langgraph.blobs import Blob, BlobKey, ChannelBlob, decode, plain_or_cause
from tierscope_backends.langgraph.values import JsonValue, PackedValue, Value, decoding
from tierscope_core.errors import Unreadable
from tierscope_core.util.times import stored_time

ROOT = ""
START = "__start__"
SENDS = "__pregel_tasks"
INTERRUPT = "__interrupt__"
ERROR = "__error__"
DELTA_COUNTERS = "counters_since_delta_snapshot"

_BOOKKEEPING = ("__", "branch:", "start:", "join:")
_TICKS_BEFORE_1970 = 0x01B21DD213814000


class CheckpointRow(NamedTuple):
    thread: str
    ns: str
    id: str
    parent: str | None
    blob: Blob
    stored_metadata: Any
    parts: tuple[ChannelBlob, ...] | None = None
    """The values that PostgreSQL keeps apart. None if the blob holds them all, or if they were not read."""
    sent: "tuple[WriteRow, ...]" = ()
    """Before format 4, PostgreSQL keeps a checkpoint's sends only as writes of its parent."""

    def metadata(self) -> dict[str, Any]:
        """It is never encrypted, so it can be read even when the checkpoint cannot."""
        return read_metadata(self.stored_metadata)

    def digest(self) -> int:
        """A number that changes with anything in the row, and is the same in any process."""
        parts = self.parts and [part.digest for part in self.parts]
        held = self.ns, self.id, self.parent, self.blob.digest(), self.stored_metadata, parts, self.sent
        return xxh3_64_intdigest(msgspec.msgpack.encode(held))


class WriteRow(NamedTuple):
    ns: str
    checkpoint: str
    """The checkpoint that the task started from. The effect shows in its child."""
    task_path: str
    task: str
    idx: int
    channel: str
    blob: Blob


class _Bookkeeping(Struct, kw_only=True):
    v: int = 1
    ts: str
    channel_versions: dict[str, str | int | float] = {}
    versions_seen: dict[str, dict[str, str | int | float | None]] = {}


class _Packed(_Bookkeeping, kw_only=True):
    channel_values: dict[str, Raw] = {}
    pending_sends: Raw = Raw(b"\x90")


class _Parsed(_Bookkeeping, kw_only=True):
    channel_values: dict[str, Any] = {}
    pending_sends: Any = None


_Scalar = str | int | float | bool | None
_parse_flat = msgspec.json.Decoder(dict[str, _Scalar | dict[str, _Scalar | list[int]]]).decode
_unpack_checkpoint = msgspec.msgpack.Decoder(_Packed).decode


class Checkpoint(Struct, frozen=True):
    format: int
    stored_time: str
    values: dict[str, Value]
    versions: dict[str, Any]
    seen: dict[str, dict[str, Any]]
    """For each node, the version of each channel when it last ran."""
    sends: Value

    @property
    def created_at(self) -> datetime | None:
        return stored_time(self.stored_time)


def read_checkpoint(row: CheckpointRow) -> Checkpoint:
    """Split a checkpoint into channels, leaving their values encoded. Raises `Unreadable`."""
    whole = decode(row.blob)
    values: dict[str, Value]
    parts: _Packed | _Parsed
    with decoding():
        if isinstance(whole, PackedValue):
            parts = _unpack_checkpoint(whole.raw)
        elif isinstance(whole, JsonValue):
            parts = msgspec.convert(whole.tree, _Parsed)
        else:
            raise Unreadable("it is not a checkpoint")
    values = {channel: whole.item(value) for channel, value in parts.channel_values.items()}
    if row.parts:
        values.update({part.channel: part for part in row.parts if part.blob.type != "empty"})
    sends = values.get(SENDS) or whole.item(parts.pending_sends)
    if row.sent:
        sends = JsonValue([plain_or_cause(write.blob) for write in row.sent])
    return Checkpoint(parts.v, parts.ts, values, parts.channel_versions, parts.versions_seen, sends)


def read_metadata(stored: Any) -> dict[str, Any]:
    try:
        # Nearly all metadata has a shape that can hold no envelope, and so needs no second pass.
        return _parse_flat(stored or b"{}")
    except (msgspec.MsgspecError, ValueError, TypeError):
        value = plain_or_cause(Blob(None, stored))
    return value if isinstance(value, dict) else {"unreadable": value}


class CheckpointLayout(NamedTuple):
    format: int
    parts: list[BlobKey]
    """The channel versions that the checkpoint names. Not every one has a blob."""


def layout_of(row: CheckpointRow) -> CheckpointLayout:
    """An unreadable row gives an empty layout. Its error comes when its content is read."""
    try:
        checkpoint = read_checkpoint(row)
    except Unreadable:
        return CheckpointLayout(0, [])
    versions = checkpoint.versions.items()
    return CheckpointLayout(
        checkpoint.format, [(row.ns, channel, str(version)) for channel, version in versions]
    )


def is_bookkeeping(channel: str) -> bool:
    return channel.startswith(_BOOKKEEPING)


def is_state(channel: str, nodes: Container[str]) -> bool:
    """Old formats have a channel for each of the `nodes`."""
    return channel == "__root__" or not (is_bookkeeping(channel) or channel in nodes)


def time_of_id(checkpoint_id: str) -> datetime | None:
    """The clock reading inside a UUIDv6."""
    digits = checkpoint_id.replace("-", "")
    if len(digits) != 32 or digits[12] != "6":
        return None
    try:
        return datetime.fromtimestamp((int(digits[:12] + digits[13:16], 16) - _TICKS_BEFORE_1970) / 1e7, UTC)
    except (ValueError, OverflowError, OSError):
        return None


def id_at(moment: datetime) -> str:
    """The lowest UUIDv6 with this clock reading."""
    ticks = f"{round(moment.timestamp() * 1e6) * 10 + _TICKS_BEFORE_1970:015x}"
    return str(UUID(f"{ticks[:12]}6{ticks[12:]}8".ljust(32, "0")))
