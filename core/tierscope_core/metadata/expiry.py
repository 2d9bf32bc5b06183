"""When a fact expires. Lists, rules and deletes all go by this one reading.

Facts are deleted by their expiry, so a doubt always resolves to the later time, or to none at all.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from tierscope_core.errors import InvalidInput
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import (
    EARLIEST,
    is_date,
    later,
    stored_number,
    stored_period,
    stored_time,
    typed_duration,
)

EPOCHS_START = 1e9
"""September 2001. A smaller number is a year, a date or a duration, and not an epoch."""

_FIRST_EPOCH = datetime.fromtimestamp(EPOCHS_START, UTC)
_DAY = 86400
_UNITS = {"ms": 0.001, "min": 60, "minute": 60, "hr": 3600, "hour": 3600, "day": _DAY, "week": 7 * _DAY}
_UNITS |= {"month": 31 * _DAY, "year": 366 * _DAY}
_MEANS_UNSET = {"", "0", "never", "none", "null"}
_QUARTER_DAY = 6 * 3600


class Expiry(NamedTuple):
    at: datetime | None = None
    key: str | None = None
    """The metadata key that gives it."""
    fault: str | None = None
    """A sentence on why that key cannot be trusted. The fact then never expires."""
    from_insert_time: bool = False
    """Whether it is a TTL that was counted from when the store inserted the row."""


def read_expiry(
    metadata: Mapping[str, Any],
    moment_keys: Sequence[str],
    ttl_keys: Sequence[str],
    created: object,
    inserted_at: datetime | None,
    zone: tzinfo | None,
) -> Expiry:
    """The first key that is set decides. `created` is the stored value that gives the time of creation."""
    for key in (*moment_keys, *ttl_keys):
        if str(value := metadata[key]).strip().lower() == "never":
            return Expiry()
        if not is_unset(value):
            return _read(key, value, key in ttl_keys, created, inserted_at, zone)
    return Expiry()


def _read(
    key: str, value: Any, is_ttl: bool, created: object, inserted_at: datetime | None, zone: tzinfo | None
) -> Expiry:
    made = stored_period(created, zone)
    is_garbled = made is not None and made[1] < EARLIEST
    made_from = None if made is None or is_garbled else made[0]
    if not is_ttl:
        return _moment(key, value, made_from, zone)
    span = lifetime(key, value)
    if span is None:
        return Expiry(key=key, fault=f"{key} is not a duration.")
    if isinstance(span, datetime):
        if made_from is None and _may_be_decades(float(value), span, inserted_at):
            return Expiry(key=key, fault=f"{key} may be a moment or a very long duration.")
        return _moment(key, value, made_from, zone)
    start = made[1] if made else inserted_at
    if start is None or is_garbled:
        return Expiry(key=key, fault=f"{key} needs a time of creation, which is missing or garbled.")
    return Expiry(later(start, span), key, from_insert_time=made is None)


def lifetime(key: str, value: object) -> timedelta | datetime | None:
    """Read a TTL in the unit that its key names. As in DynamoDB, it may hold an epoch instead."""
    unit = next((size for name, size in _UNITS.items() if folded_key(key).endswith((name, f"{name}s"))), 1)
    number = stored_number(value)
    try:
        if number is None:
            return (typed_duration(value) or None) if isinstance(value, str) else None
        if unit == 1 and number > EPOCHS_START:
            return stored_time(number)
        return timedelta(seconds=number * unit) if number > 0 else None
    except (InvalidInput, OverflowError):
        return None


def is_unset(value: object) -> bool:
    return value.strip().lower() in _MEANS_UNSET if isinstance(value, str) else not value


def _moment(key: str, value: object, made_from: datetime | None, zone: tzinfo | None) -> Expiry:
    period = stored_period(value, zone)
    is_epoch = stored_number(value) is not None and not is_date(value)
    if period is None or period[1] < (_FIRST_EPOCH if is_epoch else EARLIEST):
        return Expiry(key=key, fault=f"{key} is not a time.")
    # Allow for a writer that rounds down to expire a new fact at once: by a second, or by a day.
    rounding = timedelta(days=1) if is_date(value) else timedelta(seconds=1)
    if made_from and later(period[1], rounding) < made_from:
        return Expiry(key=key, fault=f"{key} is before the fact was created.")
    return Expiry(period[1], key)


def _may_be_decades(seconds: float, as_moment: datetime, inserted_at: datetime | None) -> bool:
    """True if the number may be a TTL of decades: fifty years in seconds is also a day in 2019."""
    if inserted_at:
        return inserted_at - as_moment > timedelta(days=365)
    return seconds % _QUARTER_DAY == 0
