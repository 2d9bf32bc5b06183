"""What the parts of a workspace share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from tierscope_core.backend import Store
from tierscope_core.settings import Settings
from tierscope_core.times import typed_time


@dataclass(frozen=True)
class Attached:
    stores: list[Store]
    settings: Settings
    pinned_now: datetime | None
    warn: Callable[[str], None]

    def now(self) -> datetime:
        return self.pinned_now or datetime.now(UTC)

    def moment(self, given: datetime | str | None) -> datetime | None:
        return None if given is None else typed_time(given, self.now())
