"""What the ledger answers."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from msgspec import Struct, field

from tierscope.index.calls import Call
from tierscope_core.facts import Fact


class Retrieved(Struct, frozen=True):
    fact: str | None
    text: str


class MemoryOperation(Struct, kw_only=True, eq=False):
    op: Literal["create", "update", "delete", "read"]
    fact: str | None = None
    collection: str | None = None
    text: str | None = None
    """The fact's whole text after a write."""
    before: str | None = None
    version: int | None = None
    """Which of the fact's texts a write made, from 1."""
    query: str | None = None
    results: list[Retrieved] = []
    thread: str | None = None
    turn: int | None = None
    snapshot: str | None = None
    tool: str | None = None
    """The tool or the state key. `tierscope` stands for a write in the journal."""
    at: datetime | None = None
    origin: Literal["recorded", "inferred"] = "inferred"
    """`recorded` if an id or a store's own history ties it to the fact."""
    call: Call | None = None

    not_in_json: ClassVar[tuple[str, ...]] = ("call",)


class Version(Struct, kw_only=True, eq=False):
    """One text that a fact had."""

    fact: Fact
    """The fact as it read then. Its id is empty if nothing shows it."""
    since: datetime | None
    until: datetime | None = None
    made: MemoryOperation | None = None
    ended: MemoryOperation | None = None
    stored: Fact | None = None
    """The fact as it is now, unless it is gone."""
    is_current: bool = False
    """The store holds this very text."""
    values: tuple[str, ...] = ()
    """The texts in it that a reader would show, whatever labels it puts between them."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The metadata that its writes set."""
    previous: "Version | None" = None

    @property
    def text(self) -> str:
        return self.fact.text or ""

    def existed(self, moment: datetime | None) -> bool:
        """Whether it had been written by then."""
        return not (moment and self.since and self.since > moment)

    def had_ended(self, moment: datetime | None) -> bool:
        return self.ended is not None and not (moment and self.until and self.until > moment)


class TurnMemory(Struct, frozen=True, kw_only=True):
    turn: int
    at: datetime | None
    user: str
    reply: str | None
    memory: tuple[MemoryOperation, ...]
