"""A SQLite file as a `Database`."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database
from tierscope_core.kit.layouts import TableColumns, TableLayout
from tierscope_core.kit.sqlite import (
    connect_read_only,
    error_name,
    explain,
    explained,
    shared_connection,
    tables_holding,
)
from tierscope_core.kit.sqlite_file import SqliteFile

if TYPE_CHECKING:
    import sqlalchemy as sa

_NOT_WRITTEN = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY")


class SqliteDatabase(Database):
    dialect = "sqlite"

    def __init__(self, path: Path, columns: TableColumns, layout: TableLayout) -> None:
        self.location = self.identity = str(path)
        self.columns = columns
        self.sqlite_files = (path,)
        self.path = path
        self._file, self._layout = SqliteFile(path), layout

    def fetch(self, query: "sa.Executable") -> Sequence[Any]:
        import sqlalchemy as sa

        self._file.check()
        try:
            with shared_connection(self._engine.connect) as connection, connection.execute(query) as result:
                return result.all()
        except sa.exc.DBAPIError as error:
            raise explain(self.path, error.orig or error) from error

    def rows(self, sql: str, values: Mapping[str, object]) -> Sequence[Any]:
        with explained(self.path), shared_connection(self._connect) as connection:
            return connection.execute(sql, values).fetchall()

    def stream(self, sql: str, values: Mapping[str, object]) -> Iterator[Any]:
        """Like `rows`, but the read lasts until they are used up or closed."""
        with explained(self.path), shared_connection(self._connect) as connection:
            yield from connection.execute(sql, values)

    def require_writable(self, tables: Collection[str] = ()) -> None:
        self._file.require_writable()

    @contextmanager
    def writing(self, tables: Collection[str] = ()) -> Iterator["sa.Connection"]:
        import sqlalchemy as sa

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

    def _connect(self) -> closing[sqlite3.Connection]:
        self._file.check()
        return closing(connect_read_only(self.path))

    @cached_property
    def _engine(self) -> "sa.Engine":
        import sqlalchemy as sa

        # No pool: an idle connection would keep the agent from clearing its -wal.
        return sa.create_engine(
            "sqlite://", creator=lambda: connect_read_only(self.path), poolclass=sa.NullPool
        )
