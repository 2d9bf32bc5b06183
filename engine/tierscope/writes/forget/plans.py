"""The first half of `forget`: find what to erase, and plan it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain

from msgspec import structs

from tierscope.sources.stores import Stores
from tierscope.state.database import StateDatabase
from tierscope.state.tombstones import Graveyard, fact_tombstone, forgotten_tombstone
from tierscope.writes.forget.ownership import Ownership
from tierscope.writes.forget.receipt import Receipt, is_accepted
from tierscope.writes.forget.traces import TraceSearch
from tierscope.writes.preparer import Changes, Preparer
from tierscope.writes.threads.plans import ThreadPlans
from tierscope.writes.writers import CONTEXTS, Writers, assemble, inferred_owners
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.facts import Fact
from tierscope_core.forgetting import MAX_LENGTH, Forgetting, Leftover
from tierscope_core.plans import Plan, Target
from tierscope_core.progress import Progress
from tierscope_core.requests import Blank, DeleteFact, DeleteThread
from tierscope_core.util.plurals import counted


@dataclass(eq=False, repr=False)
class ForgetPlans:
    _stores: Stores
    _state: StateDatabase
    _writers: Writers
    _preparer: Preparer
    _thread_plans: ThreadPlans
    _traces: TraceSearch
    _owner_key: str | None

    def check(
        self, text: str | None, owner: str | None, accept: Sequence[str], progress: Progress
    ) -> Receipt:
        forgetting, unowned, _ = self._resolve(text, owner, progress)
        return self._traces.search(forgetting, unowned, accept, progress)

    def plan(
        self, text: str | None, owner: str | None, accept: Sequence[str], force: bool, progress: Progress
    ) -> Plan:
        self._writers.require_writable()
        forgetting, unowned, known = self._resolve(text, owner, progress)
        progress("Searching facts", 0, None)
        facts = [*filter(forgetting.is_in, self._stores.facts())]
        deletable = [fact for fact in facts if self._writers.erases_facts(fact.source)]
        changes = self._thread_changes(forgetting, force, progress)
        changes += self._preparer.facts(DeleteFact(fact, forget=True) for fact in deletable)
        changes += self._recording_changes(forgetting)
        tombstones = [fact_tombstone(fact.owner, fact.text) for fact in facts if fact.text]
        writers = self._writers.all().values()
        remnants = [effect for writer in writers for effect in writer.remnants(forgetting)]
        for shelf, held in self._traces.shelved(forgetting):
            effects = [entry.read().removal() for entry in held.values()]
            tombstones += (fact_tombstone(effect.owner, effect.before) for effect in effects if effect.before)
            if shelf.target.store not in self._stores.identities:
                remnants += (structs.replace(effect, detail=f"of {shelf.target.store}") for effect in effects)
            elif change := shelf.prepare(dict.fromkeys(held), effects):
                changes.append((shelf.target, change))
        operations = len(self._traces.operations(forgetting))
        if owner is not None and not (changes or remnants or operations or owner in known):
            self._require_known_owner(forgetting, known, unowned, progress)
        doubts = [*unowned, *(doubt for writer in writers for doubt in writer.doubts(forgetting))]
        theirs = (thread for thread in self._stores.threads() if thread.id in forgetting.threads)
        plan = assemble(
            "Forget an owner" if text is None else "Forget a text",
            changes,
            effects=remnants,
            warnings=[
                *self._warnings(facts, operations, (d for d in doubts if not is_accepted(d, accept))),
                *(inferred_owners(theirs, facts) if owner else ()),
            ],
            tombstones=[*tombstones, forgotten_tombstone(forgetting)],
        )
        work = structs.replace(
            plan.work, kind="forget", forgetting=forgetting, unowned=tuple(unowned), accepted=tuple(accept)
        )
        effects = sorted(plan.effects, key=lambda effect: (effect.owner is None, effect.owner or ""))
        return structs.replace(plan, effects=tuple(effects), undo="never", work=work)

    def _resolve(
        self, text: str | None, owner: str | None, progress: Progress
    ) -> tuple[Forgetting, list[Leftover], set[str]]:
        """Return what to forget, the records that may be the owner's, and all known owners."""
        if (text is None) == (owner is None):
            raise InvalidInput("Give either a text or an owner to forget.")
        if not (text or owner or "").strip():
            raise InvalidInput("What to forget is empty.")
        if text and len(text) > MAX_LENGTH:
            raise InvalidInput(f"The text is longer than {MAX_LENGTH:,} characters. Forget it in parts.")
        if owner is None:
            return Forgetting(text=text), [], set()
        progress("Finding what is theirs", 0, None)
        threads = [*self._stores.threads()]
        ownership = Ownership(owner, self._stores, threads, self._facts(), self._owner_key)
        linked, spared = set(), set()
        for fact in self._facts():
            if fact.owner is None and ownership.of_fact(fact) == "theirs":
                linked.add((fact.collection, fact.id))
            elif fact.owner == owner and ownership.of_fact(fact) != "theirs":
                spared.add((fact.collection, fact.id))
        forgetting = Forgetting(
            owner=owner,
            threads=ownership.thread_ids,
            facts=frozenset(linked),
            spared=frozenset(spared),
            longer_ids=frozenset(each for each in ownership.known - {owner} if owner in each),
        )
        return forgetting, self._traces.unowned(ownership, forgetting), ownership.known

    def _facts(self) -> Iterator[Fact]:
        return chain(self._stores.facts(), self._traces.archived())

    def _require_known_owner(
        self, forgetting: Forgetting, known: set[str], unowned: list[Leftover], progress: Progress
    ) -> None:
        """An owner who matches nothing is probably a typo, unless an earlier forget removed them."""
        if forgotten_tombstone(forgetting) in Graveyard(self._state, self._stores.identities):
            return
        found = self._traces.search(forgetting, unowned, (), progress)
        if not found.has_traces:
            owner = forgetting.owner or ""
            close = [each for each in known if each.casefold() == owner.strip().casefold()]
            hint = "".join(f' Did you mean "{each}"?' for each in close or get_close_matches(owner, known, 1))
            doubts = "".join(f"\n  {each.reason} {each.way_out}" for each in found.left)
            raise NotFound(f'Nothing is known to belong to "{owner}", so nothing was erased.{hint}{doubts}')

    def _thread_changes(self, forgetting: Forgetting, force: bool, progress: Progress) -> Changes:
        stores = [store for store in self._stores if store.thread_writer]
        writable = {store.location for store in stores}
        threads = [thread for thread in self._stores.threads() if thread.source in writable]
        if forgetting.owner is not None:
            threads = [thread for thread in threads if forgetting.is_theirs(thread.owner, thread.id)]
            changes = self._preparer.threads(map(DeleteThread, threads), progress, recordings=False)
        else:
            changes, request = [], Blank(forgetting)
            for store in stores:
                owners = {thread.id: thread.owner for thread in threads if thread.source == store.location}
                for target, change in self._preparer.threads_in(store.location, [request], progress):
                    # A writer sees only rows, and a thread's owner may be inferred from other stores.
                    owned = (structs.replace(e, owner=e.owner or owners.get(e.where)) for e in change.effects)
                    changes.append((target, structs.replace(change, effects=tuple(owned))))
        touched = {effect.where for _, change in changes for effect in change.effects}
        # A run in progress holds the text in memory, and would write it back.
        for thread in threads:
            if thread.id in touched and not force:
                self._thread_plans.require_idle(thread)
        return changes

    def _recording_changes(self, forgetting: Forgetting) -> Changes:
        return [
            (Target(store.identity, CONTEXTS), change)
            for store in self._stores
            if (writer := store.context_writer)
            and (change := writer.prepare(forgetting, [*forgetting.threads]))
        ]

    def _warnings(self, facts: list[Fact], operations: int, doubts: Iterable[Leftover]) -> Iterator[str]:
        if operations:
            yield f"{counted(operations, 'earlier operation')} held it, and can no longer be undone."
        if pinned := sum(fact.pinned for fact in facts):
            yield f"This deletes {counted(pinned, 'pinned fact')}."
        for store in self._stores:
            yield from store.gaps()
            deletes_messages = any(fact.logged and fact.source == store.location for fact in facts)
            keeps_threads = store.threads and not (store.thread_writer or deletes_messages)
            keeps_requests = store.contexts and not (store.threads or store.context_writer)
            if store.fact_writer and not store.fact_writer.erases:
                yield (
                    f"tierscope cannot erase from {store.location}, and to invalidate a fact is not to erase "
                    "it. Whatever it holds will be named and left as it is."
                )
            elif keeps_threads or keeps_requests or (store.facts and not store.fact_writer):
                yield f"tierscope only reads {store.location}. Whatever it holds will be named, not erased."
        yield from (f"Not erased: {each.location}: {each.reason}" for each in self._stores.unread())
        yield from (f"Not erased: {each.reason}" for each in doubts)
