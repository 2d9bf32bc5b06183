"""Points to and from the pickles that qdrant-client keeps, without the `pickle` module."""

import base64
import struct
from datetime import date, datetime, timedelta, timezone
from typing import Any
from uuid import UUID

import msgspec

from tierscope_backends.qdrant.points import Point
from tierscope_core.errors import Unreadable
from tierscope_core.kit import pickles

_MODELS = "qdrant_client.http.models.models"
_MEMOIZE = b"\x94"


def read_point(data: bytes, *, vectors: bool = True) -> Point:
    """Raises `Unreadable`."""
    try:
        fields = _fields(pickles.load(data), "PointStruct")
        tree = pickles.plain(
            [fields["id"], fields["vector"] if vectors else None, fields.get("payload")], _value, len(data)
        )
        tree = msgspec.to_builtins(tree, str_keys=True, builtin_types=[bytes])
        msgspec.msgpack.encode(tree)  # what the journal could not hold must not get as far as a write
        return msgspec.convert(dict(zip(("id", "vector", "payload"), tree, strict=True)), Point)
    except (LookupError, TypeError, ValueError, OverflowError, struct.error, msgspec.MsgspecError) as error:
        raise Unreadable("it is not a point of a known form") from error


def has_other_fields(data: bytes) -> bool:
    """Whether a newer client wrote it, so that rewriting it would lose something."""
    return bool(_fields(pickles.load(data), "PointStruct").keys() - {"id", "vector", "payload"})


def read_key(key: object) -> str | None:
    try:
        id = pickles.load(base64.b64decode(key)) if isinstance(key, str) else None
    except (Unreadable, ValueError):
        return None
    return str(id) if isinstance(id, int | str) else None


def write_key(id: int | str, protocol: int = 4) -> str:
    """It must equal the client's to the byte, since that finds a row by it."""
    body = _written(id) + b"."
    frame = b"\x95" + struct.pack("<Q", len(body)) if len(body) >= 4 else b""
    return base64.b64encode(bytes([0x80, protocol]) + frame + body).decode()


def write_point(point: Point) -> bytes:
    vector: Any = point.vector
    if isinstance(vector, dict):
        vector = {n: _Model("SparseVector", v) if isinstance(v, dict) else v for n, v in vector.items()}
    model = _Model("PointStruct", {"id": point.id, "vector": vector, "payload": point.payload})
    return b"\x80\x04" + _written(model) + b"."


def _fields(value: Any, model: str) -> dict[str, Any]:
    if not (isinstance(value, pickles.Instance) and value.name == f"{_MODELS}.{model}"):
        raise Unreadable(f"it is no {model}")
    return dict(value.state["__dict__"])


def _value(made: pickles.Instance) -> Any:
    """Up to 1.19, the client pickled a payload's values as they were given."""
    match made.name.removeprefix(f"{_MODELS}."), made.args:
        case "SparseVector", _:
            return _fields(made, "SparseVector")
        case "datetime.datetime", (bytes(packed), *zone):
            year, month, day, hour, minute, second, high, low = struct.unpack(">H6BH", packed)
            tzinfo = _zone(zone[0]) if zone else None
            return datetime(year, month & 0x7F, day, hour, minute, second, high << 16 | low, tzinfo)
        case "datetime.date", (bytes(packed),):
            return date(*struct.unpack(">HBB", packed))
        case "uuid.UUID", _:
            return UUID(int=made.state["int"])
        case "decimal.Decimal", (str(digits),):
            return digits
    raise Unreadable("it holds an object of a class that is not read")


def _zone(made: Any) -> timezone:
    match made:
        case pickles.Instance(name="datetime.timezone", args=(pickles.Instance(args=tuple(offset)), *_)):
            return timezone(timedelta(*offset))
    raise Unreadable("it holds a time zone of a class that is not read")


class _Model(msgspec.Struct):
    name: str
    fields: dict[str, Any]


def _written(value: Any) -> bytes:
    match value:
        case None:
            return b"N"
        case bool():
            return b"\x88" if value else b"\x89"
        case int():
            return _integer(value)
        case float():
            return struct.pack(">cd", b"G", value)
        case str():
            text = value.encode(errors="surrogatepass")
            size = bytes([0x8C, len(text)]) if len(text) < 256 else struct.pack("<cI", b"X", len(text))
            return size + text + _MEMOIZE
        case bytes():
            return struct.pack("<cI", b"B", len(value)) + value
        case list():
            return b"]" + _MEMOIZE + b"(" + b"".join(map(_written, value)) + b"e"
        case frozenset():
            return b"\x8f(" + b"".join(map(_written, sorted(value))) + b"\x90"
        case dict():
            return (
                b"}" + _MEMOIZE + b"(" + b"".join(_written(k) + _written(v) for k, v in value.items()) + b"u"
            )
        case _Model(name, fields):
            # The state as pydantic 2 reads it, and the one key that pydantic 1 needs besides.
            state = {
                "__dict__": fields,
                "__pydantic_extra__": None,
                "__pydantic_fields_set__": frozenset(fields),
                "__pydantic_private__": None,
                "__fields_set__": frozenset(fields),
            }
            # STACK_GLOBAL, EMPTY_TUPLE and NEWOBJ make the bare model, and BUILD fills it.
            return _written(_MODELS) + _written(name) + b"\x93)\x81" + _written(state) + b"b"
    raise TypeError(f"A point cannot hold a {type(value).__name__}.")


def _integer(value: int) -> bytes:
    if 0 <= value < 2**16:
        return struct.pack("<cB", b"K", value) if value < 2**8 else struct.pack("<cH", b"M", value)
    if -(2**31) <= value < 2**31:
        return struct.pack("<ci", b"J", value)
    size = value.bit_length() // 8 + 1
    return bytes([0x8A, size]) + value.to_bytes(size, "little", signed=True)
