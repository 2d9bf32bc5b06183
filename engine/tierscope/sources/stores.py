"""The stores that a workspace is attached to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from tierscope.sources.owned_threads import OwnedThreads, WithOwner
from tierscope.sources.passed_over import PassedOver, Unread
from tierscope.sources.recorded_threads import RecordedThreads
from tierscope_core.backend import FactReader, People, Store, ThreadReader
from tierscope_core.errors import Damaged, SourceError
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.kit.batches import batched
from tierscope_core.recordings import ContextReader, RecordedThread
from tierscope_core.threads import Thread, ThreadQuery

_FACTS_IN_A_BATCH = 2000
_THREADS_ASKED, _THREADS_GLANCED_AT = 500, 20


def with_stored(reader: FactReader, facts: Iterable[Fact]) -> Iterator[tuple[Fact, dict[str, Any]]]:
    """Each fact with its vector and whatever else the store holds of it, read in batches."""
    for batch in batched(facts, _FACTS_IN_A_BATCH):
        yield from zip(batch, reader.stored(batch), strict=True)


class Stores:
    def __init__(self, stores: Sequence[Store], passed_over: PassedOver | None = None) -> None:
        self._stores = stores
        self.passed_over = passed_over or PassedOver()
        self.with_owner: WithOwner = lambda thread, reader: thread
        """Infers a thread's owner. The workspace sets it."""
        self.warn: Callable[[str], None] = lambda warning: None
        self._damage_told: set[str] = set()

    def __iter__(self) -> Iterator[Store]:
        return iter(self._stores)

    def __len__(self) -> int:
        return len(self._stores)

    def at(self, location: str) -> Store:
        """`location` is the `source` of a thread or a fact."""
        for store in self._stores:
            if store.location == location:
                return store
        # A caller may still hold a record of a server that has gone since.
        raise SourceError(f"{location} is out of reach. tierscope keeps trying.")

    @property
    def identities(self) -> list[str]:
        return [store.identity for store in self._stores]

    @cached_property
    def thread_readers(self) -> dict[str, ThreadReader]:
        """By location. A recording has one too, which shows the threads that no other store has."""
        readers = {store.location: store.threads for store in self._stores if store.threads}
        for store in self._stores:
            if store.contexts and not store.threads:
                readers[store.location] = RecordedThreads(store.contexts, [*readers.values()])
        if not readers:
            return {at: copies for at, facts in self.fact_readers.items() if (copies := facts.messages())}
        if not (self.fact_readers or self.recordings):
            return readers
        return {
            location: OwnedThreads(reader, lambda *given: self.with_owner(*given), self._signs_of_owners)
            for location, reader in readers.items()
        }

    def none_holds(self, tier: str) -> str:
        """What to say when no store has a tier."""
        if unreadable := self.passed_over.unreadable:
            return f"No source holds {tier}, unless {unreadable[0].location} does, which cannot be read."
        return f"No source holds {tier}: name the file, folder or URL where the agent keeps them, with -s."

    @contextmanager
    def despite_damage(self) -> Iterator[None]:
        """For a look at one tier that only adds to an answer about another. Damage there is a warning."""
        try:
            yield
        except Damaged as error:
            if str(error) not in self._damage_told:
                self._damage_told.add(str(error))
                self.warn(str(error))

    def people(self) -> People:
        """Whom the newest threads name by themselves."""
        threads: list[Thread] = []
        for reader in (store.threads for store in self._stores if store.threads):
            with self.despite_damage():
                threads += islice(reader.threads(ThreadQuery()), _THREADS_ASKED)
        recorded = (each.thread for each in self.recorded_apart())
        owners = frozenset(thread.owner for thread in (*threads, *recorded) if thread.owner)
        return People(owners, tuple(thread.id for thread in threads if not thread.owner))

    def recorded_apart(self) -> Iterator[RecordedThread]:
        """The threads as recordings know them. A store that has threads too would add nothing to those."""
        readers = (store.contexts for store in self._stores if store.contexts and not store.threads)
        return (each for reader in readers for each in reader.threads())

    def owners_hang_on(self, store: Store) -> str:
        """The other stores, if they may decide who owns this one's threads. It then has an index for them."""
        others = [
            each.identity for each in self._stores if each is not store and (each.facts or each.contexts)
        ]
        newest = (
            islice(store.threads.threads(ThreadQuery()), _THREADS_GLANCED_AT)
            if others and store.threads
            else ()
        )
        return " ".join(sorted(others)) if any(thread.owner is None for thread in newest) else ""

    def _signs_of_owners(self) -> str:
        """A thread's owner is inferred again when it grows, or when other stores are attached."""
        return " ".join(store.identity for store in self._stores if store.facts or store.contexts)

    @property
    def fact_readers(self) -> dict[str, FactReader]:
        """By location."""
        return {store.location: store.facts for store in self._stores if store.facts}

    @property
    def recordings(self) -> list[ContextReader]:
        return [store.contexts for store in self._stores if store.contexts]

    def threads(self) -> Iterator[Thread]:
        """Without a fact store's copies of messages, which its own writer looks after."""
        readers = self.thread_readers.values() if any(s.threads or s.contexts for s in self._stores) else ()
        return (thread for reader in readers for thread in reader.threads(ThreadQuery()))

    def facts(self, query: FactQuery = FactQuery()) -> Iterator[Fact]:  # noqa: B008  (it is frozen)
        return (fact for reader in self.fact_readers.values() for fact in reader.scan(query))

    def unread(self) -> list[Unread]:
        """The databases in the searched folders that belong to no attached store."""
        read = {Path(store.location) for store in self._stores}
        if found := list(self.passed_over.databases(read)):
            read.update(
                file for store in self._stores if store.fact_writer for file in store.fact_writer.sqlite_files
            )
        return [
            each for each in found if each in self.passed_over.problems or Path(each.location) not in read
        ]
