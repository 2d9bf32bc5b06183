"""The owner of a thread whose metadata names none. Signs that disagree leave it unknown."""

import json
from collections.abc import Hashable, Iterator

from msgspec import structs

from tierscope.index.calls import calls_in
from tierscope.index.index import Index
from tierscope.index.update import OWNER_OF
from tierscope.ledger import texts
from tierscope.ledger.landings import is_written_during, landings
from tierscope.ledger.lookup import FactLookup
from tierscope.sources.stores import Stores
from tierscope_core.backend import ThreadReader
from tierscope_core.history import History
from tierscope_core.metadata.scopes import is_small_number, owners_named
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped

MOST_FACTS = 100_000
"""Beyond this many, facts are not indexed merely to list threads."""
_CALLS_FOLLOWED = 40

Sign = tuple[set[str], str]
"""Who it may be, and why."""


class ThreadOwners:
    def __init__(self, stores: Stores, index: Index) -> None:
        self._stores, self._index = stores, index
        self._known: tuple[Hashable, set[str], set[str], dict[str, str]] | None = None

    def with_owner(self, thread: Thread, reader: ThreadReader) -> Thread:
        of_facts, everyone, recorded = self._people()
        signs = [*self._by_writes(thread, reader)] if of_facts else []
        if thread.id in recorded:
            signs.append(({recorded[thread.id]}, "the recorder saw it in the run's context"))
        named = {each for each in owners_named(thread.id, everyone) if not is_small_number(each)}
        if named:
            signs.append((named, "it is part of the thread's id"))
        agreed = set.intersection(*(owners for owners, _ in signs)) if signs else set()
        if len(agreed) != 1:
            return thread
        reason = "; ".join(dict.fromkeys(why for _, why in signs))
        return structs.replace(thread, owner=min(agreed), owner_origin="inferred", owner_reason=reason)

    def _people(self) -> tuple[set[str], set[str], dict[str, str]]:
        """The owners of facts, all known owners, and the owner of each recorded thread."""
        stores, known = self._stores, self._known
        version = tuple(store.version() for store in stores if store.facts or store.contexts)
        if known is None or known[0] != version:
            of_facts: set[str] = set()
            with stores.despite_damage():
                count = sum(c.facts for reader in stores.fact_readers.values() for c in reader.collections())
                if 0 < count <= MOST_FACTS:
                    with self._index.with_all_facts():
                        of_facts = self._index.fact_owners()
            recorded = {
                id: owner
                for each in stores.recorded_apart()
                if (owner := each.thread.owner)
                for id in (each.thread.id, *each.aliases)
            }
            known = self._known = version, of_facts, of_facts | stores.people().owners, recorded
        return known[1:]

    def _by_writes(self, thread: Thread, reader: ThreadReader) -> Iterator[Sign]:
        def work_out() -> str:
            with self._index.with_all_facts():
                written_to = self._written_to(History(thread, reader.steps(thread.id)))
            return json.dumps([sorted(owners) for owners in written_to])

        stamp = thread.head, thread.snapshots, sorted(self._stores.fact_readers)
        for owners in json.loads(self._index.cached(OWNER_OF, thread, stamp, work_out)):
            yield set(owners), "it wrote this owner's facts"

    def _written_to(self, history: History) -> list[set[str]]:
        """For each write, the owners of the facts that it may have made."""
        calls = [call for call in calls_in(history) if not (call.in_state or texts.has_failed(call))]
        calls = calls[-_CALLS_FOLLOWED:]
        by_call = grouped(landings(calls, FactLookup(self._index, ())), lambda landing: id(landing.call))
        found = []
        for call in calls:
            facts = [each.fact for each in by_call.get(id(call), ()) if is_written_during(each.fact, call)]
            made = [token for token in texts.ids_in(call) if texts.is_random_id(token)]
            # A short answer with one id confirms a write. A longer one lists what a search found.
            if len(made) == 1 and len(call.result or "") < 3 * len(made[0]):
                facts = self._index.facts_with_id(made[0]) or facts
            if owners := {fact.owner for fact in facts if fact.owner}:
                found.append(owners)
        return found
