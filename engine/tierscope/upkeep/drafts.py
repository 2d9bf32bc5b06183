"""Turn what rules and reviews write into a plan, ordered so that a kill at any point loses nothing."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from msgspec import structs

from tierscope.state.entries import ArchivedFact, Entry, QueuedCandidate
from tierscope.state.shelves import ARCHIVE, REVIEW
from tierscope.state.tombstones import evidence_tombstone, retired_tombstone
from tierscope.writes.preparer import Changes, Preparer
from tierscope.writes.writers import assemble
from tierscope_core.backend import Store
from tierscope_core.facts import Fact, FactQuery, Provenance
from tierscope_core.plans import Effect, Plan, Target, Tombstone
from tierscope_core.requests import AddFact, DeleteFact
from tierscope_core.util.groups import grouped
from tierscope_rules.decisions import Candidate, Removal

_MOST_LOOKUPS = 20


def present(store: Store, collection: str, ids: Collection[str]) -> dict[str, Fact]:
    """The facts that have these ids now."""
    if store.facts is None:
        return {}
    found: Iterable[Fact] = (fact for id in ids for fact in store.facts.find(id))
    if len(ids) > _MOST_LOOKUPS:
        found = store.facts.scan(FactQuery(collection=collection))
    return {fact.id: fact for fact in found if fact.collection == collection and fact.id in ids}


def kept_id(candidate: Candidate) -> str:
    """The id of the fact that takes the place of those that the candidate replaces."""
    return candidate.evidence[-1].fact or "" if candidate.action == "supersede" else candidate.id


def episodes_of(candidate: Candidate) -> list[Removal]:
    verb = "replaced by" if candidate.action == "supersede" else "consolidated into"
    return [
        Removal(
            rule=candidate.rule,
            action=candidate.action,
            fact=fact,
            then="archive",
            reason=f"{verb} {kept_id(candidate)}",
            replaced_by=kept_id(candidate),
        )
        for fact in candidate.replaces
    ]


class Draft:
    """Changes are applied in the order of the calls. A call that raises leaves the draft as it was."""

    def __init__(self, preparer: Preparer, now: datetime) -> None:
        self.changes: Changes = []
        self.tombstones: list[Tombstone] = []
        self._preparer = preparer
        self._writers = preparer.writers
        self._now = now

    def create(self, location: str, candidates: Sequence[Candidate]) -> None:
        self.changes += self._preparer.facts((), {location: [self._new_fact(each) for each in candidates]})
        self.use_up(candidates)

    def use_up(self, candidates: Iterable[Candidate]) -> None:
        self.tombstones += (evidence_tombstone(each) for c in candidates for each in c.evidence)

    def remove(self, removals: Sequence[Removal]) -> None:
        """A fact is in the archive before it leaves its store."""
        archived = [removal for removal in removals if removal.then == "archive"]
        for location, its_removals in grouped(archived, lambda removal: removal.fact.source).items():
            self._archive(self._writers.stores.at(location), its_removals)
        erases = {at: self._writers.erases_facts(at) for at in {removal.fact.source for removal in removals}}
        why = {
            (r.fact.collection, r.fact.id): f"{r.then if erases[r.fact.source] else 'invalidate'}d "
            f"by {r.rule}: {r.reason}"
            for r in removals
        }
        for target, change in self._preparer.facts(DeleteFact(removal.fact) for removal in removals):
            effects = tuple(structs.replace(e, detail=why.get((e.where, e.id or ""))) for e in change.effects)
            self.changes.append((target, structs.replace(change, effects=effects)))
        facts = (removal.fact for removal in removals)
        self.tombstones += (
            retired_tombstone(f.owner, f.text, self._now) for f in facts if f.owner and f.text
        )

    def queue(self, location: str, candidates: Sequence[Candidate]) -> None:
        records = [QueuedCandidate(candidate=candidate, at=self._now) for candidate in candidates]
        self.shelve(
            self._writers.stores.at(location),
            REVIEW,
            {record.key: Entry.of(record.candidate.owner, record) for record in records},
            (structs.replace(r.removal().reversed(), detail=r.candidate.waits_because) for r in records),
        )

    def shelve(
        self, store: Store, name: str, wanted: dict[bytes, Entry | None], effects: Iterable[Effect] = ()
    ) -> None:
        shelf = self._writers.shelf(store, name)
        if change := shelf.prepare(wanted, effects):
            self.changes.append((shelf.target, change))

    def plan(self, summary: str, warnings: Iterable[str] = (), reclaim: Iterable[Target] = ()) -> Plan:
        return assemble(summary, self.changes, warnings=warnings, tombstones=self.tombstones, reclaim=reclaim)

    def _archive(self, store: Store, removals: Sequence[Removal]) -> None:
        assert store.facts is not None
        entries: dict[bytes, Entry | None] = {}
        for removal, stored in zip(removals, store.facts.stored([r.fact for r in removals]), strict=True):
            record = ArchivedFact(
                fact=removal.fact,
                stored={name: value for name, value in stored.items() if name != "vector"},
                rule=removal.rule,
                reason=removal.reason,
                replaced_by=removal.replaced_by,
                at=self._now,
            )
            entries[record.key] = Entry.of(removal.fact.owner, record, stored.get("vector"))
        self.shelve(store, ARCHIVE, entries)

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
