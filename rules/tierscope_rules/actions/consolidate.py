"""`consolidate`: episodes that say the same become one fact that cites them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from tierscope_core.facts import Fact
from tierscope_core.forgetting import BLANK
from tierscope_core.metadata.scopes import Scope, may_differ_in_scope, scope_metadata, scope_of
from tierscope_core.text.groups import Known, same_groups
from tierscope_core.text.statements import read
from tierscope_core.text.thresholds import Certainty
from tierscope_rules.actions.candidates import (
    ASKS_FOR_REVIEW,
    DECLINED,
    RuleSkips,
    candidate_id,
    danger_in,
    json_list,
    known_from,
)
from tierscope_rules.decisions import Candidate, Evidence, Memory, Skipped
from tierscope_rules.fact_times import UNDATED
from tierscope_rules.schema import Consolidate, Rule

_SOURCE = "consolidate"

Episodes = dict[tuple[str, str, Scope], list[Fact]]
"""The episodes of each store, collection and scope."""


def consolidate(
    rule: Rule, facts: Sequence[Fact], memory: Memory, now: datetime, existing: Sequence[Fact]
) -> tuple[list[Candidate], list[Skipped]]:
    """`facts` are the episodes that the rule may claim, and `existing` all the facts that stay."""
    action = rule.consolidate
    assert action is not None
    skips = RuleSkips(rule.name)
    by_scope = _episodes_by_scope(facts, now, skips)
    settled = _settled(existing, by_scope)
    candidates = []
    for (_, collection, scope), episodes in sorted(by_scope.items(), key=lambda item: repr(item[0])):
        if len(episodes) < action.min_facts:
            continue
        owner = scope.owner or ""
        target = (action.to.collection or collection).replace("{owner}", owner)
        known = known_from(settled[target, scope], owner)
        for group, text, is_sure in _groups(episodes, owner, action.min_facts, known):
            candidate = _candidate(rule.name, action, owner, group, text, is_sure)
            if any(memory.declined(owner, said) for said in {one.text for one in candidate.evidence}):
                skips.add(DECLINED, *(fact.id for fact in group))
            else:
                candidates.append(candidate)
    # Episodes of two collections may lead to one fact in a third.
    merged: dict[str, Candidate] = {}
    for candidate in candidates:
        merged.setdefault(candidate.id, candidate)
    return list(merged.values()), skips.listed()


def _episodes_by_scope(facts: Sequence[Fact], now: datetime, skips: RuleSkips) -> Episodes:
    """Oldest first."""
    by_scope: Episodes = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (fact.created_at or UNDATED, fact.id)):
        if not fact.text or BLANK in fact.text or fact.pinned or _is_consolidated(fact):
            continue
        if fact.owner is None or (scope := scope_of(fact)) is None:
            skips.add("the fact has no owner", fact.id)
        elif fact.expired(now):
            skips.add("the fact has expired", fact.id)
        elif fact.created_at is None or fact.created_at <= now:
            by_scope[fact.source, fact.collection, scope].append(fact)
    return by_scope


def _settled(existing: Sequence[Fact], by_scope: Episodes) -> dict[tuple[str, Scope | None], list[Fact]]:
    """The facts of each collection and scope that are no episodes."""
    episodes = {fact.key for some in by_scope.values() for fact in some}
    settled: dict[tuple[str, Scope | None], list[Fact]] = defaultdict(list)
    for fact in existing:
        is_episode = fact.kind == "episodic" or fact.key in episodes
        if _is_consolidated(fact) or not is_episode:
            settled[fact.collection, scope_of(fact)].append(fact)
    return settled


def _is_consolidated(fact: Fact) -> bool:
    return (fact.metadata or {}).get("source") == _SOURCE


def _groups(
    episodes: Sequence[Fact], owner: str, at_least: int, known: Known
) -> Iterator[tuple[list[Fact], str, bool]]:
    """Each new group, with its best text and whether it is surely one statement. Those come first."""
    texts = [fact.text or "" for fact in episodes]
    left = list(range(len(episodes)))
    for strictness in (Certainty.SURE, Certainty.LIKELY):
        groups = same_groups([texts[at] for at in left], owner, strictness)
        large = [[left[at] for at in group] for group in groups if len(group) >= at_least]
        # The fullest wording is kept, so that archiving the others loses nothing.
        size = {text: len(read(text, owner).terms) for text in {texts[at] for group in large for at in group}}
        for group in sorted(large, key=lambda group: -max(size[texts[at]] for at in group)):
            counts = Counter(texts[at] for at in group)
            text = max(counts, key=lambda text: (size[text], counts[text]))
            if size[text] and not known.covers(text):
                known.add(text)
                yield [episodes[at] for at in group], text, strictness == Certainty.SURE
        left = sorted(set(left).difference(*large))


def _candidate(
    rule: str, action: Consolidate, owner: str, group: list[Fact], text: str, is_sure: bool
) -> Candidate:
    to, first = action.to, group[0]
    collection = (to.collection or first.collection).replace("{owner}", first.owner or "{owner}")
    waits = danger_in(text)
    if waits is None and not is_sure:
        waits = "the episodes agree only loosely"
    if waits is None and action.then == "archive" and any(may_differ_in_scope(first, f) for f in group):
        waits = "the episodes differ in an id, which may say whose or where each is"
    scope = scope_metadata(first)
    return Candidate(
        id=candidate_id(text, owner, collection, *sorted(map(str, scope.items()))),
        rule=rule,
        action="consolidate",
        text=text,
        owner=owner,
        collection=collection,
        source=first.source if collection == first.collection else None,
        kind=to.kind,
        ttl_seconds=to.ttl.total_seconds() if to.ttl else None,
        metadata=to.metadata
        | scope
        | {"source": _SOURCE, "rule": rule, "episodes": json_list(f.id for f in group)},
        reason=f"{len(group)} episodes say the same",
        evidence=tuple(
            Evidence(
                text=fact.text or "",
                at=fact.created_at,
                thread=fact.provenance.thread,
                message=fact.provenance.message,
                fact=fact.id,
            )
            for fact in group
        ),
        waits_because=waits or (ASKS_FOR_REVIEW if action.review else None),
        replaces=tuple(group) if action.then == "archive" else (),
    )
