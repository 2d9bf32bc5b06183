"""Find a field in an event: by its path in the settings, or else under a usual name."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from tierscope_core.metadata.conventions import USUAL_KEYS
from tierscope_core.settings import EventSettings
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import in_utc, stored_number, stored_time

Field = Literal["thread", "role", "text", "time", "id", "owner", "kind", "source", "expiry"]
EventRecord = dict[str, Any]

USUAL_NAMES: dict[Field, tuple[str, ...]] = {
    "thread": ("thread_id", "thread", "session_id", "conversation_id", "chat_id", "session", "conversation"),
    "role": ("role", "speaker", "sender", "author"),
    "text": ("content", "text", "message", "body", "memory", "fact"),
    "time": (*USUAL_KEYS["created"], "@timestamp", "datetime", "event_time"),
    "id": ("id", "message_id", "event_id", "uuid"),
    "owner": USUAL_KEYS["owner"],
    "kind": ("kind", "memory_type", "type", "event_type", "event"),
    # `Conventions` already knows the usual keys for these two.
    "source": (),
    "expiry": (),
}
EARLIEST_EPOCH = 1e8
"""A smaller number is no time, but a count of events or of seconds since a start."""

_WRAPPERS = ("message", "data", "payload", "metadata")
_MESSAGE_KEYS = frozenset(
    "type name model status pinned tool_calls tool_call_id usage usage_metadata additional_kwargs "
    "response_metadata".split()
)
_LATEST_MILLISECONDS = 1e14


class EventFields:
    """The fields of one event."""

    def __init__(self, record: EventRecord, settings: EventSettings) -> None:
        self._record, self._settings = record, settings
        self._usual: dict[str, list[Any]] = {}
        wrappers, roles = _layout(tuple(record))
        inner = [key for key in wrappers if isinstance(record[key], dict)]
        for role, key in roles:
            if key not in inner:
                self._usual.setdefault(role, []).append(record[key])
        for holder in (record[key] for key in inner):
            for role, key in _layout(tuple(holder))[1]:
                self._usual.setdefault(role, []).append(holder[key])

    def values(self, field: Field) -> list[Any]:
        """Every value that could be the field, best first. A path in the settings is the only one tried."""
        path = getattr(self._settings, field)
        return self._usual.get(field, []) if path is None else at_path(self._record, path)

    def of_a_message(self) -> EventRecord:
        """What a chat message has beside its role and text, under the keys that providers use."""
        return {key: values[0] for key, values in self._usual.items() if key in _MESSAGE_KEYS}


def at_path(value: Any, path: str) -> list[Any]:
    """The value at a dotted path, in a list that is empty if there is none. A key may itself hold dots."""
    first, _, rest = path.partition(".")
    if isinstance(value, dict):
        keys = _by_folded_name(tuple(value))
        if (whole := path if path in value else keys.get(folded_key(path))) is not None:
            return [value[whole]]
        key = first if first in value else keys.get(folded_key(first))
        return [] if key is None else at_path(value[key], rest)
    if isinstance(value, list) and first.isdecimal() and int(first) < len(value):
        return at_path(value[int(first)], rest) if rest else [value[int(first)]]
    return []


def event_time(value: Any) -> datetime | None:
    """Read ISO 8601, also with slashes; an epoch from seconds to nanoseconds; or the date of an email."""
    if (number := stored_number(value)) is not None and not (isinstance(value, str) and len(value) == 8):
        while number > _LATEST_MILLISECONDS:
            number /= 1000
        return stored_time(number) if number >= EARLIEST_EPOCH else None
    if not isinstance(value, str):
        return None
    if moment := stored_time(value):
        return moment
    from email.utils import parsedate_to_datetime

    try:
        # That parser would drop the "PM".
        return None if re.search(r"(?i)[ap]m\b", value) else in_utc(parsedate_to_datetime(value))
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    """The keys that may wrap others, and what each usual key holds. Events mostly share a few layouts."""
    found = _by_folded_name(keys)
    usual: list[tuple[str, str]] = [(field, name) for field, names in USUAL_NAMES.items() for name in names]
    usual += [(key, key) for key in _MESSAGE_KEYS]
    roles = [(role, found[folded_key(name)]) for role, name in usual if folded_key(name) in found]
    return [found[name] for name in _WRAPPERS if name in found], roles


@lru_cache(maxsize=1024)
def _by_folded_name(keys: tuple[str, ...]) -> dict[str, str]:
    return {folded_key(key): key for key in reversed(keys)}
