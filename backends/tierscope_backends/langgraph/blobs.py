"""A blob and its `type` column: which encoding it is in, and whether it is encrypted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from tierscope_backends.langgraph.objects import shown_bytes
from tierscope_backends.langgraph.values import JsonValue, PackedValue, Value
from tierscope_core.errors import Unreadable
from tierscope_core.kit.sqlite import MAX_VALUE_BYTES

KEY_VARIABLE = "LANGGRAPH_AES_KEY"
MAX_BYTES = MAX_VALUE_BYTES
OVERSIZED = "oversized"
"""The type that a query gives to a blob past the limit, whose data it leaves in the database."""
_NONCE, _TAG = slice(0, 16), slice(16, 32)
_PICKLE_START = b"\x80"


class Blob(NamedTuple):
    type: str | None
    data: bytes | str | None

    def digest(self) -> tuple[str | None, object]:
        """Stands for it in a checksum. Nearly all of a store passes through here, so it must be quick."""
        return self.type, xxh3_64_intdigest(self.data) if isinstance(self.data, bytes) else self.data


BlobKey = tuple[str, str, str]


@dataclass(frozen=True)
class ChannelBlob:
    """One version of a channel, in a row of its own. Checkpoints share it, and it is decoded at most once.

    As a `Value` it raises `Unreadable` only when asked for its content, so a pickle hides no other channel.
    """

    ns: str
    channel: str
    version: str
    blob: Blob

    @property
    def key(self) -> BlobKey:
        return self.ns, self.channel, self.version

    def plain(self) -> Any:
        return self._value.plain()

    def items(self) -> Sequence[Any] | None:
        return self._items

    def items_after(self, earlier: Value | None) -> tuple[int, Sequence[Any]]:
        return self._value.items_after(earlier._value if isinstance(earlier, ChannelBlob) else earlier)

    def item(self, item: Any) -> Value:
        return self._value.item(item)

    def size(self) -> int:
        return len(self.blob.data or b"")

    def is_delta_snapshot(self) -> bool:
        try:
            return self._value.is_delta_snapshot()
        except Unreadable:
            return False

    @cached_property
    def digest(self) -> object:
        return self.key, self.blob.digest()

    @cached_property
    def _value(self) -> Value:
        return decode(self.blob)

    @cached_property
    def _items(self) -> Sequence[Any] | None:
        return self._value.items()


class UnreadableText(str):
    """A text that is shown in place of an unreadable value, and says why."""


def within_limit(encoding: str, data: str) -> tuple[str, str]:
    """The two columns of a `Blob`, in SQL. Both databases know a length without reading the data."""
    too_large = f"CASE WHEN length({data}) > {MAX_BYTES}"
    return f"{too_large} THEN '{OVERSIZED}' ELSE {encoding} END", f"{too_large} THEN NULL ELSE {data} END"


def opened(blob: Blob) -> tuple[str, bytes]:
    """Return the encoding, and the bytes in clear. Raises `Unreadable`."""
    if blob.type == OVERSIZED or (isinstance(blob.data, bytes | str) and len(blob.data) > MAX_BYTES):
        raise Unreadable(f"it is larger than {MAX_BYTES // 2**20} MiB, the limit for one stored value")
    data = blob.data.encode() if isinstance(blob.data, str) else blob.data or b""
    if not isinstance(data, bytes):
        raise Unreadable("its data is damaged (a number stands where a blob should)")
    if not blob.type:
        return "pickle" if data.startswith(_PICKLE_START) else "json", data
    encoding, _, cipher = str(blob.type).partition("+")
    if not cipher:
        return encoding, data
    if cipher != "aes":
        raise Unreadable(f'it is encrypted with "{cipher}", and only aes can be read')
    try:
        return encoding, _aes(data[_NONCE]).decrypt_and_verify(data[_TAG.stop :], data[_TAG])
    except ValueError:
        raise Unreadable(f"it is encrypted, and {KEY_VARIABLE} is not its key") from None


def sealed(data: bytes, like: Blob) -> Blob:
    """The reverse of `opened`: encrypted if `like` is, and text if it is."""
    if "+" not in (like.type or ""):
        return Blob(like.type, data.decode() if isinstance(like.data, str) else data)
    nonce = os.urandom(_NONCE.stop)
    encrypted, tag = _aes(nonce).encrypt_and_digest(data)
    return Blob(like.type, nonce + tag + encrypted)


def decode(blob: Blob) -> Value:
    encoding, data = opened(blob)
    if encoding == "msgpack":
        return PackedValue(data)
    if encoding == "json":
        return JsonValue.parse(data)
    if encoding in ("null", "empty"):
        return JsonValue(None)
    if encoding in ("bytes", "bytearray"):
        return JsonValue(shown_bytes(data))
    if encoding == "pickle":
        raise Unreadable("it is a pickle, which stays opaque because opening one would run its code")
    raise Unreadable(f'its encoding "{encoding}" is not known')


def plain_or_cause(value: Value | Blob) -> Any:
    """The value, or in its place a text that says why it cannot be read."""
    try:
        return (decode(value) if isinstance(value, Blob) else value).plain()
    except Unreadable as error:
        return UnreadableText(f"<unreadable: {error}>")


def _aes(nonce: bytes) -> Any:
    key = os.environ.get(KEY_VARIABLE, "").encode()
    if not key:
        raise Unreadable(f"it is encrypted: set {KEY_VARIABLE} to the agent's key")
    if len(key) not in (16, 24, 32):
        raise Unreadable(f"it is encrypted, and {KEY_VARIABLE} is not 16, 24 or 32 bytes long")

    from Crypto.Cipher import AES

    return AES.new(key, AES.MODE_EAX, nonce=nonce)
