"""A file written by `SqliteSaver` or `AsyncSqliteSaver`."""

import sqlite3
import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from tierscope_backends.langgraph.reader import CheckpointReader
from tierscope_backends.langgraph.tables import Tables
from tierscope_core.backend import Store
from tierscope_core.settings import Settings
from tierscope_core.sqlite_files import connect_read_only, explain, explained, file_identity, file_revision

if TYPE_CHECKING:
    from tierscope_core.writers import ThreadWriter


class SqliteCheckpoints(Store):
    kind = "langgraph-sqlite"

    def __init__(self, path: Path, columns: Mapping[str, set[str]], settings: Settings) -> None:
        self.location = str(path)
        self._path = path
        self._identity = file_identity(path)
        self._engine = sa.create_engine(
            "sqlite://", creator=lambda: connect_read_only(path), poolclass=sa.QueuePool, max_overflow=-1
        )
        # `data_version` counts for one connection, so the same one must always be asked.
        self._watcher: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._tables = Tables(self._fetch, columns)
        self.threads = self._reader = CheckpointReader(
            self._tables, self.location, settings, self.version, partial(file_revision, path)
        )
        self._encrypted: tuple[Hashable, bool] = None, False

    @property
    def encrypted(self) -> bool:
        if (version := self.version()) != self._encrypted[0]:
            self._encrypted = version, self._tables.any_encrypted()
        return self._encrypted[1]

    @cached_property
    def thread_writer(self) -> "ThreadWriter":
        from tierscope_backends.langgraph.writing.sqlite_storage import SqliteStorage
        from tierscope_backends.langgraph.writing.writer import CheckpointWriter

        return CheckpointWriter(SqliteStorage(self._path), self._tables, self._reader)

    def version(self) -> Hashable:
        with self._lock, explained(self._path):
            if (identity := file_identity(self._path)) != self._identity:
                self._disconnect()
                self._identity = identity
            self._watcher = self._watcher or connect_read_only(self._path)
            return identity, self._watcher.execute("PRAGMA data_version").fetchone()[0]

    def details(self) -> dict[str, object]:
        threads = self._tables.threads()
        return {
            "threads": len(threads),
            "snapshots": sum(keys.snapshots for keys in threads),
            "bytes": sum(
                file.stat().st_size for file in (self._path, Path(f"{self._path}-wal")) if file.exists()
            ),
        }

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        self._engine.dispose()
        if self._watcher:
            self._watcher.close()
            self._watcher = None

    def _fetch(self, query: sa.Executable) -> Sequence[Any]:
        try:
            with self._engine.connect() as connection:
                return connection.execute(query).all()
        except sa.exc.DBAPIError as error:
            raise explain(self._path, error.orig or error) from error
