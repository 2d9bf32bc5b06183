"""When a fact was made, used or changed, and when it expires.

If a time is missing or garbled, a method returns a string instead: the reason to skip the fact.
"""

from datetime import UTC, datetime
from typing import Literal

from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions, Role
from tierscope_core.util.times import EARLIEST

UNDATED = datetime.min.replace(tzinfo=UTC)
"""A sort key that puts undated records first."""

_GARBLED_CREATION = "its time of creation is garbled"
_OPT_IN = "the store's insert time counts only with use_insert_time: true"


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

    def age_start(self, role: Literal["created", "used"], fact: Fact) -> datetime | str | None:
        """Like `created` or `used`, but a bare date or a time with no zone counts as late as it can."""
        start = self.created(fact) if role == "created" else self.used(fact)
        if isinstance(start, datetime) and (fact.notes or self._conventions.zone):
            return max(start, self._conventions.latest(role, fact.metadata or {}) or start)
        return start

    def expires(self, fact: Fact) -> datetime | str | None:
        if fact.expiry_assumed and isinstance(start := self.created(fact), str):
            return f"it has a TTL, but {start}"
        return fact.expires_at or ("its expiry is garbled" if fact.expiry_unreadable else None)

    def _optional(self, role: Role, fact: Fact, found: datetime | None, fault: str) -> datetime | str | None:
        if found is None:
            return fault if self._garbled(role, fact) else None
        return found if found >= EARLIEST else fault

    def _garbled(self, role: Role, fact: Fact) -> bool:
        return bool(fact.notes) and any(
            f"{key} is not a time." in fact.notes
            for key, _ in self._conventions.readers(role, fact.metadata or {})
        )
