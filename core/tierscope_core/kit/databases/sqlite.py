"""A SQLite file as a `Database`."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database
from tierscope_core.kit.layouts import TableColumns, TableLayout
from tierscope_core.kit.sqlite import (
    connect_read_only,
    error_name,
    explain,
    shared_connection,
    tables_holding,
)
from tierscope_core.kit.sqlite_file import SqliteFile

_NOT_WRITTEN = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY")


class SqliteDatabase(Database):
    dialect = "sqlite"

    def __init__(self, path: Path, columns: TableColumns, layout: TableLayout) -> None:
        self.location = self.identity = str(path)
        self.columns = columns
        self.sqlite_files = (path,)
        self.path = path
        self._file, self._layout = SqliteFile(path), layout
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
        self._file.require_writable()

    @contextmanager
    def writing(self, tables: Collection[str] = ()) -> Iterator[sa.Connection]:
        engine = sa.create_engine("sqlite://", creator=self._file.connect_to_write, poolclass=sa.NullPool)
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

    def revision(self) -> str | None:
        return self._file.revision()

    def size(self) -> int:
        return self._file.size()

    def compact(self, tables: Collection[str] = ()) -> int:
        return self._file.vacuum()

    def foreign_tables_holding(self, forgetting: Forgetting) -> list[str]:
        return tables_holding(
            self.path, forgetting, skip=self._layout.written_tables(self.columns).__contains__
        )

    def close(self) -> None:
        """Nothing is open between reads."""

    @contextmanager
    def _reading(self, query: sa.Executable) -> Iterator[sa.CursorResult[Any]]:
        self._file.check()
        try:
            with shared_connection(self._engine.connect) as connection, connection.execute(query) as result:
                yield result
        except sa.exc.DBAPIError as error:
            raise explain(self.path, error.orig or error) from error
