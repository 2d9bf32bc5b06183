"""What every write must do: plan without a trace, apply once, read back, and go back exactly."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from msgspec import structs

from tierscope.testing.reads import all_facts, all_threads
from tierscope_core.backend import Store
from tierscope_core.errors import Refused
from tierscope_core.plans import Change
from tierscope_core.writers import Writer

_VERSION_LAG_SECONDS = 15


def content(store: Store) -> dict[str, object]:
    """All that the readers give."""
    read: dict[str, object] = {}
    if store.facts:
        facts = all_facts(store.facts)
        for fact, stored in zip(facts, store.facts.stored(facts), strict=True):
            # A store may normalise a vector again each time that it is put in.
            vector = [round(number, 4) for number in stored.get("vector") or ()]
            read[f"fact {fact.collection} {fact.id}"] = fact, stored | {"vector": vector}
    if store.threads:
        for thread in all_threads(store.threads):
            read[f"thread {thread.id}"] = thread, list(store.threads.steps(thread.id))
    if store.contexts:
        for recorded in store.contexts.threads():
            read[f"requests {recorded.thread.id}"] = list(store.contexts.requests(recorded.thread.id))
    return read


@dataclass
class WriteCycle:
    store: Store
    fingerprint: Callable[[], object]

    @contextmanager
    def written(self, writer: Writer, prepare: Callable[[], Change | None]) -> Iterator[Change]:
        """Run the block with the change applied, and undo it afterwards if its plan says that it can be."""
        before, untouched, version = content(self.store), self.fingerprint(), self.store.version()
        change = prepare()
        assert change is not None, "The writer found nothing to change."
        assert change.visible, "A plan must say when the agent will see the change."
        assert list(change.data) == list(change.data), "The data must be readable twice."
        assert writer.status(change) == "before"
        assert (self.fingerprint(), self.store.version()) == (untouched, version), "Planning wrote."
        # The journal keeps only the format and the data.
        kept = Change(format=change.format, data=list(change.data))

        writer.apply(change)
        assert writer.status(kept) == "after"
        self._await_another(version)
        with pytest.raises(Refused):
            writer.apply(change)
        yield change

        if change.undo != "never":
            version = self.store.version()
            undo = writer.reverse(kept)
            assert writer.status(undo) == "before"
            writer.apply(undo)
            assert writer.status(undo) == "after"
            self._await_another(version)
        if change.undo not in ("never", "roughly"):
            assert writer.status(kept) == "before"
            assert content(self.store) == before, "The undo is not exact."

    def conflicting(
        self,
        writer: Writer,
        first: Callable[[], Change | None],
        second: Callable[[], Change | None],
    ) -> None:
        """Plan `first`, then write `second` to the same record. `first` must now be refused."""
        stale = first()
        assert stale is not None
        with self.written(writer, second):
            meanwhile = content(self.store)
            with pytest.raises(Refused):
                writer.apply(stale)
            with pytest.raises(Refused):
                first()
            assert content(self.store) == meanwhile, "A refused write changed the store."

    def overtaken(
        self, writer: Writer, first: Callable[[], Change | None], second: Callable[[], Change | None]
    ) -> None:
        """An undo must not lose what was written to the same record since."""
        earlier = first()
        assert earlier is not None
        if earlier.undo in ("never", "roughly"):
            return
        with self.written(writer, lambda: earlier), self.written(writer, second), pytest.raises(Refused):
            writer.reverse(structs.replace(earlier, effects=()))

    def _await_another(self, version: Hashable) -> None:
        deadline = time.monotonic() + _VERSION_LAG_SECONDS
        while self.store.version() == version:
            assert time.monotonic() < deadline, "The version did not move after a write."
            time.sleep(0.05)
