"""The objects in the server's pickles as plain data, by the names of their classes."""

import json
import struct
from datetime import date, datetime, timedelta, timezone
from typing import Any
from uuid import UUID

from tierscope_backends.langgraph.objects import from_arguments, from_fields, shown_bytes
from tierscope_core.errors import Unreadable
from tierscope_core.kit.pickles import Instance, plain
from tierscope_core.safety.secrets import MASK

MALFORMED = (Unreadable, ValueError, TypeError, LookupError, AttributeError, OverflowError, struct.error)
"""What reading a record raises if it has another shape than the server gives it."""


def data_of(value: Any, budget: int) -> Any:
    return plain(value, _converted, budget)


def as_json(data: Any) -> str:
    return json.dumps(data, default=shown_bytes, skipkeys=True)


def entries_of(mapping: Any) -> dict[Any, Any]:
    """Of a `dict` or a `defaultdict`."""
    return mapping.entries if isinstance(mapping, Instance) else {**mapping}


def fields_of(instance: Instance) -> dict[str, Any]:
    """A class with slots keeps them second in a pair, and pydantic under `__dict__`."""
    state = instance.state[-1] if isinstance(instance.state, tuple) else instance.state
    return {**state.get("__dict__", state), **(state.get("__pydantic_extra__") or {})}


def _converted(instance: Instance) -> Any:
    kind, args = instance.name.rpartition(".")[2], instance.args
    if args is None:
        return instance.name
    try:
        if instance.name == "datetime.datetime":
            return _time(*args).isoformat()
        if instance.name == "datetime.date":
            return date(*struct.unpack(">HBB", args[0])).isoformat()
        if instance.name == "uuid.UUID":
            return str(UUID(int=instance.state["int"]))
        if kind in ("SecretStr", "SecretBytes"):
            return MASK
        if instance.entries or kind in ("defaultdict", "OrderedDict"):
            return instance.entries
        if instance.items or kind == "deque":
            return instance.items
        return from_fields(kind, fields_of(instance)) if instance.state else from_arguments(kind, list(args))
    except MALFORMED:
        return f"<opaque {instance.name}>"


def _time(packed: bytes, zone: Instance | None = None) -> datetime:
    """A zone other than a fixed offset is left out."""
    year, month, day, hour, minute, second, fraction = struct.unpack(">H5B3s", packed)
    is_fixed = zone and zone.name == "datetime.timezone"
    offset = timezone(timedelta(*zone.args[0].args)) if is_fixed and zone and zone.args else None
    return datetime(year, month & 0x7F, day, hour, minute, second, int.from_bytes(fraction), offset)
