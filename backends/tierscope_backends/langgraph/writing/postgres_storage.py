"""The rows of a PostgresSaver's tables."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import UserDefinedType

from tierscope_backends.langgraph.blobs import Blob, Part
from tierscope_backends.langgraph.checkpoint import Row, WriteRow
from tierscope_backends.langgraph.databases import Database
from tierscope_backends.langgraph.postgres_tables import TABLES
from tierscope_backends.langgraph.tables import Fetch, batches
from tierscope_backends.langgraph.writing.change_data import size
from tierscope_backends.langgraph.writing.storage import HASHED_BLOB, Columns, Edit, Record, RowChange
from tierscope_core.errors import Refused

_CHECKPOINTS, _BLOBS, _WRITES = TABLES
_KEYS = {
    _CHECKPOINTS: ("thread_id", "checkpoint_ns", "checkpoint_id"),
    _BLOBS: ("thread_id", "checkpoint_ns", "channel", "version"),
    _WRITES: ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx"),
}
_JSONB = ("checkpoint", "metadata")
_OWN = {*_JSONB, "blob", "type", "parent_checkpoint_id", "task_path"}.union(*_KEYS.values())


class _Jsonb(UserDefinedType[str]):
    """Handled as the server's own text, so that an undo restores every digit."""

    cache_ok = True

    def get_col_spec(self, **kw: Any) -> str:
        return "JSONB"


class PostgresStorage:
    tables = TABLES

    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def reading(self) -> Iterator["_Reading"]:
        yield _Reading(self.database.columns, self.database.fetch)

    @contextmanager
    def writing(self) -> Iterator["_Writing"]:
        with self.database.writing(TABLES) as connection:
            yield _Writing(self.database.columns, connection)

    def record(self, table: str, columns: Columns) -> Record:
        get, ns = columns.get, columns["checkpoint_ns"]
        blob = Blob(get("type"), get("checkpoint" if table == _CHECKPOINTS else "blob"))
        if table == _BLOBS:
            return Part(ns, columns["channel"], columns["version"], blob)
        key = columns["checkpoint_id"]
        if table == _WRITES:
            task = (get("task_path") or "", columns["task_id"], columns["idx"])
            return WriteRow(ns, key, *task, columns["channel"], blob)
        return Row(columns["thread_id"], ns, key, get("parent_checkpoint_id"), blob, get("metadata"))


class _Reading:
    def __init__(self, columns: Mapping[str, set[str]], fetch: Fetch) -> None:
        self._columns = columns
        self._fetch = fetch

    def thread_rows(self, thread: str) -> Iterator[Columns]:
        for table in TABLES:
            yield from self._select(table, {"thread_id": thread}, hashed=True)

    def changes(self, edit: Edit) -> Iterator[RowChange]:
        table, named = _named(edit)
        columns = {name: value for name, value in named.items() if name in self._columns[table]}
        key = {name: columns[name] for name in _KEYS[table]}
        before = self.current(table, key)
        after = None if edit.drop else {**(before or {}), **columns}
        if after and after != before and table == _CHECKPOINTS:
            # The digest of the row must be that of the text which the server will give back.
            spelled = (sa.cast(sa.cast(sa.literal(after[name]), _Jsonb()), sa.Text) for name in _JSONB)
            after.update(zip(_JSONB, self._fetch(sa.select(*spelled))[0], strict=True))
        if before and not after and (added := self._columns[table] - _OWN):
            raise Refused(
                f"The table {table} has columns that are not LangGraph's ({', '.join(sorted(added))}). "
                "An undo could not restore them, so no row is removed. Nothing was changed."
            )
        if before != after:
            yield RowChange(table, key, before, after)

    def current(self, table: str, key: Columns) -> Columns | None:
        return next(iter(self._select(table, key)), None)

    def _select(self, table: str, key: Columns, *, hashed: bool = False) -> list[Columns]:
        """A column that the application added, such as `created_at`, is not read."""
        chosen: dict[str, sa.ColumnElement[Any]] = {
            name: sa.cast(sa.column(name), sa.Text) if name in _JSONB else sa.column(name)
            for name in sorted(self._columns[table] & _OWN)
        }
        if hashed and "blob" in chosen:
            chosen[HASHED_BLOB] = sa.func.sha256(chosen.pop("blob"))
        query = sa.select(*chosen.values()).select_from(sa.table(table))
        found = self._fetch(query.where(*(sa.column(name) == value for name, value in key.items())))
        return [dict(zip(chosen, row, strict=True)) for row in found]


class _Writing(_Reading):
    def __init__(self, columns: Mapping[str, set[str]], connection: sa.Connection) -> None:
        super().__init__(columns, lambda query: connection.execute(query).all())
        self._connection = connection

    def write(self, changes: Iterable[RowChange]) -> None:
        """The agent waits meanwhile, so rows go to the server many at a time."""
        for batch in batches(changes, lambda change: size(change.after)):
            for statement, alike in groupby(batch, _statement):
                values = [{**change.key, **(change.after or {})} for change in alike]
                self._connection.execute(sa.text(statement), values)


def _statement(change: RowChange) -> str:
    """The names are LangGraph's own, from `_named`."""
    table, where = change.table, " AND ".join(f"{name} = :{name}" for name in change.key)
    if change.after is None:
        return f"DELETE FROM {table} WHERE {where}"
    slots = {name: f"CAST(:{name} AS jsonb)" if name in _JSONB else f":{name}" for name in change.after}
    if change.before is None:
        return f"INSERT INTO {table} ({', '.join(slots)}) VALUES ({', '.join(slots.values())})"
    changed = ", ".join(f"{name} = {slot}" for name, slot in slots.items() if name not in change.key)
    return f"UPDATE {table} SET {changed} WHERE {where}"


def _named(edit: Edit) -> tuple[str, Columns]:
    record = edit.record
    shared = {"thread_id": edit.thread, "checkpoint_ns": record.ns, "type": record.blob.type}
    if isinstance(record, Row):
        key = {"checkpoint_id": record.id, "parent_checkpoint_id": record.parent}
        content = {"checkpoint": record.blob.data, "metadata": record.stored_metadata}
        return _CHECKPOINTS, {**shared, **key, **content}
    shared |= {"channel": record.channel}
    if isinstance(record, Part):
        return _BLOBS, {**shared, "version": record.version, "blob": record.blob.data}
    task = {"task_path": record.task_path, "task_id": record.task, "idx": record.idx}
    return _WRITES, {**shared, **task, "checkpoint_id": record.checkpoint, "blob": record.blob.data}
