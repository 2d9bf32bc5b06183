"""What the planner decides, and the `Memory` that it reads."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar, Literal, Protocol

from msgspec import Struct

from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.requests import DeleteThread, Prune
from tierscope_core.threads import Thread, ThreadQuery, ThreadState

ActionName = Literal["expire", "supersede", "decay", "promote", "consolidate", "retain"]
FactOutcome = Literal["delete", "archive", "create", "review"]

_PROVENANCE = ("thread_id", "message_id", "threads", "messages", "episodes")
"""The keys of a candidate's metadata that follow its evidence."""


class Evidence(Struct, frozen=True, kw_only=True):
    """A message or a fact that supports a candidate. The review queue stores it."""

    text: str
    at: datetime | None
    thread: str | None = None
    message: str | None = None
    fact: str | None = None


class Candidate(Struct, frozen=True, kw_only=True):
    """A fact that a rule would create, or a stored one that may supersede another. The queue stores it."""

    id: str
    """The same on every run for the same owner and words. It becomes the fact's id."""
    rule: str
    action: ActionName
    text: str
    owner: str
    collection: str
    source: str | None = None
    """The store to put it in. If None, the one that has the collection."""
    kind: str
    ttl_seconds: float | None = None
    metadata: dict[str, Any] = {}
    """What the rule adds, and the provenance: flat values that any store can hold."""
    reason: str
    evidence: tuple[Evidence, ...]
    waits_because: str | None = None
    """Why a person must approve it. None if it may be written at once."""
    replaces: tuple[Fact, ...] = ()
    """The facts that are archived when it is written."""

    @property
    def kept_id(self) -> str:
        """The id of the fact that takes the place of those in `replaces`."""
        return self.evidence[-1].fact or "" if self.action == "supersede" else self.id

    def outdates(self, queued: "Candidate") -> bool:
        """Whether the rule that queued that one now asks for something else. More evidence is no change."""
        return self.rule == queued.rule and self.action != "supersede" and self._asked() != queued._asked()

    def _asked(self) -> tuple[object, ...]:
        labels = {key: value for key, value in self.metadata.items() if key not in _PROVENANCE}
        return self.collection, self.kind, self.ttl_seconds, labels, bool(self.replaces)

    def as_fact(self) -> Fact:
        return Fact(
            id=self.id,
            collection=self.collection,
            source=self.source or "",
            text=self.text,
            owner=self.owner,
            kind=self.kind,
            metadata=self.metadata,
        )

    def proposal(self, reason: str) -> "RuleAction":
        outcome: FactOutcome = "review" if self.waits_because else "create"
        return RuleAction.on(self.as_fact(), self.rule, self.action, outcome, reason, candidate=self)

    def removal_of(self, fact: Fact) -> "RuleAction":
        """For one of the facts that it replaces."""
        reason = f"{'replaced by' if self.action == 'supersede' else 'consolidated into'} {self.kept_id}"
        return RuleAction.on(fact, self.rule, self.action, "archive", reason, self.kept_id, self)


class RuleAction(Struct, frozen=True, kw_only=True):
    """What a rule does to one fact. The planner makes it, a plan shows it, and the write is made from it."""

    rule: str
    action: ActionName
    fact: str
    text: str | None
    reason: str
    outcome: FactOutcome
    collection: str
    owner: str | None
    source: str | None
    record: Fact
    """The whole fact."""
    replaced_by: str | None
    candidate: Candidate | None
    """The candidate that this action creates, queues or makes way for."""

    not_in_json: ClassVar[tuple[str, ...]] = ("record", "replaced_by", "candidate")

    @staticmethod
    def on(
        fact: Fact,
        rule: str,
        action: ActionName,
        outcome: FactOutcome,
        reason: str,
        replaced_by: str | None = None,
        candidate: Candidate | None = None,
    ) -> "RuleAction":
        return RuleAction(
            rule=rule,
            action=action,
            fact=fact.id,
            text=fact.text,
            reason=reason,
            outcome=outcome,
            collection=fact.collection,
            owner=fact.owner,
            source=fact.source or None,
            record=fact,
            replaced_by=replaced_by,
            candidate=candidate,
        )

    def __hash__(self) -> int:
        return hash((self.rule, self.fact))  # a fact's metadata cannot be hashed


class ThreadAction(Struct, frozen=True):
    """What a `retain` rule does to one thread."""

    rule: str
    thread: str
    outcome: Literal["prune", "delete"]
    reason: str
    request: Prune | DeleteThread
    vacuum: bool

    not_in_json: ClassVar[tuple[str, ...]] = ("request", "vacuum")


class Skipped(Struct, frozen=True, kw_only=True):
    """Records that a rule would have judged, but could not or must not."""

    rule: str
    reason: str
    count: int
    ids: tuple[str, ...]
    """The first hundred of them."""


class Decisions(Struct, kw_only=True):
    removals: list[RuleAction] = []
    candidates: list[Candidate] = []
    threads: list[ThreadAction] = []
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
        """True if a person has deleted, rejected or forgotten these words."""

    def used(self, evidence: Evidence) -> bool:
        """True if this evidence has already led to a fact or to a rejection."""
