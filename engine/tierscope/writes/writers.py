"""Find the writer that a plan or the journal names, and put writers' changes together as a plan."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tierscope.sources.stores import Stores
from tierscope.state.database import StateDatabase
from tierscope_core.backend import Store
from tierscope_core.errors import Refused
from tierscope_core.facts import Fact
from tierscope_core.plans import UNDO_FROM_BEST_TO_WORST, Change, Effect, Plan, Target, Tombstone, Work
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_core.writers import FactWriter, ThreadWriter, Writer

if TYPE_CHECKING:
    from tierscope.state.shelves import Shelf

CONTEXTS, FACTS, THREADS = "contexts", "facts", "threads"


class Writers:
    def __init__(self, stores: Stores, state: StateDatabase, read_only: bool) -> None:
        self._read_only = read_only
        self._state = state
        self.stores = stores
        self.fact_stores = [store for store in stores if store.facts]

    def require_writable(self) -> None:
        if self._read_only:
            raise Refused("Writes are off, by --read-only or by read_only in the settings.")

    def for_facts(self, store: Store) -> FactWriter:
        if store.fact_writer is None:
            raise _only_read(store, "facts")
        return store.fact_writer

    def erases_facts(self, location: str) -> bool:
        writer = self.stores.at(location).fact_writer
        return writer is not None and writer.erases

    def keeps_expiry(self, location: str) -> bool:
        writer = self.stores.at(location).fact_writer
        return writer is None or writer.keeps_metadata

    def location(self, target: Target) -> str:
        """What a person calls the store. A database server's identity is a number."""
        return next((store.location for store in self.stores if store.identity == target.store), target.store)

    def is_only_recorded(self, location: str) -> bool:
        """True for a recording, whose threads can only be deleted."""
        store = self.stores.at(location)
        return store.threads is None and store.context_writer is not None

    def for_threads(self, store: Store) -> ThreadWriter:
        if store.thread_writer is None:
            raise _only_read(store, "threads")
        return store.thread_writer

    def shelf(self, store: Store, name: str) -> "Shelf":
        """The store's archive or its review queue."""
        from tierscope.state.shelves import Shelf

        return Shelf(self._state, Target(store.identity, name))

    def all(self) -> dict[Target, Writer]:
        """The stores' own writers, without the shelves."""
        return {
            Target(store.identity, part): writer
            for store in self.stores
            for part, writer in writers_of(store).items()
        }

    def find(self, target: Target) -> Writer | None:
        if target.part in (THREADS, FACTS, CONTEXTS):
            return self.all().get(target)
        shelves = (self.shelf(s, target.part) for s in self.fact_stores if s.identity == target.store)
        return next(shelves, None)

    def at(self, target: Target) -> Writer:
        writer = self.find(target)
        if writer is None:
            raise Refused(f"This was recorded on {target.store}, which is not attached. Add it with -s.")
        return writer


def _only_read(store: Store, tier: str) -> Refused:
    return Refused(f"tierscope only reads the {tier} of {store.location}. {store.why_read_only}".rstrip())


def writers_of(store: Store) -> dict[str, Writer]:
    parts = {THREADS: store.thread_writer, FACTS: store.fact_writer, CONTEXTS: store.context_writer}
    return {part: writer for part, writer in parts.items() if writer}


def assemble(
    summary: str,
    changes: Sequence[tuple[Target, Change]],
    *,
    effects: Iterable[Effect] = (),
    warnings: Iterable[str] = (),
    tombstones: Iterable[Tombstone] = (),
    reclaim: Iterable[Target] = (),
) -> Plan:
    prepared = [change for _, change in changes]
    visible = dict.fromkeys(change.visible for change in prepared if change.visible)
    return Plan(
        summary=summary,
        effects=(*effects, *(effect for change in prepared for effect in change.effects)),
        # One writer may say what another does, and add a condition.
        visible=tuple(each for each in visible if not any(o.startswith(f"{each[:-1]},") for o in visible)),
        undo=max((change.undo for change in prepared), key=UNDO_FROM_BEST_TO_WORST.index, default="at-once"),
        warnings=tuple(
            dict.fromkeys([*warnings, *(text for change in prepared for text in change.warnings)])
        ),
        frees=sum(change.frees for change in prepared),
        work=Work(changes=tuple(changes), tombstones=tuple(tombstones), reclaim=tuple(reclaim)),
    )


def inferred_owners(threads: Iterable[Thread], facts: Iterable[Fact]) -> Iterator[str]:
    """For a plan that goes by owner: what it takes to be theirs, though no metadata says so."""
    for reason, same in grouped(
        (t for t in threads if t.owner_origin == "inferred"), lambda t: t.owner_reason
    ).items():
        ids = ", ".join(thread.id for thread in same)
        yield f"The owner is inferred for {counted(len(same), 'thread')} ({reason}): {ids}."
    for collection, held in grouped(
        (f for f in facts if f.owner_origin == "inferred"), lambda f: f.collection
    ).items():
        yield f"The owner is inferred for {counted(len(held), 'fact')}, from the namespace {collection}."
