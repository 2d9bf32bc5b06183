"""A file written by `SqliteSaver`, `SqliteStore` or their asynchronous twins."""

import os
import sqlite3
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tierscope_backends.langgraph.layouts import written_tables
from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.kit.sqlite import (
    BUSY_SECONDS,
    borrowed,
    connect_read_only,
    error_name,
    explain,
    explained,
    tables_holding,
)

_NOT_WRITTEN = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY")


class SqliteDatabase(Database):
    dialect = "sqlite"

    def __init__(self, path: Path, columns: Mapping[str, set[str]]) -> None:
        self.location = self.identity = str(path)
        self.columns = columns
        self.sqlite_files = (path,)
        self.path = path
        self._file = WatchedFile(path)
        # No pool: an idle connection would keep the agent from clearing its -wal.
        self._engine = sa.create_engine(
            "sqlite://", creator=lambda: connect_read_only(path), poolclass=sa.NullPool
        )

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        with self._reading(query) as result:
            return result.all()

    def stream(self, query: sa.Executable) -> Iterator[Any]:
        """Like `fetch`, but the read lasts until the rows are used up or closed."""
        with self._reading(query) as result:
            yield from result

    def require_writable(self, tables: Collection[str] = ()) -> None:
        for place in (self.path, self.path.parent):
            if place.exists() and not os.access(place, os.W_OK):
                raise Refused(f"{place} is read-only. Run as a user who may write to it, or work on a copy.")

    @contextmanager
    def writing(self, tables: Collection[str] = ()) -> Iterator[sa.Connection]:
        engine = sa.create_engine("sqlite://", creator=self._connect_to_write, poolclass=sa.NullPool)
        try:
            # Closing rolls back whatever was not committed.
            with engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
                # A running agent keeps the log alive, and a copy of the file alone would lack the change.
                # It is emptied too, or it would be replayed into a backup that is put in the file's place.
                with suppress(sa.exc.OperationalError):  # the change is safe in the log
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
                    connection.exec_driver_sql("PRAGMA busy_timeout = 0")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            explanation = explain(self.path, cause)
            if error_name(cause).startswith(_NOT_WRITTEN):
                raise Refused(str(explanation)) from error
            raise explanation from error

    def version(self) -> Hashable:
        return self._file.version()

    def revision(self) -> str | None:
        return self._file.revision()

    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, Path(f"{self.path}-wal")) if file.exists())

    def compact(self, tables: Collection[str] = ()) -> int:
        before = self.size()
        with explained(self.path), closing(self._connect_to_write()) as connection:
            connection.execute("VACUUM")
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise SourceError(
                f"{self.path}-wal still holds old bytes, because another process is in the middle of "
                "reading or writing. Wait for it or stop it, then run the command again."
            )
        return max(0, before - self.size())

    def foreign_tables_holding(self, forgetting: Forgetting) -> list[str]:
        return tables_holding(self.path, forgetting, skip=written_tables(self.columns).__contains__)

    def close(self) -> None:
        """Nothing is open between reads."""

    @contextmanager
    def _reading(self, query: sa.Executable) -> Iterator[sa.CursorResult[Any]]:
        self._file.check()
        try:
            with borrowed(self._engine.connect) as connection, connection.execute(query) as result:
                yield result
        except sa.exc.DBAPIError as error:
            raise explain(self.path, error.orig or error) from error

    def _connect_to_write(self) -> sqlite3.Connection:
        self.require_writable()
        self._file.check()
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS, isolation_level=None
        )
        connection.execute("PRAGMA secure_delete = ON")
        return connection
