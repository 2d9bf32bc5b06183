"""What a comparison of facts finds."""

from msgspec import Struct

from tierscope_core.facts import Fact


class FactGroup(Struct, frozen=True, kw_only=True):
    """Facts of one scope and collection that repeat or contradict each other."""

    reason: str
    sure: bool
    """False where the signs are weak. Even a sure conflict may be two true facts: see `removable`."""
    owner: str | None
    collection: str
    facts: tuple[Fact, ...]
    """The one to keep comes first: of a conflict, the newest."""
    removable: tuple[str, ...] = ()
    """The ids of exact copies, and of those that the metadata shows to be replaced."""
