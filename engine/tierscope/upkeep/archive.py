"""`workspace.archive` and `workspace.plan.archive`: facts that rules took out of their stores."""

import builtins
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from tierscope.state.entries import ArchivedFact
from tierscope.state.shelves import ARCHIVE
from tierscope.upkeep.drafts import PlanDraft, facts_by_id
from tierscope.upkeep.results import Archived
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import Writers
from tierscope_core.backend import Store
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.plans import Plan
from tierscope_core.requests import AddFact
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock

ArchivedRef = Archived | str
"""An entry as it was listed, or a fact's whole id."""


class _ArchiveEntry(NamedTuple):
    store: Store
    key: bytes
    record: ArchivedFact

    def listed(self) -> Archived:
        record, fact = self.record, structs.replace(self.record.fact, source=self.store.location)
        return Archived(
            id=fact.id,
            collection=fact.collection,
            source=fact.source,
            text=fact.text,
            owner=fact.owner,
            rule=record.rule,
            reason=record.reason,
            replaced_by=record.replaced_by,
            archived_at=record.at,
            fact=fact,
        )


class Archive:
    def __init__(self, writers: Writers) -> None:
        self._writers = writers

    def list(self, *, collection: str | None = None, owner: str | None = None) -> builtins.list[Archived]:
        """The last archived first."""
        listed = (entry.listed() for entry in _entries(self._writers))
        return [
            each for each in listed if collection in (None, each.collection) and owner in (None, each.owner)
        ]

    def find(self, ids: Iterable[str], *, collection: str | None = None) -> builtins.list[Archived]:
        """Each id may be shortened. If one was archived twice, the later entry is returned."""
        listed = self.list(collection=collection)
        return [_find(id, listed) for id in ids]


class ArchivePlans:
    def __init__(self, preparer: Preparer, now: Clock) -> None:
        self._now = now
        self._preparer = preparer
        self._writers = preparer.writers

    def restore(self, ids: ArchivedRef | Iterable[ArchivedRef]) -> Plan:
        """Put facts back exactly as they were. It needs no embedder."""
        self._writers.require_writable()
        chosen = self._chosen([ids] if isinstance(ids, Archived | str) else ids)
        draft = PlanDraft(self._preparer, self._now())
        for store, entries in grouped(chosen, lambda entry: entry.store).items():
            draft.changes += self._preparer.facts((), {store.location: list(self._requests(store, entries))})
            draft.put(store, ARCHIVE, {e.key: None for e in entries}, (e.record.removal() for e in entries))
        name = f"fact {chosen[0].record.fact.id}" if len(chosen) == 1 else counted(len(chosen), "fact")
        return draft.plan(
            f"Restore {name} from the archive",
            ["A rule that still matches takes it out again. To keep it, pin it: tierscope facts pin ID"],
        )

    def _chosen(self, wanted: Iterable[ArchivedRef]) -> list[_ArchiveEntry]:
        entries, chosen = _entries(self._writers), {}
        by_id = grouped(entries, lambda entry: entry.record.fact.id)
        for ref in wanted:
            item = _find(ref, [e.listed() for e in by_id.get(ref, entries)]) if isinstance(ref, str) else ref
            if isinstance(ref, str) and item.id != ref:
                raise InvalidInput(f'"{ref}" is only part of an id. A write needs it whole: {item.id}')
            # Compared as text, since a NaN in the metadata equals nothing.
            found = next((e for e in by_id.get(item.id, ()) if repr(e.listed()) == repr(item)), None)
            if found is None:
                raise NotFound(f"Fact {item.id} is no longer in the archive.")
            chosen[item.fact.key] = found
        return list(chosen.values())

    def _requests(self, store: Store, entries: list[_ArchiveEntry]) -> Iterator[AddFact]:
        """A fact that is already back in its store needs no request."""
        with_vectors = self._writers.shelf(store, ARCHIVE).whole(entry.key for entry in entries)
        for collection, batch in grouped(entries, lambda entry: entry.record.fact.collection).items():
            in_store = facts_by_id(store, collection, {entry.record.fact.id for entry in batch})
            for _, key, record in batch:
                fact, vector = record.fact, with_vectors[key].floats()
                if (there := in_store.get(fact.id)) is None:
                    stored = record.stored | ({} if vector is None else {"vector": vector})
                    yield AddFact(
                        collection=collection,
                        id=fact.id,
                        text=fact.text,
                        metadata=fact.metadata,
                        stored=stored,
                    )
                elif there.text != fact.text or changed_keys(there.metadata, fact.metadata):
                    raise Refused(
                        f'"{collection}" now holds another fact {fact.id}, and a restore would lose it. '
                        "Delete that one first."
                    )


def _entries(writers: Writers) -> list[_ArchiveEntry]:
    found = [
        _ArchiveEntry(store, key, record)
        for store in writers.fact_stores
        for key, entry in reversed(writers.shelf(store, ARCHIVE).entries().items())
        if isinstance(record := entry.read(), ArchivedFact)
    ]
    return sorted(found, key=lambda entry: entry.record.at, reverse=True)


def _find(fragment: str, listed: list[Archived]) -> Archived:
    last = {each.fact.key: each for each in reversed(listed)}
    chosen = pick(
        fragment,
        last.values(),
        noun="archived fact",
        id_of=lambda each: each.id,
        describe=lambda each: f"{each.id}  in {each.collection}  ({each.source})",
        way_out="Give more of the id, or choose with --collection or --source.",
    )
    if chosen is None:
        raise NotFound(f'No archived fact has the id "{fragment}". `tierscope archive list` shows the ids.')
    return chosen
