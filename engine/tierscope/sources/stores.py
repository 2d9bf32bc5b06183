"""What the parts of a workspace share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope.sources.recorded_threads import RecordedThreads
from tierscope.sources.passed_over import PassedOver, Unread
from tierscope_core.backend import FactReader, Store, ThreadReader
from tierscope_core.settings import Settings
from tierscope_core.util.times import typed_time

if TYPE_CHECKING:
    from tierscope.index.index import Index


@dataclass(frozen=True)
class Attached:
    stores: list[Store]
    settings: Settings
    pinned_now: datetime | None
    warn: Callable[[str], None]
    home: Path
    named_sources: list[str]
    """Those that the user gave, as opposed to those found."""
    passed_over: PassedOver = field(default_factory=PassedOver)

    def __post_init__(self) -> None:
        for store in self.stores:
            store.warn = self.warn

    @cached_property
    def index(self) -> "Index":
        from tierscope.index.index import Index

        return Index(self, self.home)

    @cached_property
    def thread_readers(self) -> dict[str, ThreadReader]:
        """By location. A recording has one too, for the threads that no other store knows."""
        readers = {store.location: store.threads for store in self.stores if store.threads}
        for store in self.stores:
            if store.contexts and not store.threads:
                readers[store.location] = RecordedThreads(store.contexts, [*readers.values()])
        return readers

    @property
    def fact_readers(self) -> dict[str, FactReader]:
        """By location."""
        return {store.location: store.facts for store in self.stores if store.facts}

    def store_at(self, location: str) -> Store:
        """`location` is the `source` of a thread or a fact."""
        return next(store for store in self.stores if store.location == location)

    def unread(self) -> list[Unread]:
        """The databases in the searched folders that are no part of any store."""
        read = {Path(store.location) for store in self.stores}
        if found := list(self.passed_over.databases(read)):
            read.update(
                file for store in self.stores if store.fact_writer for file in store.fact_writer.sqlite_files
            )
        return [
            each for each in found if each in self.passed_over.problems or Path(each.location) not in read
        ]

    def close(self) -> None:
        for store in self.stores:
            store.close()
        if "index" in vars(self):
            self.index.close()

    def now(self) -> datetime:
        return self.pinned_now or datetime.now(UTC)

    def moment(self, given: datetime | str | None) -> datetime | None:
        return None if given is None else typed_time(given, self.now())
