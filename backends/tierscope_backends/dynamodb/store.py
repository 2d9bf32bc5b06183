"""A DynamoDB table as threads and facts."""

import json
import zlib
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tierscope_backends.dynamodb.cache import TableCache, TableView
from tierscope_backends.dynamodb.table import DynamoTable
from tierscope_backends.events.mapping import Event, EventMapping
from tierscope_backends.events.threads import EventThreads
from tierscope_core.backend import FactReader, Store
from tierscope_core.facts import Collection, Fact, FactQuery
from tierscope_core.requests import DeleteFact, FactRequest
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadQuery

if TYPE_CHECKING:
    from tierscope_core.writers import FactWriter


class DynamoStore(Store):
    kind = "dynamodb"

    def __init__(self, table: DynamoTable, settings: Settings) -> None:
        self.location = table.location
        self._table, self._settings, self._mapping = table, settings.events, EventMapping(settings)
        # `warn` is replaced after attaching, so it is looked up on each use.
        self._cache = TableCache(table, self._mapping, settings.events, lambda text: self.warn(text))
        self.threads = _DynamoThreads(table, self._cache)
        self.facts = _DynamoFacts(table, self._cache)

    @property
    def identity(self) -> str:
        return self._table.identity

    @property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.dynamodb.writer import DynamoWriter

        return DynamoWriter(self._table, self._cache, self._mapping.conventions)

    def takes(self, request: type[FactRequest]) -> bool:
        return request is DeleteFact

    def version(self) -> Hashable:
        return self._cache.version()

    def details(self) -> dict[str, object]:
        return {
            "keys": ", ".join(self._table.keys),
            "ttl": str(self._cache.ttl),
            "scan_limit": self._settings.scan_limit,
        }

    def gaps(self) -> list[str]:
        return [gap] if (gap := self._cache.gap) else []

    def close(self) -> None:
        self._table.close()


class _DynamoThreads(EventThreads):
    def __init__(self, table: DynamoTable, cache: TableCache) -> None:
        self._table, self._cache = table, cache

    def all_threads(self, query: ThreadQuery) -> list[Thread]:
        return list(self._cache.scanned().threads.values())

    def find(self, fragment: str) -> list[Thread]:
        if exact := self._holding(fragment).threads.get(fragment):
            return [exact]
        return super().find(fragment)

    def load(self, thread: str) -> Sequence[Event]:
        view = self._holding(thread)
        if events := view.conversations.get(thread, []):
            self._cache.watched = view.items[events[-1].place][self._table.partition_key]
        return events

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        stored = ([event.record for event in self._events_of(thread)] for thread in threads)
        return [str(zlib.crc32(json.dumps(records).encode())) for records in stored]

    def _events_of(self, thread: Thread) -> list[Event]:
        return self._holding(thread.id).conversations.get(thread.id, [])

    def _holding(self, thread: str) -> TableView:
        """Where the partition key is not the thread's id, only a scan can tell which partition it is in."""
        key = self._table.partition_key
        if (own := self._table.typed(key, thread)) and thread in (view := self._cache.holding(own)).threads:
            return view
        scan = self._cache.scanned()
        partitions = [scan.items[event.place][key] for event in scan.conversations.get(thread, [])]
        if self._cache.gap and partitions and all(each == partitions[0] for each in partitions):
            return self._cache.holding(partitions[0])
        return scan


class _DynamoFacts(FactReader):
    def __init__(self, table: DynamoTable, cache: TableCache) -> None:
        self._table, self._cache = table, cache

    def collections(self) -> list[Collection]:
        count = len(self._cache.scanned().items)
        notes = tuple(filter(None, [self._cache.gap, self._cache.ttl.caveat]))
        return [Collection(name=self._table.name, source=self._table.location, facts=count, notes=notes)]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        return filter(query.matches, self._cache.scanned().facts.values())

    def find(self, fragment: str) -> list[Fact]:
        return list(self.named(self._table.name, [fragment])) or super().find(fragment)

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        for id in ids if collection == self._table.name else ():
            if (view := self._holding(id)) and id in view.items:
                yield view.facts[id]

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        views = ((fact.id, self._holding(fact.id)) for fact in facts)
        return [{"dynamodb_item": view.items[id]} if view and id in view.items else {} for id, view in views]

    def expiry_fault(self, fact: Fact) -> str | None:
        return self._cache.ttl.fault(fact)

    def _holding(self, id: str) -> TableView | None:
        key = self._table.key_named(id)
        return self._cache.holding(key[self._table.partition_key]) if key else None
