"""One database: its checkpoints are threads, and the items of its Store are facts."""

import os
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from tierscope_backends.langgraph.blobs import KEY_VARIABLE
from tierscope_backends.langgraph.layouts import has_checkpoints, has_store
from tierscope_backends.langgraph.reader import CheckpointReader
from tierscope_backends.langgraph.tables import CheckpointTables
from tierscope_core.backend import Store
from tierscope_core.kit.databases import Database
from tierscope_core.kit.databases.sqlite import SqliteDatabase
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter, ThreadWriter


class LangGraphSource(Store):
    def __init__(self, database: Database, settings: Settings) -> None:
        self.kind = f"langgraph-{database.dialect}"
        self.location = database.location
        self._database = database
        self._encrypted: tuple[Hashable, bool] = None, False
        self._tables = _checkpoint_tables(database) if has_checkpoints(database.columns) else None
        if self._tables:
            self.threads = CheckpointReader(
                self._tables, self.location, settings, database.version, database.revision
            )
        self._items = None
        if has_store(database.columns):
            from tierscope_backends.langgraph.store.reader import ItemReader

            self.facts = self._items = ItemReader(database, settings, lambda: self.people())

    @property
    def identity(self) -> str:
        return self._database.identity

    @property
    def encrypted(self) -> bool:
        # Finding out reads every row. Without the key, nothing is decrypted that could be let out.
        if not os.environ.get(KEY_VARIABLE):
            return False
        if self._tables and (version := self.version()) != self._encrypted[0]:
            self._encrypted = version, self._tables.any_encrypted()
        return self._encrypted[1]

    @cached_property
    def thread_writer(self) -> "ThreadWriter | None":
        if not (self._tables and self.threads):
            return None

        from tierscope_backends.langgraph.writes.writer import CheckpointWriter

        return CheckpointWriter(self._database, self._tables, self.threads)

    @cached_property
    def fact_writer(self) -> "FactWriter | None":
        if self._items is None:
            return None

        from tierscope_backends.langgraph.store.writer import ItemWriter

        return ItemWriter(self._items)

    def takes(self, request: "type[FactRequest]") -> bool:
        return self._items is not None

    def version(self) -> Hashable:
        return self._database.version()

    def details(self) -> dict[str, object]:
        details: dict[str, object] = {}
        if self._tables:
            threads = self._tables.threads()
            details = {"threads": len(threads), "snapshots": sum(keys.snapshots for keys in threads)}
        if self.facts:
            details["collections"] = len(self.facts.collections())
        return {**details, "bytes": self._database.size()}

    def close(self) -> None:
        self._database.close()


def _checkpoint_tables(database: Database) -> CheckpointTables:
    if isinstance(database, SqliteDatabase):
        return CheckpointTables(database.rows, database.columns, database.stream)

    from tierscope_backends.langgraph.postgres_tables import PostgresTables

    return PostgresTables(database.rows, database.columns)
