"""`workspace.review` and `workspace.plan.review`: new facts and removals that wait for a person."""

import builtins
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from tierscope.state.entries import QueuedCandidate
from tierscope.state.shelves import REVIEW
from tierscope.state.tombstones import fact_tombstone
from tierscope.upkeep.drafts import Draft, episodes_of, kept_id, present
from tierscope.upkeep.results import ReviewItem
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import Writers
from tierscope_core.backend import Store
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.plans import Plan
from tierscope_core.text.terms import wording
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock
from tierscope_rules.decisions import Candidate

ItemRef = ReviewItem | str
"""An item as it was listed, or its whole id."""


class Waiting(NamedTuple):
    store: Store
    record: QueuedCandidate

    @property
    def candidate(self) -> Candidate:
        return self.record.candidate

    def listed(self, writers: Writers) -> ReviewItem:
        candidate = self.candidate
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
            queued_at=self.record.at,
            stale=" ".join(self.outdated(writers)) or None,
        )

    def outdated(self, writers: Writers) -> Iterator[str]:
        """What has happened since it was queued, that whoever approves it should know."""
        candidate = self.candidate
        if present(self.store, candidate.collection, {candidate.id}):
            yield f"Fact {candidate.id} is already in the store, and stays as it is."
            return
        if candidate.action == "supersede":
            if not _standing(candidate, writers):
                yield f"One of the two facts behind {candidate.id} has changed or gone. Nothing is archived."
        elif gone := len(candidate.replaces) - len(_standing(candidate, writers)):
            yield (
                f"Of the episodes behind {candidate.id}, {gone:,} were removed, changed or pinned "
                "since it was queued. Those are left alone."
            )
        if candidate.action == "promote" and self.store.facts:
            longest = max(re.findall(r"\w+", candidate.text), key=len, default=None)
            query = FactQuery(collection=candidate.collection, owner=candidate.owner, text=longest)
            for fact in self.store.facts.scan(query):
                newer = fact.created_at is None or fact.created_at >= self.record.at
                if newer and wording(fact.text or "") == wording(candidate.text):
                    yield f"Fact {fact.id} now says the same as {candidate.id}."


def waiting(writers: Writers) -> list[Waiting]:
    found = [
        Waiting(store, record)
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
        return [each.listed(self._writers) for each in waiting(self._writers)]

    def get(self, item: str) -> ReviewItem:
        """By its id, or a unique start or end of it."""
        return _named(item, waiting(self._writers)).listed(self._writers)


class ReviewPlans:
    def __init__(self, preparer: Preparer, now: Clock) -> None:
        self._now = now
        self._preparer = preparer

    def approve(self, ids: ItemRef | Iterable[ItemRef], text: str | None = None) -> Plan:
        """Write the facts, and archive the episodes that they replace. `text` rewords a single one."""
        chosen = self._chosen(ids)
        if text is not None and len(chosen) != 1:
            raise InvalidInput("A new text fits one candidate only. Approve them one at a time.")
        if text is not None and not text.strip():
            raise InvalidInput("The text is empty. To drop a candidate, reject it.")
        if text is not None and chosen[0].candidate.action == "supersede":
            raise InvalidInput("This item writes no new fact. To reword the newer one, use `facts edit`.")
        draft, warnings = Draft(self._preparer, self._now()), list[str]()
        episodes = {}
        for (store, collection), items in grouped(
            chosen, lambda w: (w.store, w.candidate.collection)
        ).items():
            there = present(store, collection, {item.candidate.id for item in items})
            new = [item.candidate for item in items if item.candidate.id not in there]
            warnings += (why for item in items for why in item.outdated(self._preparer.writers))
            made = [each for each in new if each.action != "supersede"]
            if made:
                draft.create(store.location, [structs.replace(each, text=text or each.text) for each in made])
            for candidate in new:
                standing = _standing(candidate, self._preparer.writers)
                for removal in episodes_of(structs.replace(candidate, replaces=standing)):
                    episodes[removal.fact.source, removal.fact.collection, removal.fact.id] = removal
        draft.remove(list(episodes.values()))
        if text is not None:
            original = fact_tombstone(chosen[0].candidate.owner, chosen[0].candidate.text)
            if original != fact_tombstone(chosen[0].candidate.owner, text):
                draft.tombstones.append(original)
        return self._closed("Approve", chosen, draft, warnings)

    def reject(self, ids: ItemRef | Iterable[ItemRef]) -> Plan:
        """Drop candidates. No rule proposes them again, unless this is undone."""
        chosen = self._chosen(ids)
        draft = Draft(self._preparer, self._now())
        candidates = [item.candidate for item in chosen]
        draft.use_up(candidates)
        draft.tombstones += (fact_tombstone(c.owner, c.text) for c in candidates if c.action != "supersede")
        return self._closed("Reject", chosen, draft, [])

    def _closed(self, verb: str, chosen: list[Waiting], draft: Draft, warnings: list[str]) -> Plan:
        for store, items in grouped(chosen, lambda item: item.store).items():
            records = [item.record for item in items]
            draft.shelve(store, REVIEW, {each.key: None for each in records}, (r.removal() for r in records))
        name = (
            f"candidate {chosen[0].candidate.id}" if len(chosen) == 1 else counted(len(chosen), "candidate")
        )
        return draft.plan(f"{verb} {name}", warnings)

    def _chosen(self, ids: ItemRef | Iterable[ItemRef]) -> list[Waiting]:
        self._preparer.writers.require_writable()
        queue, chosen = waiting(self._preparer.writers), {}
        for ref in [ids] if isinstance(ids, ReviewItem | str) else ids:
            id = ref if isinstance(ref, str) else ref.id
            found = chosen[id] = _named(id, queue)
            if found.candidate.id != id:
                raise InvalidInput(
                    f'"{id}" is only part of an id. A write needs it whole: {found.candidate.id}'
                )
        return list(chosen.values())


def _standing(candidate: Candidate, writers: Writers) -> tuple[Fact, ...]:
    """The episodes that still say what they said, as they are now."""
    stores = {store.location: store for store in writers.fact_stores}
    standing: list[Fact] = []
    if candidate.action == "supersede":
        store = stores.get(candidate.source or "")
        newer = present(store, candidate.collection, {kept_id(candidate)}) if store else {}
        if [fact.text for fact in newer.values()] != [candidate.text]:
            return ()
    for (source, collection), seen in grouped(candidate.replaces, lambda f: (f.source, f.collection)).items():
        said = {fact.id: (fact.owner, fact.text) for fact in seen}
        there = present(stores[source], collection, said) if source in stores else {}
        standing += (f for f in there.values() if said[f.id] == (f.owner, f.text) and not f.pinned)
    return tuple(standing)


def _named(fragment: str, queue: list[Waiting]) -> Waiting:
    chosen = pick(
        fragment,
        queue,
        noun="candidate",
        id_of=lambda each: each.candidate.id,
        describe=lambda each: (
            f"{each.candidate.id}  for {each.candidate.collection}  ({each.store.location})"
        ),
    )
    if chosen is None:
        raise NotFound(f'No candidate has the id "{fragment}". `tierscope review list` shows the ids.')
    return chosen
