"""What the planner is given, and what it decides. It reads through `Memory`, and writes nothing."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.threads import Thread, ThreadQuery, ThreadState

ActionName = Literal["expire", "supersede", "decay", "promote", "consolidate", "retain"]


class Evidence(Struct, frozen=True, kw_only=True):
    """A message or a fact that a new fact rests on."""

    text: str
    at: datetime | None
    thread: str | None = None
    message: str | None = None
    fact: str | None = None


class Candidate(Struct, frozen=True, kw_only=True):
    """A fact that a rule would create; or, for `supersede`, a stored one that may replace another."""

    id: str
    """The same on every run for the same owner and words. It becomes the fact's id."""
    rule: str
    action: ActionName
    text: str
    owner: str
    collection: str
    source: str | None = None
    """The store to put it in, where the collection's name does not tell."""
    kind: str
    ttl_seconds: float | None = None
    metadata: dict[str, Any] = {}
    """What the rule adds, and the provenance: flat values that any store can hold."""
    reason: str
    evidence: tuple[Evidence, ...]
    waits_because: str | None = None
    """Why a person must approve it. None if it may be written at once."""
    replaces: tuple[Fact, ...] = ()
    """The episodes that are archived when it is written."""


class Removal(Struct, frozen=True, kw_only=True):
    rule: str
    action: ActionName
    fact: Fact
    then: Literal["delete", "archive"]
    reason: str
    replaced_by: str | None = None


class Retention(Struct, frozen=True, kw_only=True):
    rule: str
    thread: Thread
    then: Literal["prune", "delete"]
    keep: int = 1
    older_than: datetime | None = None
    vacuum: bool = False
    reason: str


class Skipped(Struct, frozen=True, kw_only=True):
    """Records that a rule would have judged, but could not or must not."""

    rule: str
    reason: str
    count: int
    ids: tuple[str, ...]
    """The first hundred."""


class Decisions(Struct, kw_only=True):
    removals: list[Removal] = []
    candidates: list[Candidate] = []
    retentions: list[Retention] = []
    skipped: list[Skipped] = []


class Explanation(Struct, frozen=True, kw_only=True):
    """What one rule makes of one fact."""

    rule: str
    action: ActionName
    matched: bool
    """Whether it claims the fact now."""
    reason: str
    due_at: datetime | None = None
    """When it will claim the fact, if nothing changes."""
    then: Literal["delete", "archive"] | None = None


class Due(Struct, frozen=True, kw_only=True):
    """The rule that will remove a fact, and when. A time in the past means at the next run."""

    rule: str
    at: datetime
    then: Literal["delete", "archive"]


class Memory(Protocol):
    def facts(self, query: FactQuery) -> Iterator[Fact]: ...

    def threads(self, query: ThreadQuery) -> Iterator[Thread]: ...

    def history(self, thread: Thread) -> History: ...

    def head(self, thread: Thread) -> ThreadState: ...

    def declined(self, owner: str, text: str) -> bool:
        """Whether a person deleted, rejected or forgot these words, or a rule has already retired them."""

    def used(self, evidence: Evidence) -> bool:
        """Whether this sentence of this message has already led to a fact or to a rejection."""
