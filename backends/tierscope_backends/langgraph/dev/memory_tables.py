"""Rows in a SQLite that lives in memory, so that the queries for LangGraph's databases serve here too."""

import sqlite3
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa


class Table(NamedTuple):
    key: str
    others: str
    """Both are names of columns, with commas between."""

    @property
    def columns(self) -> list[str]:
        return f"{self.key}, {self.others}".split(", ")


class MemoryTables:
    def __init__(self, schema: Mapping[str, Table]) -> None:
        self._schema, self._lock = schema, threading.Lock()
        self._connection = connection = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, connection.close)
        connection.execute("PRAGMA temp_store = MEMORY")
        for name, table in schema.items():
            connection.execute(f"CREATE TABLE {name} ({table.key}, {table.others}, UNIQUE ({table.key}))")
        self._engine = sa.create_engine("sqlite://", creator=lambda: connection, poolclass=sa.StaticPool)

    def insert(self, table: str, rows: Iterable[Sequence[Any]]) -> int:
        """Return how many rows were left out, for a value that is no text, number or bytes."""
        statement = f"REPLACE INTO {table} VALUES ({', '.join('?' * len(self._schema[table].columns))})"
        left, skipped = iter(rows), 0
        while True:
            try:
                self._connection.executemany(statement, left)
            except (sqlite3.ProgrammingError, sqlite3.InterfaceError, UnicodeError, OverflowError):
                skipped += 1
            else:
                self._connection.commit()
                return skipped

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        with self._lock, self._engine.connect() as connection:
            return connection.execute(query).all()

    def rows(self, sql: str, values: Mapping[str, object]) -> Sequence[Any]:
        with self._lock:
            return self._connection.execute(sql, values).fetchall()


def columns_of(schema: Mapping[str, Table]) -> dict[str, set[str]]:
    return {name: set(table.columns) for name, table in schema.items()}
