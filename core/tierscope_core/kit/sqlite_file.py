"""Queries on `chroma.sqlite3`. No connection is kept between them.

Chroma does not use WAL, so the agent cannot commit while we read. Every read is therefore short, and
is fetched whole before anything is done with it.
"""

import sqlite3
import threading
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.kit.sqlite import borrowed, connect_read_only, explained


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Reads that overlapped could keep the agent waiting without end.
        self._lock = threading.RLock()
        self._file = WatchedFile(path)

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
        return self._file.version()

    def revision(self) -> str | None:
        return self._file.revision()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.path), borrowed(self._connect) as connection:
            yield connection

    def _connect(self) -> closing[sqlite3.Connection]:
        self._file.check()
        return closing(connect_read_only(self.path))
