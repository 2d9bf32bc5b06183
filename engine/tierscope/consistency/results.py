"""What a comparison of facts finds."""

from msgspec import Struct

from tierscope_core.facts import Fact


class FactGroup(Struct, frozen=True, kw_only=True):
    """Facts of one owner and collection that repeat or contradict each other."""

    reason: str
    sure: bool
    """False where the wording only suggests it, and a person should look."""
    owner: str | None
    collection: str
    facts: tuple[Fact, ...]
    """The one to keep comes first: of a conflict, the newest."""
    removable: tuple[str, ...] = ()
    """The ids of those that can go without losing anything that still holds."""
