"""The rows of a PostgresSaver's tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from tierscope_backends.langgraph.postgres_tables import TABLES
from tierscope_backends.langgraph.writes.storage import (
    BLOBS,
    CHECKPOINTS,
    HASHED_BLOB,
    Columns,
    RowChange,
    TableSession,
    size,
)
from tierscope_core.errors import Refused
from tierscope_core.kit.batches import batched_by_bytes
from tierscope_core.kit.databases import Database

_KEYS = {
    CHECKPOINTS: ("thread_id", "checkpoint_ns", "checkpoint_id"),
    BLOBS: ("thread_id", "checkpoint_ns", "channel", "version"),
    "checkpoint_writes": ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx"),
}
_JSONB = ("checkpoint", "metadata")
_OWN = {*_JSONB, "blob", "type", "parent_checkpoint_id", "task_path"}.union(*_KEYS.values())
_RESPELLED = """
    SELECT CAST(CAST(given AS jsonb) AS text)
    FROM unnest(CAST(:texts AS text[])) WITH ORDINALITY texts(given, place) ORDER BY place"""


@contextmanager
def postgres_session(database: Database, writer: sa.Connection | None) -> Iterator[TableSession]:
    yield _PostgresSession(database, writer)


class _PostgresSession(TableSession):
    """Rows are read and written many at a time, since each query costs round trips to the server."""

    writes_table, value_column = "checkpoint_writes", "blob"

    def __init__(self, database: Database, writer: sa.Connection | None) -> None:
        self._database, self._writer = database, writer
        # A column that the application added, such as `created_at`, is left alone.
        self.columns = {table: sorted(database.columns[table] & _OWN) for table in TABLES}

    def thread_rows(self, thread: str) -> Iterator[Columns]:
        for table in TABLES:
            chosen = self._chosen(table)
            if "blob" in chosen:
                chosen[HASHED_BLOB] = f"sha256({chosen.pop('blob')})"
            query = sa.text(f"SELECT {', '.join(chosen.values())} FROM {table} WHERE thread_id = :thread")
            for row in self._fetch(query.bindparams(thread=thread)):
                yield dict(zip(chosen, row, strict=True))

    def adjust(self, changes: Sequence[RowChange]) -> None:
        for table in {change.table for change in changes if change.before and not change.after}:
            if added := self._database.columns[table] - _OWN:
                raise Refused(
                    f"The table {table} has columns that are not LangGraph's ({', '.join(sorted(added))}). "
                    "An undo could not restore them, so no row is removed."
                )
        # The server respells JSON, and a row's digest must be that of the text which it will give back.
        rows = [change.after for change in changes if change.after and change.after != change.before]
        if places := [(row, name) for row in rows for name in _JSONB if name in row]:
            query = sa.text(_RESPELLED).bindparams(texts=[row[name] for row, name in places])
            for (row, name), (text,) in zip(places, self._fetch(query), strict=True):
                row[name] = text

    def current(self, changes: Sequence[RowChange]) -> list[Columns | None]:
        found: list[Columns | None] = [None] * len(changes)
        for table in {change.table for change in changes}:
            places = [at for at, change in enumerate(changes) if change.table == table]
            keys = {name: [changes[at].key[name] for at in places] for name in _KEYS[table]}
            chosen = self._chosen(table)
            query = sa.text(_look_up(table, chosen.values())).bindparams(places=places, **keys)
            for at, *row in self._fetch(query):
                found[at] = dict(zip(chosen, row, strict=True))
        return found

    def write(self, changes: Iterable[RowChange]) -> None:
        assert self._writer
        for batch in batched_by_bytes(changes, lambda change: size(change.after)):
            for statement, alike in groupby(batch, _statement):
                values = [{**change.key, **(change.after or {})} for change in alike]
                self._writer.execute(sa.text(statement), values)

    def _chosen(self, table: str) -> dict[str, str]:
        """JSON is read as the server's own text, so that an undo restores every digit."""
        return {name: f"CAST({name} AS text)" if name in _JSONB else name for name in self.columns[table]}

    def _fetch(self, query: sa.Executable) -> Sequence[Any]:
        return self._writer.execute(query).all() if self._writer else self._database.fetch(query)


def _look_up(table: str, columns: Iterable[str]) -> str:
    """OFFSET keeps the planner from trading the look-ups for a scan."""
    key = _KEYS[table]
    arrays = ", ".join(f"CAST(:{name} AS {'int' if name == 'idx' else 'text'}[])" for name in key)
    same = " AND ".join(f"{table}.{name} = wanted.{name}" for name in key)
    return f"""
        SELECT place, found.* FROM unnest(CAST(:places AS int[]), {arrays}) wanted(place, {", ".join(key)}),
        LATERAL (SELECT {", ".join(columns)} FROM {table} WHERE {same} OFFSET 0) found"""


def _statement(change: RowChange) -> str:
    """The names are LangGraph's own, so they need no quotes."""
    table, where = change.table, " AND ".join(f"{name} = :{name}" for name in change.key)
    if change.after is None:
        return f"DELETE FROM {table} WHERE {where}"
    slots = {name: f"CAST(:{name} AS jsonb)" if name in _JSONB else f":{name}" for name in change.after}
    if change.before is None:
        return f"INSERT INTO {table} ({', '.join(slots)}) VALUES ({', '.join(slots.values())})"
    changed = ", ".join(f"{name} = {slot}" for name, slot in slots.items() if name not in change.key)
    return f"UPDATE {table} SET {changed} WHERE {where}"
