"""Hand requests to the writers of the stores that they concern."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from tierscope.embedding import Embedders
from tierscope.writes.places import Places
from tierscope.writes.targets import FACTS, THREADS, Writers
from tierscope_core.errors import Refused
from tierscope_core.plans import Change, Target
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest, OnOneThread, ThreadRequest

Changes = list[tuple[Target, Change]]


class Preparer:
    def __init__(self, writers: Writers, embedders: Embedders, places: Places) -> None:
        self.places = places
        self.writers = writers
        self._embedders = embedders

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
            store = self.writers.store_at(location)
            change = self.writers.for_facts(store).prepare(
                its_requests, partial(self._embedders.embed, store)
            )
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
                raise Refused(f"{why} Nothing was changed.")

    def threads(self, requests: Iterable[OnOneThread], progress: Progress = silent) -> Changes:
        by_store: dict[str, list[ThreadRequest]] = {}
        for request in requests:
            by_store.setdefault(request.thread.source, []).append(request)
        self.writers.require_writable()
        return [change for at, asked in by_store.items() for change in self.threads_in(at, asked, progress)]

    def threads_in(self, location: str, requests: Sequence[ThreadRequest], progress: Progress) -> Changes:
        store = self.writers.store_at(location)
        writer = self.writers.for_threads(store)
        if unknown := {type(request) for request in requests} - writer.accepts:
            raise Refused(f"{location} cannot take this kind of change ({unknown.pop().__name__.lower()}).")
        change = writer.prepare(requests, progress)
        return [(Target(store.identity, THREADS), change)] if change else []
