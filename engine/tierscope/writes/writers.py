"""Find the writer that a plan or the journal names, and put writers' changes together as a plan."""

from collections.abc import Iterable, Sequence

from tierscope.sources.stores import Stores
from tierscope.state.database import StateDatabase
from tierscope.state.shelves import ARCHIVE, REVIEW, Shelf
from tierscope_core.backend import Store
from tierscope_core.errors import Refused
from tierscope_core.plans import UNDO_FROM_BEST_TO_WORST, Change, Effect, Plan, Target, Tombstone, Work
from tierscope_core.writers import FactWriter, ThreadWriter, Writer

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
            raise Refused(f"tierscope only reads the facts of {store.location}.")
        return store.fact_writer

    def erases_facts(self, location: str) -> bool:
        writer = self.stores.at(location).fact_writer
        return writer is not None and writer.erases

    def is_only_recorded(self, location: str) -> bool:
        """Whether the threads there are nothing but recorded requests, which can only be deleted."""
        store = self.stores.at(location)
        return store.threads is None and store.context_writer is not None

    def for_threads(self, store: Store) -> ThreadWriter:
        if store.thread_writer is None:
            raise Refused(f"tierscope only reads the threads of {store.location}.")
        return store.thread_writer

    def shelf(self, store: Store, name: str) -> Shelf:
        return Shelf(self._state, Target(store.identity, name))

    def all(self) -> dict[Target, Writer]:
        shelves = [self.shelf(store, name) for store in self.fact_stores for name in (ARCHIVE, REVIEW)]
        writers: dict[Target, Writer] = {
            Target(store.identity, part): writer
            for store in self.stores
            for part, writer in (
                (THREADS, store.thread_writer),
                (FACTS, store.fact_writer),
                (CONTEXTS, store.context_writer),
            )
            if writer
        }
        return writers | {shelf.target: shelf for shelf in shelves}

    def at(self, target: Target) -> Writer:
        writer = self.all().get(target)
        if writer is None:
            raise Refused(f"This was recorded on {target.store}, which is not attached. Add it with -s.")
        return writer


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
    return Plan(
        summary=summary,
        effects=(*effects, *(effect for change in prepared for effect in change.effects)),
        visible=tuple(dict.fromkeys(change.visible for change in prepared if change.visible)),
        undo=max((change.undo for change in prepared), key=UNDO_FROM_BEST_TO_WORST.index, default="at-once"),
        warnings=tuple(
            dict.fromkeys([*warnings, *(text for change in prepared for text in change.warnings)])
        ),
        frees=sum(change.frees for change in prepared),
        work=Work(changes=tuple(changes), tombstones=tuple(tombstones), reclaim=tuple(reclaim)),
    )
