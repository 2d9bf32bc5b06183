"""An agent's SQLite file: short reads that change nothing, and transactions for a writer."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tierscope_core.errors import Refused, SourceError
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.kit.sqlite import BUSY_SECONDS, connect_read_only, explained, shared_connection


class SqliteFile(WatchedFile):
    """No connection is kept between queries. Its errors are `SourceError`s that name the file.

    Without WAL the agent cannot commit during a read, so each query is fetched whole before it returns.
    """

    def __init__(self, path: Path, busy_seconds: float | None = None) -> None:
        """`busy_seconds` is how long a write waits for the agent's lock."""
        super().__init__(path)
        self.path = path
        self._busy_seconds = busy_seconds
        # Reads that overlapped could keep the agent waiting without end.
        self._reading = threading.RLock()
        self._this_thread = threading.local()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement. It can write only inside `writing` or `transaction`."""
        with self._connected() as connection:
            return connection.execute(sql, parameters).fetchall()

    def each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row of parameters."""
        with self._connected() as connection:
            connection.executemany(sql, rows)

    def has(self, table_or_index: str) -> bool:
        """It is asked anew each time, since the agent may migrate the file while it is attached."""
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", table_or_index))

    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, Path(f"{self.path}-wal")) if file.exists())

    @contextmanager
    def consistent_read(self) -> Iterator[sqlite3.Connection]:
        """Make a few short reads see the same content."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN")
            try:
                yield connection
            finally:
                connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """In this block, this thread's queries share one connection that may write. Blocks may be nested."""
        if self._writer:
            yield self._writer
            return
        with explained(self.path), closing(self.connect_to_write()) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            self._this_thread.writer = connection
            try:
                yield connection
            finally:
                self._this_thread.writer = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Keep other writers out, and commit when the block ends without an error."""
        with self.writing() as connection:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

    def vacuum(self) -> int:
        """Drop the bytes of deleted rows from the file and its log. Return how much smaller they became."""
        before = self.size()
        with self.writing():
            self.rows("VACUUM")
            [(is_busy, _, _)] = self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            raise SourceError(
                f"{self.path}-wal still holds old bytes, because another process is in the middle of "
                "reading or writing. Wait for it or stop it, then run the command again."
            )
        return max(0, before - self.size())

    def require_writable(self) -> None:
        for place in (self.path, self.path.parent):
            if place.exists() and not os.access(place, os.W_OK):
                raise Refused(f"{place} is read-only. Run as a user who may write to it, or work on a copy.")

    def connect_to_write(self) -> sqlite3.Connection:
        """Connect in autocommit mode. Deleted content is overwritten, so that `forget` leaves none."""
        self.require_writable()
        self.check()
        uri, timeout = f"{self.path.as_uri()}?mode=rw", self._busy_seconds or BUSY_SECONDS
        connection = sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    @property
    def _writer(self) -> sqlite3.Connection | None:
        return getattr(self._this_thread, "writer", None)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if self._writer:
            yield self._writer
            return
        with self._reading, explained(self.path), shared_connection(self._connect_to_read) as connection:
            yield connection

    def _connect_to_read(self) -> closing[sqlite3.Connection]:
        self.check()
        return closing(connect_read_only(self.path))
