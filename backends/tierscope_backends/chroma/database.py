"""The one connection to `chroma.sqlite3`.

Chroma does not use WAL, so the agent cannot commit while we read. Every read is therefore short, and
is fetched whole before anything is done with it.
"""

import sqlite3
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tierscope_core.sqlite_files import WatchedFile, connect_read_only, explained


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file = WatchedFile(path)
        self._stamp: Hashable = None
        self._connections_made = 0

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._connected() as connection:
            return connection.execute(sql, parameters).fetchall()

    def has(self, table_or_index: str) -> bool:
        """Asked anew each time, since a newer Chroma migrates the file while we watch."""
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", table_or_index))

    @contextmanager
    def one_moment(self) -> Iterator[None]:
        """Make a few short reads see the same content."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN")
            try:
                yield
            finally:
                connection.rollback()

    def version(self) -> Hashable:
        with self._connected() as connection:
            # data_version means something only within one connection.
            return self._connections_made, connection.execute("PRAGMA data_version").fetchall()[0][0]

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.path):
            if self._connection is None or not self._connection.in_transaction:
                stamp = self._file.stamp()
                if self._connection is None or stamp != self._stamp:
                    self.close()
                    self._connection = connect_read_only(self.path)
                    self._stamp = stamp
                    self._connections_made += 1
            yield self._connection
