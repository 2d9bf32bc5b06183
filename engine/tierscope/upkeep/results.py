"""What `workspace.rules`, `workspace.review` and `workspace.archive` answer."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.plans import Plan
from tierscope_core.progress import Progress, silent
from tierscope_core.util.plurals import counted
from tierscope_rules.decisions import ActionName, Evidence, RuleAction, Skipped, ThreadAction

if TYPE_CHECKING:
    from tierscope.writes.executor import Outcome

_SUMMARY_PARTS = (
    ("deleted", "delete", "fact"),
    ("archived", "archive", "fact"),
    ("created", "create", "fact"),
    ("queued", "queue", "candidate"),
    ("threads_pruned", "prune", "thread"),
    ("threads_deleted", "delete", "thread"),
    ("deferred", "defer", "fact"),
)


class RulesPlan(Struct, frozen=True, kw_only=True):
    """What the rules would do. To carry it out, hand its `plan` to `Workspace.apply`."""

    actions: tuple[RuleAction, ...]
    """One for each fact that is removed or created."""
    threads: tuple[ThreadAction, ...]
    review: tuple[RuleAction, ...]
    """Candidates that will join the review queue."""
    deferred: tuple[RuleAction, ...]
    """What cannot be written just now. `reason` says why, and a later run tries again."""
    skipped: tuple[Skipped, ...]
    refused: str | None
    """Why it cannot be applied, such as `limits.max_deletes`. Preparing it then raises `Refused`."""
    notes: tuple[str, ...]
    """Why a rule may match nothing, such as a collection that no attached store has."""
    preparer: Callable[["RulesPlan", Progress], "PreparedRules"]

    not_in_json: ClassVar[tuple[str, ...]] = ("preparer",)

    def prepare(self, progress: Progress = silent) -> "PreparedRules":
        """Read the rows and embed the new facts. A fact with no embedder is deferred."""
        return self.preparer(self, progress)

    @property
    def plan(self) -> Plan:
        """Prepared on each use, which can be slow. Its warnings name what is deferred."""
        return self.prepare().plan

    @property
    def has_work(self) -> bool:
        return bool(self.actions or self.threads or self.review or self.deferred)

    @property
    def counts(self) -> dict[str, int]:
        facts = Counter(action.outcome for action in self.actions)
        threads = Counter(action.outcome for action in self.threads)
        return {
            "deleted": facts["delete"],
            "archived": facts["archive"],
            "created": facts["create"],
            "queued": len(self.review),
            "threads_pruned": threads["prune"],
            "threads_deleted": threads["delete"],
            "deferred": len(self.deferred),
            "skipped": sum(each.count for each in self.skipped),
        }

    @property
    def summary(self) -> str:
        """Such as `delete 3 facts, queue 1 candidate`."""
        counts = self.counts
        parts = [
            f"{verb} {counted(counts[name], noun)}" for name, verb, noun in _SUMMARY_PARTS if counts[name]
        ]
        return ", ".join(parts) or "nothing to do"


class PreparedRules(NamedTuple):
    shown: RulesPlan
    """What `plan` will really do."""
    plan: Plan


class AppliedRules(Struct, frozen=True, kw_only=True):
    shown: RulesPlan
    """What was done, unless its `refused` is set."""
    plan: Plan | None = None
    outcome: "Outcome | None" = None
    """Both are None if it was refused."""


class WatchRun(Struct, frozen=True, kw_only=True):
    at: datetime
    dry_run: bool
    operation: str | None = None
    error: str | None = None
    """Why the run was not applied."""
    plan: RulesPlan | None = None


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
    """A queued `Candidate` as callers see it. It is a type of its own, as `Candidate` is a stored format."""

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
    stale: str | None = None
    """What has changed in the stores since it was queued, if that bears on it."""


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
