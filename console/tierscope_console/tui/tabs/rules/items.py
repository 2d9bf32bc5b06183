"""Matches, candidates and archived facts, in the one shape that the tab lists."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console.tui.links import Link, ToFact, ToSnapshot
from tierscope_console.views.text import NO_TEXT, UNKNOWN
from tierscope_console.views.units import age, timestamp

if TYPE_CHECKING:
    from tierscope import Archived, ReviewItem, RuleAction, RulesPlan
    from tierscope_rules.decisions import Evidence


@dataclass(frozen=True, slots=True)
class EvidenceLink:
    """A message or a fact behind an item, and the link to it."""

    text: str
    where: str
    link: Link | None


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleItem:
    id: str
    rule: str
    outcome: str
    text: str
    reason: str
    owner: str | None = None
    collection: str | None = None
    archived: "Archived | None" = None
    count: int = 1
    more: dict[str, str] = field(default_factory=dict)
    leads: tuple[EvidenceLink, ...] = ()

    @property
    def link(self) -> Link | None:
        """To the record itself, where the stores hold one."""
        if self.outcome in ("prune", "drop"):
            return ToSnapshot(self.id)
        if self.outcome in ("delete", "archive"):
            return ToFact(self.id, self.collection)
        return None


def matches(plan: "RulesPlan") -> Iterator[RuleItem]:
    for action in (*plan.actions, *plan.review):
        yield _fact_item(action, action.fact, action.outcome)
    for thread in plan.threads:
        outcome = "drop" if thread.outcome == "delete" else "prune"
        text = f"thread {thread.thread}"
        yield RuleItem(id=thread.thread, rule=thread.rule, outcome=outcome, text=text, reason=thread.reason)
    for action in plan.deferred:
        yield _fact_item(action, action.fact, "deferred")
    for skip in plan.skipped:
        yield RuleItem(
            id=skip.reason,
            rule=skip.rule,
            outcome="skipped",
            text=f"{skip.count:,} left alone",
            reason=skip.reason,
            count=skip.count,
            more={"ids": ", ".join(skip.ids) + ", …" * (skip.count > len(skip.ids))},
        )


def candidate(item: "ReviewItem", now: datetime) -> RuleItem:
    more = {"waits": item.waits_because, **({"stale": item.stale} if item.stale else {})}
    leads = tuple(_lead(evidence, now) for evidence in item.evidence)
    return replace(_fact_item(item, item.id, "waiting"), more=more, leads=leads)


def archived(item: "Archived") -> RuleItem:
    newer, more = item.replaced_by, {"since": timestamp(item.archived_at)}
    leads = (EvidenceLink("The fact that replaced it", newer, ToFact(newer)),) if newer else ()
    return replace(_fact_item(item, item.id, "archived"), archived=item, more=more, leads=leads)


def _fact_item(fact: "RuleAction | ReviewItem | Archived", id: str, outcome: str) -> RuleItem:
    return RuleItem(
        id=id,
        rule=fact.rule,
        outcome=outcome,
        text=fact.text or NO_TEXT,
        reason=fact.reason,
        owner=fact.owner,
        collection=fact.collection,
    )


def _lead(evidence: "Evidence", now: datetime) -> EvidenceLink:
    when = age(evidence.at, now)
    if evidence.fact:
        return EvidenceLink(evidence.text, f"fact · {when}", ToFact(evidence.fact))
    link = ToSnapshot(evidence.thread, message=evidence.message) if evidence.thread else None
    return EvidenceLink(evidence.text, f"{evidence.thread or UNKNOWN} · {when}", link)
