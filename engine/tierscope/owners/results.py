"""What `workspace.owners` answers."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tierscope.ledger.results import MemoryOperation
from tierscope_core.facts import Fact
from tierscope_core.threads import Thread


class Owner(Struct, kw_only=True):
    id: str
    threads: int = 0
    facts: int = 0
    last_seen: datetime | None = None
    """When a thread of theirs last grew or, if they have none, when a fact was last written."""


class OwnerEvent(Struct, frozen=True, kw_only=True):
    at: datetime | None
    what: Literal["said", "create", "update", "delete", "read"]
    thread: str | None
    turn: int | None
    text: str | None
    """Their message, the fact's text, or what a read asked for."""
    operation: MemoryOperation | None = None


class OwnerRecord(Struct, frozen=True, kw_only=True):
    id: str
    threads: tuple[Thread, ...]
    facts: tuple[Fact, ...]
    timeline: tuple[OwnerEvent, ...]
    """What they said and what memory did, oldest first."""
