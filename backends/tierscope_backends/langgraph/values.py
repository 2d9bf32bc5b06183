"""One stored value, decoded no further than is asked for."""

import json
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, Protocol

import msgspec
from msgspec import Raw
from msgspec.msgpack import Ext

from tierscope_backends.langgraph.objects import check_depth, from_arguments, from_fields, shown_bytes
from tierscope_core.errors import Unreadable

# MessagePack extension codes. Codes 0 to 5 hold [module, class, content, ...].
EXT_ONE_ARGUMENT, EXT_ARGUMENTS, EXT_FIELDS, EXT_METHOD, EXT_PYDANTIC_1, EXT_PYDANTIC_2 = range(6)
EXT_ARRAY, EXT_DELTA_SNAPSHOT, EXT_TRANSCRIPT = 6, 7, 8

_SCALARS = frozenset({str, int, float, bool, type(None)})
_EXT_MARKERS = frozenset([0xC7, 0xC8, 0xC9, *range(0xD4, 0xD9)])
_ARRAY_HEADERS = {0xDC: 3, 0xDD: 5} | dict.fromkeys(range(0x90, 0xA0), 1)
"""For each byte that starts an array, the size of the header."""
_unpack = msgspec.msgpack.Decoder().decode
_unpack_items = msgspec.msgpack.Decoder(list[Raw]).decode


def _plain_type(depth: int) -> Any:
    """Data that needs no conversion, nested at most so deep."""
    scalar = str | int | float | bool | None
    if not depth:
        return scalar
    inner = _plain_type(depth - 1)
    return scalar | GenericAlias(list, inner) | GenericAlias(dict, (str, inner))


_unpack_plain_model = msgspec.msgpack.Decoder(
    GenericAlias(tuple, (str, str, GenericAlias(dict, (str, _plain_type(3))), str))
).decode


class Value(Protocol):
    """Every method raises `Unreadable` on damaged data."""

    def plain(self) -> Any:
        """The whole value as dicts, lists and scalars."""

    def items(self) -> Sequence[Any] | None:
        """A list's items, still encoded but comparable with `==`; None if it is no list."""

    def items_after(self, earlier: "Value | None") -> tuple[int, Sequence[Any]]:
        """How many of `items` at the start are those of an earlier value too, and the rest."""

    def item(self, item: Any) -> "Value":
        """One of `items` as a value."""

    def is_delta_snapshot(self) -> bool: ...

    def size(self) -> int:
        """Its bytes as stored."""


class decoding:
    """Turns whatever damaged data raises into `Unreadable`. A `contextmanager` would be too slow here."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None:
            return
        if isinstance(error, RecursionError):
            raise Unreadable("it is nested too deeply") from None
        if isinstance(error, msgspec.MsgspecError | ValueError | TypeError | OverflowError):
            raise Unreadable(f"its data is damaged ({str(error)[:200]})") from None


class PackedValue:
    """MessagePack bytes."""

    def __init__(self, raw: Raw | bytes) -> None:
        self.raw = raw

    def plain(self) -> Any:
        with decoding():
            return _from_packed(_unpack(self.raw), 0)

    def items(self) -> Sequence[Raw] | None:
        with decoding():
            data = self._delta_payload() or self.raw
            return _unpack_items(data) if _marker(data) in _ARRAY_HEADERS else None

    def items_after(self, earlier: Value | None) -> tuple[int, Sequence[Raw]]:
        """Mostly a list has only grown. One comparison of bytes shows that, and only the rest is split."""
        old, new = _array(earlier.raw) if isinstance(earlier, PackedValue) else None, _array(self.raw)
        if not (old and new and old[0] <= new[0] and Raw(old[1]) == Raw(new[1][: len(old[1])])):
            return _items_after(self, earlier)
        with decoding():
            return old[0], _unpack_items(b"\xdd" + (new[0] - old[0]).to_bytes(4) + new[1][len(old[1]) :])

    def item(self, item: Raw) -> "PackedValue":
        return PackedValue(item)

    def is_delta_snapshot(self) -> bool:
        with decoding():
            return self._delta_payload() is not None

    def size(self) -> int:
        return len(self.raw)

    def _delta_payload(self) -> bytes | None:
        if _marker(self.raw) not in _EXT_MARKERS:
            return None
        ext = _unpack(self.raw)
        return bytes(ext.data) if isinstance(ext, Ext) and ext.code == EXT_DELTA_SNAPSHOT else None


class JsonValue:
    """Parsed JSON, with LangChain's envelopes still on."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    @classmethod
    def parse(cls, data: bytes | str) -> "JsonValue":
        with decoding():
            try:
                return cls(msgspec.json.decode(data))
            except (msgspec.MsgspecError, ValueError):
                # LangGraph writes NaN and Infinity, which only the standard library reads.
                return cls(json.loads(data))

    def plain(self) -> Any:
        with decoding():
            return _from_json(self.tree, 0)

    def items(self) -> Sequence[Any] | None:
        return self.tree if isinstance(self.tree, list) else None

    def items_after(self, earlier: Value | None) -> tuple[int, Sequence[Any]]:
        return _items_after(self, earlier)

    def item(self, item: Any) -> "JsonValue":
        return JsonValue(item)

    def is_delta_snapshot(self) -> bool:
        return False

    def size(self) -> int:
        with decoding():
            return len(json.dumps(self.tree))


def common_start(old: Sequence[Any], new: Sequence[Any]) -> int:
    """How many items at the start of two lists are equal."""
    if not old or old == new[: len(old)]:
        return len(old)
    return next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )


def _items_after(value: Value, earlier: Value | None) -> tuple[int, Sequence[Any]]:
    items = value.items() or ()
    kept = common_start((earlier and earlier.items()) or (), items)
    return kept, items[kept:]


def _array(data: Raw | bytes) -> tuple[int, memoryview] | None:
    """The number of an array's items, and their bytes. None if it is no array."""
    view = memoryview(data)
    if not view or (start := _ARRAY_HEADERS.get(view[0])) is None:
        return None
    return view[0] & 0x0F if start == 1 else int.from_bytes(view[1:start]), view[start:]


def _marker(data: Raw | bytes) -> int | None:
    return memoryview(data)[0] if len(data) else None


def _from_packed(node: Any, depth: int) -> Any:
    check_depth(depth)
    if isinstance(node, dict):
        return {
            key if type(key) is str else str(_from_packed(key, depth + 1)): (
                item if type(item) in _SCALARS else _from_packed(item, depth + 1)
            )
            for key, item in node.items()
        }
    if isinstance(node, list | tuple):
        return [item if type(item) in _SCALARS else _from_packed(item, depth + 1) for item in node]
    if isinstance(node, Ext):
        return _from_ext(node, depth + 1)
    if isinstance(node, bytes):
        return shown_bytes(node)
    return node if type(node) in _SCALARS else str(node)


def _from_ext(ext: Ext, depth: int) -> Any:
    if ext.code == EXT_DELTA_SNAPSHOT:
        return _from_packed(_unpack(ext.data), depth)
    if ext.code == EXT_ARRAY:
        dtype, shape, *_ = _unpack(ext.data)
        return f"<array of {dtype}, shape {shape}>"
    if not EXT_ONE_ARGUMENT <= ext.code <= EXT_PYDANTIC_2:
        what = "transcript pointer" if ext.code == EXT_TRANSCRIPT else f"extension type {ext.code}"
        return f"<opaque {what}>"
    if ext.code == EXT_PYDANTIC_2:
        # Most messages hold only plain data, and msgspec checks that far quicker than the walk below.
        try:
            return from_fields(*_unpack_plain_model(ext.data)[1:3])
        except msgspec.ValidationError:
            pass
    _module, kind, content, *_ = _unpack(ext.data)
    content = _from_packed(content, depth)
    if ext.code in (EXT_FIELDS, EXT_PYDANTIC_1, EXT_PYDANTIC_2) and isinstance(content, dict):
        return from_fields(str(kind), content)
    return from_arguments(str(kind), list(content) if ext.code == EXT_ARGUMENTS else [content])


def _from_json(node: Any, depth: int) -> Any:
    check_depth(depth)
    if isinstance(node, list):
        return [item if type(item) in _SCALARS else _from_json(item, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    path = node.get("id")
    if node.get("lc") in (1, 2) and node.get("type") == "constructor" and isinstance(path, list) and path:
        arguments = _from_json(node.get("args") or [], depth + 1)
        fields = _from_json(node.get("kwargs") or {}, depth + 1)
        if arguments:
            return from_arguments(str(path[-1]), list(arguments))
        return from_fields(str(path[-1]), dict(fields))
    return {
        key: item if type(item) in _SCALARS else _from_json(item, depth + 1) for key, item in node.items()
    }
