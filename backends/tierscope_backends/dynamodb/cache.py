"""Reads are billed, so this decides when the table is asked, and remembers what it said."""

import os
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property
from threading import RLock
from time import monotonic

from msgspec import structs

from tierscope_backends.dynamodb.items import Item, Value, plain
from tierscope_backends.dynamodb.table import DynamoTable
from tierscope_backends.dynamodb.ttl import Ttl
from tierscope_backends.events.fields import event_time
from tierscope_backends.events.mapping import Event, EventMapping
from tierscope_backends.events.threads import ThreadTally
from tierscope_core.facts import Fact
from tierscope_core.settings import EventSettings
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped

POLL_SECONDS = 5.0


class TableView:
    """Some of a table's items, read as threads and facts. When they change, a new view is made."""

    def __init__(self, table: DynamoTable, mapping: EventMapping, ttl: Ttl, items: Iterable[Item]) -> None:
        self._table, self._mapping, self._ttl = table, mapping, ttl
        self.items = {table.id_of(item): item for item in items}
        self.read_at = monotonic()

    @cached_property
    def conversations(self) -> dict[str, list[Event]]:
        messages = (event for event in self._events.values() if event.message and event.thread)
        found = grouped(messages, lambda event: str(event.thread))
        return {thread: self._ordered(events) for thread, events in sorted(found.items())}

    @cached_property
    def threads(self) -> dict[str, Thread]:
        threads = {}
        for id, events in self.conversations.items():
            tally = ThreadTally()
            for event in events:
                tally.add(event)
            threads[id] = tally.thread(id, self._table.location)
        return threads

    @cached_property
    def facts(self) -> dict[str, Fact]:
        """Every item, since any of them can have a TTL."""
        return {id: self._fact(event) for id, event in self._events.items()}

    @cached_property
    def _events(self) -> dict[str, Event]:
        return {id: self._event(id, item) for id, item in self.items.items()}

    def _event(self, id: str, item: Item) -> Event:
        record = plain(item)
        partition, *sort = (record[key] for key in self._table.keys)
        event = self._mapping.read(record, id)
        if event.message and event.thread is None:
            event = self._mapping.read(record, id, str(partition))
        if event.at is None and sort:
            # Sort keys are often a time, or hold one: MSG#2026-03-01T10:00:00Z#7.
            parts = (part for part in str(sort[0]).split("#") if len(part) > len("20260301"))
            event.at = next(filter(None, map(event_time, parts)), None)
        return event

    def _ordered(self, events: list[Event]) -> list[Event]:
        """Sort by time if every event has one, since a sort key may be random. Else, and for ties, by key."""
        *_, (name, tag) = self._table.keys.items()
        keys = {event.place: self.items[event.place][name][tag] for event in events}
        prefix = "" if tag == "N" else os.path.commonprefix(list(keys.values())).rstrip("0123456789")  # noqa: RUF071
        # As text, MSG#10 would come before MSG#2.
        numbered = tag == "N" or all(key[len(prefix) :].isdecimal() for key in keys.values())
        events.sort(key=lambda e: Decimal(keys[e.place][len(prefix) :]) if numbered else keys[e.place])
        if all(event.at for event in events):
            events.sort(key=lambda event: event.at.timestamp() if event.at else 0)
        return events

    def _fact(self, event: Event) -> Fact:
        table = self._table
        fact = self._mapping.fact(event, id=event.place, collection=table.name, source=table.location)
        if event.message and event.thread:
            owner = event.owner or self.threads[event.thread].owner
            fact = structs.replace(fact, logged=True, owner=owner, kind=fact.kind or "message")
        elif not (event.is_fact or fact.text):
            fact = structs.replace(fact, logged=True)
        return self._ttl.with_table_expiry(fact, self.items[event.place])


class TableCache:
    def __init__(
        self, table: DynamoTable, mapping: EventMapping, settings: EventSettings, warn: Callable[[str], None]
    ) -> None:
        self._table, self._mapping, self._settings, self._warn = table, mapping, settings, warn
        self.ttl = Ttl.of(table)
        self.gap: str | None = None
        """Says so if the cap cut the last scan."""
        self._lock = RLock()
        self._scan: TableView | None = None
        self._partition: tuple[Value, TableView] | None = None
        self.watched: Value | None = None
        self._changes = 0
        self._polled_at = monotonic()

    def view(self, items: Iterable[Item]) -> TableView:
        return TableView(self._table, self._mapping, self.ttl, items)

    def scanned(self, *, afresh: bool = False) -> TableView:
        with self._lock:
            if not afresh and (recent := self._recent_scan()):
                return recent
            limit, before = self._settings.scan_limit, self._scan
            items, cut = self._table.scan(limit)
            scan = self._scan = self.view(items)
            self._changes += bool(before and before.items != scan.items)
            self.gap = None
            if cut:
                self.gap = (
                    f"{self._table.location}: the scan stopped at its cap of {limit:,} items, so this is "
                    "only part of the table. Scans are billed; raise events.scan_limit to read more."
                )
                self._warn(self.gap)
            elif items and not (scan.threads or any(fact.text for fact in scan.facts.values())):
                self._warn(f"{self._table.location}: no item is a message. {self._mapping.shape()}")
            return scan

    def holding(self, partition: Value) -> TableView:
        """Return a view with all of one partition. It takes a Query, unless a recent scan was complete."""
        with self._lock:
            if not self.gap and (recent := self._recent_scan()):
                return recent
            held = self._partition
            if held and held[0] == partition and monotonic() - held[1].read_at < POLL_SECONDS:
                return held[1]
            return self._query(partition)

    def version(self) -> int:
        """It never scans. Every few seconds it reads the last item of the thread that was last opened."""
        if monotonic() - self._polled_at >= POLL_SECONDS:
            if (watched := self.watched) is None:
                self._table.describe()
            else:
                for last in self._table.query(watched, only_last=True):
                    with self._lock:
                        known = [self._scan, self._partition and self._partition[1]]
                        if not any(v and v.items.get(self._table.id_of(last)) == last for v in known):
                            self._query(watched)
                            self._changes += 1
            self._polled_at = monotonic()
        return self._changes

    def learn(self, items: dict[str, Item | None]) -> None:
        """Update the cache with items that a write left or found, by id. That saves another scan."""
        with self._lock:
            self._partition = None
            self._changes += 1
            self._patch_scan(items)

    def _recent_scan(self) -> TableView | None:
        scan = self._scan
        return scan if scan and monotonic() - scan.read_at < self._settings.rescan_seconds else None

    def _query(self, partition: Value) -> TableView:
        view, held = self.view(self._table.query(partition)), self._partition
        self._changes += bool(held and held[0] == partition and held[1].items != view.items)
        self._partition = partition, view
        if self._scan and not self.gap:
            key = self._table.partition_key
            old = {id: item for id, item in self._scan.items.items() if item[key] == partition}
            if old != view.items:
                self._changes += 1
                self._patch_scan(dict.fromkeys(old) | view.items)
        return view

    def _patch_scan(self, items: dict[str, Item | None]) -> None:
        if old := self._scan:
            self._scan = self.view(filter(None, (old.items | items).values()))
            self._scan.read_at = old.read_at
