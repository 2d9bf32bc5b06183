"""Collect the changes of a run or a review into a plan, in an order in which a crash loses nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import structs

from tierscope.state.entries import ArchivedFact, Entry, QueuedCandidate
from tierscope.state.shelves import ARCHIVE, REVIEW
from tierscope.state.tombstones import evidence_tombstone, retired_tombstone
from tierscope.writes.preparer import Changes, Preparer
from tierscope.writes.writers import assemble
from tierscope_core.backend import Store
from tierscope_core.facts import Fact, Provenance
from tierscope_core.plans import Effect, Plan, Target, Tombstone
from tierscope_core.requests import AddFact, DeleteFact
from tierscope_core.util.groups import grouped
from tierscope_rules.decisions import Candidate, RuleAction


def facts_by_id(store: Store, collection: str, ids: Collection[str]) -> dict[str, Fact]:
    """The facts that have these ids now."""
    return {fact.id: fact for fact in store.facts.named(collection, [*ids])} if store.facts else {}


class PlanDraft:
    """Changes are applied in the order of the calls. A call that raises leaves the draft as it was."""

    def __init__(self, preparer: Preparer, now: datetime) -> None:
        self.changes: Changes = []
        self.tombstones: list[Tombstone] = []
        self._preparer = preparer
        self._writers = preparer.writers
        self._now = now

    def create(self, location: str, candidates: Sequence[Candidate]) -> None:
        self.changes += self._preparer.facts((), {location: [self._new_fact(each) for each in candidates]})
        self.mark_used(candidates)

    def mark_used(self, candidates: Iterable[Candidate]) -> None:
        """Keep their evidence from leading to another candidate."""
        self.tombstones += (evidence_tombstone(each) for c in candidates for each in c.evidence)

    def remove(self, removals: Sequence[RuleAction]) -> None:
        """A fact is in the archive before it leaves its store."""
        archived = [each for each in removals if each.outcome == "archive"]
        for location, batch in grouped(archived, lambda each: each.record.source).items():
            self._archive(self._writers.stores.at(location), batch)
        erases = {at: self._writers.erases_facts(at) for at in {each.record.source for each in removals}}
        why = {}
        for each in removals:
            verb = each.outcome if erases[each.record.source] else "invalidate"
            why[each.collection, each.fact] = f"{verb}d by {each.rule}: {each.reason}"
        for target, change in self._preparer.facts(DeleteFact(each.record) for each in removals):
            effects = tuple(structs.replace(e, detail=why.get((e.where, e.id or ""))) for e in change.effects)
            self.changes.append((target, structs.replace(change, effects=effects)))
        self.tombstones += (
            retired_tombstone(r.owner, r.text, self._now) for r in removals if r.owner and r.text
        )

    def queue(
        self, candidates: Iterable[Candidate], outdated: Iterable[tuple[Store, QueuedCandidate]]
    ) -> None:
        """`outdated` entries leave the queue in the same change, since a new one may have the same key."""
        wanted: dict[Store, dict[bytes, Entry | None]] = defaultdict(dict)
        effects: dict[Store, list[Effect]] = defaultdict(list)
        for store, old in outdated:
            wanted[store][old.key] = None
            effects[store].append(structs.replace(old.removal(), detail="its rule has changed"))
        for new in candidates:
            store = self._writers.stores.at(new.source or "")
            record = QueuedCandidate(candidate=new, at=self._now)
            wanted[store][record.key] = Entry.of(new.owner, record)
            effects[store].append(structs.replace(record.removal().reversed(), detail=new.waits_because))
        for store, entries in wanted.items():
            self.put(store, REVIEW, entries, dict.fromkeys(effects[store]))

    def put(
        self, store: Store, name: str, wanted: Mapping[bytes, Entry | None], effects: Iterable[Effect] = ()
    ) -> None:
        """Change the archive or the review queue. None under a key removes its entry."""
        shelf = self._writers.shelf(store, name)
        if change := shelf.prepare(wanted, effects):
            self.changes.append((shelf.target, change))

    def plan(self, summary: str, warnings: Iterable[str] = (), reclaim: Iterable[Target] = ()) -> Plan:
        return assemble(summary, self.changes, warnings=warnings, tombstones=self.tombstones, reclaim=reclaim)

    def _archive(self, store: Store, removals: Sequence[RuleAction]) -> None:
        assert store.facts is not None
        entries = {}
        for removal, stored in zip(removals, store.facts.stored([r.record for r in removals]), strict=True):
            record = ArchivedFact(
                fact=removal.record,
                stored={name: value for name, value in stored.items() if name != "vector"},
                rule=removal.rule,
                reason=removal.reason,
                replaced_by=removal.replaced_by,
                at=self._now,
            )
            entries[record.key] = Entry.of(removal.owner, record, stored.get("vector"))
        self.put(store, ARCHIVE, entries)

    def _new_fact(self, candidate: Candidate) -> AddFact:
        said = next((each for each in candidate.evidence if each.thread and each.fact is None), None)
        ttl = candidate.ttl_seconds
        return AddFact(
            collection=candidate.collection,
            id=candidate.id,
            text=candidate.text,
            metadata=dict(candidate.metadata),
            owner=candidate.owner,
            kind=candidate.kind,
            created_at=self._now,
            expires_at=None if ttl is None else self._now + timedelta(seconds=ttl),
            provenance=Provenance(thread=said.thread, message=said.message) if said else None,
        )
