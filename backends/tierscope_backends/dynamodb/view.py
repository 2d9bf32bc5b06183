"""Some of a table's items, read as threads and facts."""

import os
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from time import monotonic

from msgspec import structs

from tierscope_backends.dynamodb.items import Item, plain
from tierscope_backends.dynamodb.table import DynamoTable
from tierscope_backends.dynamodb.ttl import Ttl
from tierscope_backends.events.fields import event_time
from tierscope_backends.events.mapping import Event, EventMapping
from tierscope_backends.events.threads import ThreadTally
from tierscope_core.facts import Fact
from tierscope_core.threads import Thread


class TableView:
    """It never changes. When the items do, a new view is made."""

    def __init__(self, table: DynamoTable, mapping: EventMapping, ttl: Ttl, items: Iterable[Item]) -> None:
        self._table, self._mapping, self._ttl = table, mapping, ttl
        self.items = {table.id_of(item): item for item in items}
        self.read_at = monotonic()

    @cached_property
    def conversations(self) -> dict[str, list[Event]]:
        found: dict[str, list[Event]] = {}
        for event in self._events.values():
            if event.message and event.thread:
                found.setdefault(event.thread, []).append(event)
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
