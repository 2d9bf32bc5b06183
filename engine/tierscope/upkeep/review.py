"""`workspace.review` and `workspace.plan.review`: new facts and removals that wait for a person."""

import builtins
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from tierscope.state.entries import QueuedCandidate
from tierscope.state.shelves import REVIEW
from tierscope.state.tombstones import fact_tombstone
from tierscope.upkeep.drafts import PlanDraft, facts_by_id
from tierscope.upkeep.results import ReviewItem
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import Writers
from tierscope_core.backend import Store
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.facts import Fact, FactKey, FactQuery
from tierscope_core.plans import Plan, Tombstone
from tierscope_core.text.terms import wording
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock
from tierscope_rules.decisions import Candidate, RuleAction

ItemRef = ReviewItem | str
"""An item as it was listed, or its whole id."""
NO_EXPIRY = "{} keeps no expiry. Take `ttl` out of the rule, and apply the rules again."


class QueueEntry(NamedTuple):
    store: Store
    record: QueuedCandidate


def review_queue(writers: Writers) -> list[QueueEntry]:
    found = [
        QueueEntry(store, record)
        for store in writers.fact_stores
        for entry in writers.shelf(store, REVIEW).entries().values()
        if isinstance(record := entry.read(), QueuedCandidate)
    ]
    return sorted(found, key=lambda each: each.record.at)


class Review:
    def __init__(self, writers: Writers) -> None:
        self._writers = writers

    def list(self) -> builtins.list[ReviewItem]:
        """Those that have waited longest first."""
        return [self._item(entry) for entry in review_queue(self._writers)]

    def get(self, item: str) -> ReviewItem:
        """By its id, or a unique start or end of it."""
        return self._item(_find(item, review_queue(self._writers)))

    def _item(self, entry: QueueEntry) -> ReviewItem:
        candidate = entry.record.candidate
        return ReviewItem(
            id=candidate.id,
            rule=candidate.rule,
            action=candidate.action,
            text=candidate.text,
            owner=candidate.owner,
            collection=candidate.collection,
            kind=candidate.kind,
            reason=candidate.reason,
            waits_because=candidate.waits_because or "",
            evidence=candidate.evidence,
            queued_at=entry.record.at,
            stale=" ".join(_changes_since_queued(entry, self._writers)) or None,
        )


class ReviewPlans:
    def __init__(self, preparer: Preparer, now: Clock) -> None:
        self._now = now
        self._preparer = preparer
        self._writers = preparer.writers

    def approve(self, ids: ItemRef | Iterable[ItemRef], text: str | None = None) -> Plan:
        """Write the facts, and archive the episodes that they replace. `text` rewords a single one."""
        chosen, draft = self._chosen(ids), PlanDraft(self._preparer, self._now())
        if text is not None:
            draft.tombstones += _check_new_text(chosen, text)
        removals: dict[FactKey, RuleAction] = {}
        for (store, collection), entries in grouped(
            chosen, lambda entry: (entry.store, entry.record.candidate.collection)
        ).items():
            candidates = [entry.record.candidate for entry in entries]
            stored = facts_by_id(store, collection, {each.id for each in candidates})
            new = [each for each in candidates if each.id not in stored]
            if made := [structs.replace(c, text=text or c.text) for c in new if c.action != "supersede"]:
                draft.create(store.location, made)
            for each in new:
                removals |= {f.key: each.removal_of(f) for f in _unchanged(each, self._writers)}
        draft.remove(list(removals.values()))
        warnings = (why for entry in chosen for why in _changes_since_queued(entry, self._writers))
        return _dequeued("Approve", chosen, draft, warnings)

    def reject(self, ids: ItemRef | Iterable[ItemRef]) -> Plan:
        """Drop candidates. No rule proposes them again, unless this is undone."""
        chosen, draft = self._chosen(ids), PlanDraft(self._preparer, self._now())
        candidates = [entry.record.candidate for entry in chosen]
        draft.mark_used(candidates)
        draft.tombstones += (fact_tombstone(c.owner, c.text) for c in candidates if c.action != "supersede")
        return _dequeued("Reject", chosen, draft)

    def _chosen(self, ids: ItemRef | Iterable[ItemRef]) -> list[QueueEntry]:
        self._writers.require_writable()
        queue, chosen = review_queue(self._writers), {}
        for ref in [ids] if isinstance(ids, ReviewItem | str) else ids:
            id = ref if isinstance(ref, str) else ref.id
            chosen[id] = _find(id, queue)
            if (whole := chosen[id].record.candidate.id) != id:
                raise InvalidInput(f'"{id}" is only part of an id. A write needs it whole: {whole}')
        return list(chosen.values())


def _check_new_text(chosen: list[QueueEntry], text: str) -> list[Tombstone]:
    """Returns a tombstone for the old words if they differ, so that no rule proposes them again."""
    if len(chosen) != 1:
        raise InvalidInput("A new text fits one candidate only. Approve them one at a time.")
    if not text.strip():
        raise InvalidInput("The text is empty. To drop a candidate, reject it.")
    candidate = chosen[0].record.candidate
    if candidate.action == "supersede":
        raise InvalidInput("This item writes no new fact. To reword the newer one, use `facts edit`.")
    old = fact_tombstone(candidate.owner, candidate.text)
    return [] if old == fact_tombstone(candidate.owner, text) else [old]


def _dequeued(verb: str, chosen: list[QueueEntry], draft: PlanDraft, warnings: Iterable[str] = ()) -> Plan:
    """Finish the plan by taking the candidates off the queue."""
    for store, entries in grouped(chosen, lambda entry: entry.store).items():
        records = [entry.record for entry in entries]
        draft.put(store, REVIEW, {each.key: None for each in records}, (each.removal() for each in records))
    if len(chosen) == 1:
        return draft.plan(f"{verb} candidate {chosen[0].record.candidate.id}", warnings)
    return draft.plan(f"{verb} {counted(len(chosen), 'candidate')}", warnings)


def _changes_since_queued(entry: QueueEntry, writers: Writers) -> Iterator[str]:
    """What has changed in the stores, that whoever approves the candidate should know."""
    store, candidate = entry.store, entry.record.candidate
    if facts_by_id(store, candidate.collection, {candidate.id}):
        yield f"Fact {candidate.id} is already in the store, and stays as it is."
        return
    if candidate.ttl_seconds and not writers.keeps_expiry(store.location):
        yield NO_EXPIRY.format(store.location)
    gone = len(candidate.replaces) - len(_unchanged(candidate, writers))
    if gone and candidate.action == "supersede":
        yield f"One of the two facts behind {candidate.id} has changed or gone. Nothing is archived."
    elif gone:
        yield (
            f"Of the episodes behind {candidate.id}, {gone:,} were removed, changed or pinned "
            "since it was queued. Those are left alone."
        )
    if candidate.action == "promote" and store.facts:
        longest = max(re.findall(r"\w+", candidate.text), key=len, default=None)
        query = FactQuery(collection=candidate.collection, owner=candidate.owner, text=longest)
        for fact in store.facts.scan(query):
            newer = fact.created_at is None or fact.created_at >= entry.record.at
            if newer and wording(fact.text or "") == wording(candidate.text):
                yield f"Fact {fact.id} now says the same as {candidate.id}."


def _unchanged(candidate: Candidate, writers: Writers) -> list[Fact]:
    """Of the facts that the candidate replaces, those that still say the same and are not pinned."""
    stores = {store.location: store for store in writers.fact_stores}
    unchanged: list[Fact] = []
    if candidate.action == "supersede":
        store = stores.get(candidate.source or "")
        newer = facts_by_id(store, candidate.collection, {candidate.kept_id}) if store else {}
        if [fact.text for fact in newer.values()] != [candidate.text]:
            return []
    for (source, collection), seen in grouped(candidate.replaces, lambda f: (f.source, f.collection)).items():
        said = {fact.id: (fact.owner, fact.text) for fact in seen}
        stored = facts_by_id(stores[source], collection, said) if source in stores else {}
        unchanged += (f for f in stored.values() if said[f.id] == (f.owner, f.text) and not f.pinned)
    return unchanged


def _find(fragment: str, queue: list[QueueEntry]) -> QueueEntry:
    def describe(entry: QueueEntry) -> str:
        candidate = entry.record.candidate
        return f"{candidate.id}  for {candidate.collection}  ({entry.store.location})"

    chosen = pick(fragment, queue, noun="candidate", id_of=lambda e: e.record.candidate.id, describe=describe)
    if chosen is None:
        raise NotFound(f'No candidate has the id "{fragment}". `tierscope review list` shows the ids.')
    return chosen
