"""Reads are billed, so this decides when the table is asked, and remembers what it said."""

from collections.abc import Callable, Iterable
from threading import RLock
from time import monotonic

from tierscope_backends.dynamodb.items import Item, Value
from tierscope_backends.dynamodb.table import DynamoTable
from tierscope_backends.dynamodb.ttl import Ttl
from tierscope_backends.dynamodb.view import TableView
from tierscope_backends.events.mapping import EventMapping
from tierscope_core.settings import EventSettings

POLL_SECONDS = 5.0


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
        self._watched: Value | None = None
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

    def watch(self, partition: Value) -> None:
        self._watched = partition

    def version(self) -> int:
        """It never scans. Every few seconds it reads the last item of the thread that was last opened."""
        if monotonic() - self._polled_at >= POLL_SECONDS:
            if (watched := self._watched) is None:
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
