"""When a fact was made, used or changed, and when it expires.

Where there is no time to trust, a method returns a string in its place: the reason to skip the fact.
"""

from datetime import UTC, datetime, timedelta

from tierscope_core.conventions import Conventions, Role
from tierscope_core.facts import Fact

EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
"""An earlier time is a counter, a duration or a language's zero date."""
NEVER = datetime.max.replace(tzinfo=UTC)
UNDATED = datetime.min.replace(tzinfo=UTC)
"""Sorts what has no time first."""

_GARBLED_CREATION = "its time of creation is garbled"
_OPT_IN = "the store's insert time counts only with use_insert_time: true"


def later(start: datetime, wait: timedelta) -> datetime:
    try:
        return start + wait
    except OverflowError:
        return NEVER


class FactTimes:
    def __init__(self, conventions: Conventions, use_insert_time: bool) -> None:
        self._conventions = conventions
        self._use_insert_time = use_insert_time

    def created(self, fact: Fact) -> datetime | str:
        if fact.created_at and (fact.created_from != "store" or self._use_insert_time):
            return fact.created_at if fact.created_at >= EARLIEST else _GARBLED_CREATION
        if self._garbled("created", fact):
            return _GARBLED_CREATION
        return "its time of creation is missing" + (f", and {_OPT_IN}" if fact.created_at else "")

    def used(self, fact: Fact) -> datetime | str | None:
        return self._optional("used", fact, fact.last_used_at, "its time of last use is garbled")

    def updated(self, fact: Fact) -> datetime | str | None:
        return self._optional("updated", fact, fact.updated_at, "its time of last change is garbled")

    def expires(self, fact: Fact) -> datetime | str | None:
        if fact.expires_at is None:
            if not fact.expiry_unreadable:
                return None
            start = self.created(fact) if self._counts_a_ttl(fact) else None
            return f"it has a TTL, but {start}" if isinstance(start, str) else "its expiry is garbled"
        if isinstance(start := self.created(fact), str) and self._counts_a_ttl(fact):
            return f"it has a TTL, but {start}"
        return fact.expires_at if fact.expires_at >= EARLIEST else "its expiry is garbled"

    def _optional(self, role: Role, fact: Fact, found: datetime | None, fault: str) -> datetime | str | None:
        if found is None:
            return fault if self._garbled(role, fact) else None
        return found if found >= EARLIEST else fault

    def _garbled(self, role: Role, fact: Fact) -> bool:
        return bool(fact.notes) and any(
            f"{key} is not a time." in fact.notes
            for key, _ in self._conventions.readers(role, fact.metadata or {})
        )

    def _counts_a_ttl(self, fact: Fact) -> bool:
        """Whether its expiry is a span from its creation, rather than a moment."""
        return self._meaning("expires", fact) is None and isinstance(self._meaning("ttl", fact), timedelta)

    def _meaning(self, role: Role, fact: Fact) -> object:
        metadata = fact.metadata or {}
        meanings = (read(metadata[key]) for key, read in self._conventions.readers(role, metadata))
        return next((meaning for meaning in meanings if meaning is not None), None)
