"""What `workspace.rules`, `workspace.review` and `workspace.archive` answer."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.plans import Plan
from tierscope_rules.decisions import ActionName, Evidence, Skipped


class RuleAction(Struct, frozen=True, kw_only=True):
    rule: str
    action: ActionName
    fact: str
    text: str | None
    reason: str
    outcome: Literal["delete", "archive", "create", "review"]
    collection: str
    owner: str | None
    source: str | None


class ThreadAction(Struct, frozen=True, kw_only=True):
    rule: str
    thread: str
    outcome: Literal["prune", "delete"]
    reason: str


class RulesPlan(Struct, frozen=True, kw_only=True):
    """What the rules would do. Hand its `plan` to `Workspace.apply`."""

    actions: tuple[RuleAction, ...]
    """One for each fact that is removed or created."""
    threads: tuple[ThreadAction, ...]
    review: tuple[RuleAction, ...]
    """Candidates that will join the review queue."""
    deferred: tuple[RuleAction, ...]
    """What cannot be written just now. `reason` says why, and a later run tries again."""
    skipped: tuple[Skipped, ...]
    refused: str | None
    """Why it cannot be applied, such as `limits.max_deletes`. Applying it then raises `Refused`."""
    plan: Plan


class RuleSummary(Struct, frozen=True, kw_only=True):
    name: str
    action: ActionName
    enabled: bool
    description: str
    """What it does, in one sentence."""


class ForecastWeek(Struct, frozen=True, kw_only=True):
    start: datetime
    by_rule: dict[str, int]
    """How many facts each rule will remove in the seven days from `start`, beyond those due now."""


class ReviewItem(Struct, frozen=True, kw_only=True):
    id: str
    rule: str
    action: ActionName
    text: str
    owner: str
    collection: str
    kind: str
    reason: str
    waits_because: str
    evidence: tuple[Evidence, ...]
    queued_at: datetime


class Archived(Struct, frozen=True, kw_only=True):
    id: str
    """The fact's id."""
    collection: str
    source: str
    text: str | None
    owner: str | None
    rule: str
    reason: str
    replaced_by: str | None
    archived_at: datetime
    fact: Fact
