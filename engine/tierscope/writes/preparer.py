"""Have each store's writer turn requests into a change, without writing anything."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from tierscope.embedding.embedders import Embedders
from tierscope.sources.stores import Stores
from tierscope.writes.placement import Placement
from tierscope.writes.writers import CONTEXTS, FACTS, THREADS, Writers
from tierscope_core.errors import Refused
from tierscope_core.plans import Change, Target
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import (
    AddFact,
    DeleteFact,
    DeleteThread,
    EditFact,
    FactRequest,
    OnOneThread,
    ThreadRequest,
)
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.groups import grouped

Changes = list[tuple[Target, Change]]


class Preparer:
    def __init__(self, stores: Stores, writers: Writers, embedders: Embedders, places: Placement) -> None:
        self._stores = stores
        self._embedders = embedders
        self.writers = writers
        self.places = places

    def facts(
        self, requests: Iterable[EditFact | DeleteFact], added: Mapping[str, Sequence[AddFact]] = {}
    ) -> Changes:
        """A request on a fact goes to that fact's store. `added` lists new facts by store location."""
        self.writers.require_writable()
        by_store: dict[str, list[FactRequest]] = {location: list(adds) for location, adds in added.items()}
        for request in requests:
            by_store.setdefault(request.fact.source, []).append(request)
        changes = []
        for location, its_requests in by_store.items():
            store = self._stores.at(location)
            change = self.writers.for_facts(store).prepare(
                its_requests, partial(self._embedders.embed, store)
            )
            if change:
                self._require_right_collections(location, its_requests, change)
                changes.append((Target(store.identity, FACTS), change))
        return changes

    def _require_right_collections(
        self, location: str, requests: Sequence[FactRequest], change: Change
    ) -> None:
        """Refuse to put a fact into another person's collection, unless it is or was there already."""
        existing = {
            (r.fact.collection, r.fact.id, r.fact.owner) for r in requests if not isinstance(r, AddFact)
        }
        restored = {(r.collection, r.id) for r in requests if isinstance(r, AddFact) and r.stored}
        written = {
            (effect.where, effect.owner)
            for effect in change.effects
            if effect.action != "remove"
            and (effect.where, effect.id, effect.owner) not in existing
            and (effect.where, effect.id) not in restored
        }
        for collection, owner in written:
            if why := self.places.refusal(location, collection, owner):
                raise Refused(why)

    def threads(
        self, requests: Iterable[OnOneThread], progress: Progress = silent, *, recordings: bool = True
    ) -> Changes:
        """With `recordings`, deleting a thread also deletes its recorded requests."""
        self.writers.require_writable()
        changes, deleted = Changes(), []
        for location, asked in grouped(requests, lambda request: request.thread.source).items():
            deleted += [request.thread for request in asked if isinstance(request, DeleteThread)]
            if self.writers.is_only_recorded(location):
                asked = [request for request in asked if not isinstance(request, DeleteThread)]
            changes += self.threads_in(location, asked, progress) if asked else ()
        return changes + self._recorded_requests(deleted) if recordings and deleted else changes

    def _recorded_requests(self, deleted: Sequence[Thread]) -> Changes:
        recordings = [(store, writer) for store in self._stores if (writer := store.context_writer)]
        ids, being_deleted = (
            {thread.id for thread in deleted},
            {(thread.source, thread.id) for thread in deleted},
        )
        readers = [store.threads for store in self._stores if store.threads]
        if recordings and len(readers) > 1:
            # Another store may have a thread with the same id, and the requests may be that one's.
            found = (thread for reader in readers for thread in reader.threads(ThreadQuery()))
            ids -= {thread.id for thread in found if (thread.source, thread.id) not in being_deleted}
        return [
            (Target(store.identity, CONTEXTS), change)
            for store, writer in recordings
            if (change := writer.prepare_removal(sorted(ids)))
        ]

    def threads_in(self, location: str, requests: Sequence[ThreadRequest], progress: Progress) -> Changes:
        store = self._stores.at(location)
        writer = self.writers.for_threads(store)
        if unknown := {type(request) for request in requests} - writer.accepts:
            raise Refused(f"{location} cannot take this kind of change ({unknown.pop().__name__.lower()}).")
        change = writer.prepare(requests, progress)
        return [(Target(store.identity, THREADS), change)] if change else []
