"""`workspace.facts`: tier 3, across every attached store."""

import builtins
import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TextIO

from msgspec import structs

from tierscope.sources.passed_over import without_owner
from tierscope.sources.stores import Stores
from tierscope_core.backend import FactReader, ThreadReader
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.facts import Collection, Fact, FactEvent, FactPage, FactQuery, FactSort
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.util.ids import pick
from tierscope_core.util.times import Clock, typed_duration, typed_time

if TYPE_CHECKING:
    from tierscope.embedding.embedders import Embedders
    from tierscope.facts.consistency.results import FactGroup
    from tierscope.facts.vector_search import RankedFact
    from tierscope.index.index import Index
    from tierscope.ledger.ledger import Ledger
    from tierscope_core.text.likeness import Meaning

_MOST_FACTS_TO_TRACE = 20_000


@dataclass(eq=False, repr=False)
class Facts:
    _stores: Stores
    _settings: Settings
    _now: Clock
    _warn: Callable[[str], None]
    _open_index: "Callable[[], Index]"
    _open_embedders: "Callable[[], Embedders]"
    _open_ledger: "Callable[[], Ledger]"
    _open_meaning: "Callable[[Progress], Meaning | None]"

    @property
    def attached(self) -> bool:
        """Whether any source holds this tier."""
        return bool(self._readers())

    @property
    def absence(self) -> str:
        """What to tell the user while no source holds this tier."""
        return self._stores.none_holds("long-term facts")

    @cached_property
    def conventions(self) -> Conventions:
        """What the keys of a fact's metadata mean, under the settings."""
        return Conventions(self._settings)

    def collections(self) -> builtins.list[Collection]:
        return [collection for reader in self._readers() for collection in reader.collections()]

    def list(
        self,
        *,
        collection: str | None = None,
        owner: str | None = None,
        kind: str | None = None,
        expired: bool = False,
        as_of: datetime | str | None = None,
        entity: str | None = None,
        text: str | None = None,
        sort: FactSort = "age",
        reverse: bool = False,
        limit: int | None = None,
    ) -> builtins.list[Fact]:
        """The facts that match, expired and invalidated ones too.

        `expired` keeps only those past their expiry, and `as_of` those that were believed at that time.
        """
        query = FactQuery(
            collection=collection,
            owner=owner,
            kind=kind,
            expired_at=self._now() if expired else None,
            as_of=None if as_of is None else typed_time(as_of, self._now()),
            entity=entity,
            text=text,
            sort=sort,
            reverse=reverse,
        )
        return builtins.list(self.in_order(query, limit=limit))

    def search(
        self, text: str, *, collection: str | None = None, owner: str | None = None, limit: int | None = None
    ) -> builtins.list[Fact]:
        """The facts whose text holds `text`, in any letter case, youngest first."""
        return self.list(text=text, collection=collection, owner=owner, limit=limit)

    def search_semantic(
        self,
        text: str,
        *,
        collection: str | None = None,
        owner: str | None = None,
        half_life: timedelta | str | None = None,
        limit: int | None = None,
        progress: Progress = silent,
    ) -> "builtins.list[RankedFact]":
        """The facts nearest to `text`, by the agent's embedder and each collection's own distance.

        With `half_life`, a fact's score halves each time that it grows that much older. Raises `Refused`
        if no embedder is shown to have made the stored vectors.
        """
        from tierscope.facts.vector_search import distances, ranked

        span = typed_duration(half_life) if isinstance(half_life, str) else half_life
        if span is not None and span <= timedelta():
            raise InvalidInput("The half-life must be longer than zero. Write it like 30d or 12h.")
        if not text.strip():
            raise InvalidInput("There is no text to search for. Give the question that the agent would ask.")
        self._require_collection(collection)
        query = FactQuery(collection=collection, owner=owner)
        measured = distances(self._stores, self._open_embedders(), text, query, self._warn)
        return ranked(measured, self._now(), span, limit, progress)

    def duplicates(
        self, *, collection: str | None = None, owner: str | None = None, progress: Progress = silent
    ) -> "builtins.list[FactGroup]":
        """The groups of one owner's live facts that say the same, the surest first."""
        from tierscope.facts.consistency.duplicates import find_duplicates

        return find_duplicates(self._memories(collection, owner), self._now(), progress)

    def conflicts(
        self, *, collection: str | None = None, owner: str | None = None, progress: Progress = silent
    ) -> "builtins.list[FactGroup]":
        """The groups of one owner's live facts that cannot all hold, the surest first."""
        from tierscope.facts.consistency.conflicts import find_conflicts

        return find_conflicts(
            self._memories(collection, owner), self._now(), progress, lambda: self._open_meaning(progress)
        )

    def page(self, query: FactQuery, *, offset: int = 0, limit: int | None = None) -> FactPage:
        readers = self._readers()
        if len(readers) == 1:
            return readers[0].page(query, offset, limit)
        end = None if limit is None else offset + limit
        pages = [reader.page(query, 0, end) for reader in readers]
        merged = query.ordered(fact for page in pages for fact in page.facts)
        return FactPage(merged[offset:end], sum(page.total for page in pages))

    def in_order(self, query: FactQuery, *, limit: int | None = None) -> Iterator[Fact]:
        """Stream the facts that match, in the order of `page`."""
        self._require_collection(query.collection)
        if query.owner:
            self._warn_of_ownerless(query.collection)
        if limit is not None:
            return iter(self.page(query, limit=limit).facts)
        streams = (reader.in_order(query) for reader in self._readers())
        return heapq.merge(*streams, key=query.place, reverse=query.reverse)

    def scan(self, query: FactQuery | None = None) -> Iterator[Fact]:
        """Stream the facts that match, in no set order."""
        query = query or FactQuery()
        self._require_collection(query.collection)
        yield from self._stores.facts(query)

    def export(
        self,
        stream: TextIO,
        *,
        collection: str | None = None,
        owner: str | None = None,
        format: Literal["json", "csv"] = "json",
        progress: Progress = silent,
    ) -> int:
        """Write the facts that match as one JSON array or as CSV, and return how many there were.

        Each also has what an import needs to put it back as it was, such as its vector.
        For CSV, open the stream with `newline=""`.
        """
        from tierscope.facts.files.export import write_facts

        if format not in ("json", "csv"):
            raise InvalidInput(f'"{format}" is not a format of facts. Use json or csv.')
        self._require_collection(collection)
        query = FactQuery(collection=collection, owner=owner)
        return write_facts(self._readers(), query, stream, format, progress)

    def show(
        self,
        fact: str,
        *,
        collection: str | None = None,
        source: str | None = None,
        progress: Progress = silent,
    ) -> Fact:
        """Like `get`, but with the message that the fact came from, recorded or inferred."""
        found = self.get(fact, collection=collection, source=source)
        with self._stores.despite_damage():
            return self.traced(found, progress=progress)
        return found

    def history(self, fact: Fact | str) -> builtins.list[FactEvent]:
        """What the fact's own store has recorded of its changes, oldest first. Most record nothing."""
        found = self.get(fact) if isinstance(fact, str) else fact
        reader = self._stores.fact_readers.get(found.source)
        return reader.history(found) if reader else []

    def traced(self, fact: Fact, *, progress: Progress = silent) -> Fact:
        """The fact with its provenance filled in. This may have to index the threads first."""
        readers = self._thread_readers()
        if not readers:
            return fact
        from tierscope.facts.provenance import source_of
        from tierscope.index.focus import Focus

        named = fact.provenance.thread if fact.provenance.origin == "recorded" else None
        threads = tuple(each for reader in readers for each in reader.with_id(named)) if named else ()
        if named and not threads:
            return fact
        index = self._open_index().focus(Focus.of_fact(fact)._replace(threads=threads), progress)
        memory = meaning = None
        if not (fact.provenance.origin == "recorded" and fact.provenance.message):
            memory = self._open_ledger().memory_of(fact) if index.calls(of_each_tool=1) else None
            meaning = self._open_meaning(progress)
        return structs.replace(fact, provenance=source_of(fact, index, memory, meaning).provenance)

    def get(self, fact: str, *, collection: str | None = None, source: str | None = None) -> Fact:
        """The fact with this id, or a unique start or end of it. Raises `NotFound` or `AmbiguousId`."""
        candidates = [
            found
            for reader in self._readers()
            for found in reader.find(fact)
            if collection in (None, found.collection) and source in (None, found.source)
        ]
        chosen = pick(
            fact,
            candidates,
            noun="fact",
            id_of=lambda found: found.id,
            describe=lambda found: f"{found.id}  in {found.collection}  ({found.source})",
            way_out="Give more of the id, or choose with --collection or --source.",
        )
        if chosen is None:
            hint = "`tierscope facts list` shows the ids." if self.attached else self.absence
            raise NotFound(f'No fact has the id "{fact}". {hint}')
        return chosen

    def made_from(self, thread: str, *, progress: Progress = silent) -> builtins.list[Fact]:
        """The facts that name this thread as their origin, and those that seem to come from it.

        Youngest first.
        """
        recorded = self.page(FactQuery(thread=thread)).facts
        readers = self._thread_readers()
        found = next((each for reader in readers for each in reader.with_id(thread)), None)
        if found is None:
            return recorded
        untraced = [fact for fact in recorded if fact.provenance.message is None]
        owned = self.list(owner=found.owner, limit=_MOST_FACTS_TO_TRACE)
        untraced += [fact for fact in owned if fact.provenance.thread is None]
        if not untraced:
            return recorded
        from tierscope.facts.provenance import traced_to
        from tierscope.index.focus import Focus

        index = self._open_index().focus(Focus.on(found), progress)
        facts = (*recorded, *traced_to(found, untraced, index))
        return FactQuery().ordered({fact.key: fact for fact in facts}.values())

    def _warn_of_ownerless(self, collection: str | None) -> None:
        if unknown := sum(reader.count_unowned(collection) for reader in self._readers()):
            self._warn(without_owner(unknown, "fact"))

    def _memories(self, collection: str | None, owner: str | None) -> Iterator[Fact]:
        return (fact for fact in self.scan(FactQuery(collection=collection, owner=owner)) if not fact.logged)

    def _thread_readers(self) -> builtins.list[ThreadReader]:
        return [self._stores.thread_readers[store.location] for store in self._stores if store.threads]

    def _readers(self) -> builtins.list[FactReader]:
        return [*self._stores.fact_readers.values()]

    def _require_collection(self, name: str | None) -> None:
        if name is None:
            return
        names = sorted({collection.name for collection in self.collections()})
        if name not in names:
            hint = f"There are: {', '.join(names) or 'none'}." if self.attached else self.absence
            raise NotFound(f'No collection is named "{name}". {hint}')
