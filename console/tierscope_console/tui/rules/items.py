"""Matches, candidates and archived facts, in the one shape that the tab lists."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console import wording
from tierscope_console.tui.links import Link, ToFact, ToSnapshot

if TYPE_CHECKING:
    from tierscope.upkeep.results import Archived, ReviewItem, RulesPlan
    from tierscope_rules.decisions import Evidence, RuleAction

NO_TEXT = "(no text)"


@dataclass(frozen=True, slots=True)
class Lead:
    """Something that an item rests on, and the way to it."""

    text: str
    where: str
    link: Link | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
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
    leads: tuple[Lead, ...] = ()

    @property
    def link(self) -> Link | None:
        """To the record itself, where the stores hold one."""
        if self.outcome in ("prune", "drop"):
            return ToSnapshot(self.id)
        if self.outcome in ("delete", "archive"):
            return ToFact(self.id, self.collection)
        return None


def matches(plan: "RulesPlan") -> Iterator[Item]:
    for action in (*plan.actions, *plan.review):
        yield _match(action, action.outcome)
    for thread in plan.threads:
        outcome = "drop" if thread.outcome == "delete" else "prune"
        text = f"thread {thread.thread}"
        yield Item(id=thread.thread, rule=thread.rule, outcome=outcome, text=text, reason=thread.reason)
    for action in plan.deferred:
        yield _match(action, "deferred")
    for skip in plan.skipped:
        yield Item(
            id=skip.reason,
            rule=skip.rule,
            outcome="skipped",
            text=f"{skip.count:,} left alone",
            reason=skip.reason,
            count=skip.count,
            more={"ids": ", ".join(skip.ids) + ", …" * (skip.count > len(skip.ids))},
        )


def candidate(item: "ReviewItem", now: datetime) -> Item:
    return Item(
        id=item.id,
        rule=item.rule,
        outcome="waiting",
        text=item.text,
        reason=item.reason,
        owner=item.owner,
        collection=item.collection,
        more={"waits": item.waits_because, **({"stale": item.stale} if item.stale else {})},
        leads=tuple(_lead(evidence, now) for evidence in item.evidence),
    )


def archived(item: "Archived") -> Item:
    newer = item.replaced_by
    return Item(
        id=item.id,
        rule=item.rule,
        outcome="archived",
        text=item.text or NO_TEXT,
        reason=item.reason,
        owner=item.owner,
        collection=item.collection,
        archived=item,
        more={"since": wording.timestamp(item.archived_at)},
        leads=(Lead("The fact that replaced it", newer, ToFact(newer)),) if newer else (),
    )


def _match(action: "RuleAction", outcome: str) -> Item:
    return Item(
        id=action.fact,
        rule=action.rule,
        outcome=outcome,
        text=action.text or NO_TEXT,
        reason=action.reason,
        owner=action.owner,
        collection=action.collection,
    )


def _lead(evidence: "Evidence", now: datetime) -> Lead:
    age = wording.age(evidence.at, now)
    if evidence.fact:
        return Lead(evidence.text, f"fact · {age}", ToFact(evidence.fact))
    link = ToSnapshot(evidence.thread, message=evidence.message) if evidence.thread else None
    return Lead(evidence.text, f"{evidence.thread or wording.UNKNOWN} · {age}", link)
