"""Hand requests to the writers of the stores that they concern."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from tierscope.embedding import Embedders
from tierscope.writes.places import Places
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
    def __init__(self, writers: Writers, embedders: Embedders, places: Places) -> None:
        self.places = places
        self.writers = writers
        self.embedders = embedders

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
            store = self.writers.stores.at(location)
            change = self.writers.for_facts(store).prepare(its_requests, partial(self.embedders.embed, store))
            if change:
                self._require_own_places(location, its_requests, change)
                changes.append((Target(store.identity, FACTS), change))
        return changes

    def _require_own_places(self, location: str, requests: Sequence[FactRequest], change: Change) -> None:
        """A fact that already lies in the wrong place may still be edited, or put back as it was."""
        settled = {
            (r.fact.collection, r.fact.id, r.fact.owner) for r in requests if not isinstance(r, AddFact)
        }
        restored = {(r.collection, r.id) for r in requests if isinstance(r, AddFact) and r.stored}
        written = {
            (effect.where, effect.owner)
            for effect in change.effects
            if effect.action != "remove"
            and (effect.where, effect.id, effect.owner) not in settled
            and (effect.where, effect.id) not in restored
        }
        for collection, owner in written:
            if why := self.places.refusal(location, collection, owner):
                raise Refused(why)

    def threads(
        self, requests: Iterable[OnOneThread], progress: Progress = silent, *, recordings: bool = True
    ) -> Changes:
        """With `recordings`, a thread that is deleted takes its recorded requests with it."""
        self.writers.require_writable()
        changes, deleted = Changes(), []
        for location, asked in grouped(requests, lambda request: request.thread.source).items():
            deleted += [request.thread for request in asked if isinstance(request, DeleteThread)]
            if self.writers.is_only_recorded(location):
                asked = [request for request in asked if not isinstance(request, DeleteThread)]
            changes += self.threads_in(location, asked, progress) if asked else ()
        return changes + self._recorded_requests(deleted) if recordings and deleted else changes

    def _recorded_requests(self, deleted: Sequence[Thread]) -> Changes:
        stores = self.writers.stores
        recordings = [(store, writer) for store in stores if (writer := store.context_writer)]
        ids, going = {thread.id for thread in deleted}, {(thread.source, thread.id) for thread in deleted}
        keepers = [store.threads for store in stores if store.threads]
        if recordings and len(keepers) > 1:
            # Another store may have a thread with the same id, and the requests may be that one's.
            found = (thread for reader in keepers for thread in reader.threads(ThreadQuery()))
            ids -= {thread.id for thread in found if (thread.source, thread.id) not in going}
        return [
            (Target(store.identity, CONTEXTS), change)
            for store, writer in recordings
            if (change := writer.prepare_removal(sorted(ids)))
        ]

    def threads_in(self, location: str, requests: Sequence[ThreadRequest], progress: Progress) -> Changes:
        store = self.writers.stores.at(location)
        writer = self.writers.for_threads(store)
        if unknown := {type(request) for request in requests} - writer.accepts:
            raise Refused(f"{location} cannot take this kind of change ({unknown.pop().__name__.lower()}).")
        change = writer.prepare(requests, progress)
        return [(Target(store.identity, THREADS), change)] if change else []
