"""The rows of a SqliteSaver's file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import cast

import sqlalchemy as sa

from tierscope_backends.langgraph.writes.storage import CHECKPOINTS, Columns, RowChange, TableSession
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Database
from tierscope_core.kit.sqlite import connect_read_only, explained

_ROWS_IN_A_QUERY = 25


@contextmanager
def sqlite_session(database: Database, writer: sa.Connection | None) -> Iterator[TableSession]:
    if writer:
        yield _SqliteSession(cast(sqlite3.Connection, writer.connection.driver_connection))
        return
    (path,) = database.sqlite_files
    with explained(path), closing(connect_read_only(path)) as connection:
        yield _SqliteSession(connection)


class _SqliteSession(TableSession):
    writes_table, value_column = "writes", "value"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.columns = {
            table: [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]
            for table in (CHECKPOINTS, self.writes_table)
        }

    def thread_rows(self, thread: str) -> Iterator[Columns]:
        for table in filter(self.columns.get, self.columns):
            found = self._connection.execute(f"SELECT rowid FROM {table} WHERE thread_id = ?", [thread])
            for batch in batched([rowid for (rowid,) in found], _ROWS_IN_A_QUERY):
                yield from self._select(table, f"rowid IN ({_slots(batch)})", batch)

    def current(self, changes: Sequence[RowChange]) -> list[Columns | None]:
        found = (self._select(c.table, _equal(c.key, " AND "), [*c.key.values()]) for c in changes)
        return [rows[0] if rows else None for rows in found]

    def write(self, changes: Iterable[RowChange]) -> None:
        for change in changes:
            self._write(change)

    def _write(self, change: RowChange) -> None:
        table, key, after = _quoted(change.table), change.key, change.after
        where, run = _equal(key, " AND "), self._connection.execute
        if after is None:
            run(f"DELETE FROM {table} WHERE {where}", [*key.values()])
        elif change.before is None:
            names = ", ".join(map(_quoted, after))
            run(f"INSERT INTO {table} ({names}) VALUES ({_slots(after)})", [*after.values()])
        else:
            run(f"UPDATE {table} SET {_equal(after, ', ')} WHERE {where}", [*after.values(), *key.values()])

    def _select(self, table: str, where: str, values: list[object]) -> list[Columns]:
        cursor = self._connection.execute(f"SELECT * FROM {_quoted(table)} WHERE {where}", values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _equal(names: Iterable[str], separator: str) -> str:
    return separator.join(f"{_quoted(name)} = ?" for name in names)


def _slots(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values)
