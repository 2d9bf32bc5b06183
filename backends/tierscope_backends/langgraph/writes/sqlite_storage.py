"""The rows of a SqliteSaver's file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import cast

from tierscope_backends.langgraph.blobs import Blob, ChannelBlob
from tierscope_backends.langgraph.checkpoint import ROOT, CheckpointRow, WriteRow
from tierscope_backends.langgraph.writes.storage import Columns, RecordEdit, RowChange
from tierscope_core.kit.databases import Database
from tierscope_core.kit.sqlite import connect_read_only, explained

_CHECKPOINTS, _WRITES = "checkpoints", "writes"
_KEY = ("thread_id", "checkpoint_ns", "checkpoint_id", "thread_ts", "task_id", "idx")
_ROWS_IN_A_QUERY = 25


class SqliteStorage:
    tables = (_CHECKPOINTS, _WRITES)

    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def reading(self) -> Iterator["_Session"]:
        (path,) = self.database.sqlite_files
        with explained(path), closing(connect_read_only(path)) as connection:
            yield _Session(connection)

    @contextmanager
    def writing(self) -> Iterator["_Session"]:
        with self.database.writing(self.tables) as connection:
            yield _Session(cast(sqlite3.Connection, connection.connection.driver_connection))

    def record(self, table: str, columns: Columns) -> CheckpointRow | WriteRow:
        get = columns.get
        ns, key = get("checkpoint_ns", ROOT), columns.get("checkpoint_id") or columns["thread_ts"]
        if table == _WRITES:
            task = (get("task_path") or "", columns["task_id"], columns["idx"])
            return WriteRow(ns, key, *task, columns["channel"], Blob(get("type"), get("value")))
        parent = get("parent_checkpoint_id") or get("parent_ts")
        return CheckpointRow(
            columns["thread_id"], ns, key, parent, Blob(get("type"), get("checkpoint")), get("metadata")
        )


class _Session:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._columns = {
            table: [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]
            for table in (_CHECKPOINTS, _WRITES)
        }

    def thread_rows(self, thread: str) -> Iterator[Columns]:
        for table in filter(self._columns.get, self._columns):
            found = self._connection.execute(f"SELECT rowid FROM {table} WHERE thread_id = ?", [thread])
            rowids = [rowid for (rowid,) in found]
            for start in range(0, len(rowids), _ROWS_IN_A_QUERY):
                batch = rowids[start : start + _ROWS_IN_A_QUERY]
                yield from self._select(table, f"rowid IN ({_slots(batch)})", batch)

    def changes(self, edits: Iterable[RecordEdit]) -> Iterator[tuple[RecordEdit, RowChange]]:
        for edit in edits:
            table, named = _named(edit)
            columns = {name: named[name] for name in self._columns[table] if name in named}
            key = {name: columns[name] for name in _KEY if name in columns}
            before = self._current(table, key)
            after = None if edit.drop else {**(before or {}), **columns}
            if before != after:
                yield edit, RowChange(table, key, before, after)

    def with_current(self, changes: Iterable[RowChange]) -> Iterator[tuple[RowChange, Columns | None]]:
        return ((change, self._current(change.table, change.key)) for change in changes)

    def _current(self, table: str, key: Columns) -> Columns | None:
        return next(iter(self._select(table, _equal(key, " AND "), list(key.values()))), None)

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


def _named(edit: RecordEdit) -> tuple[str, Columns]:
    """The record under the column names of every release."""
    record = edit.record
    assert not isinstance(record, ChannelBlob), "SQLite keeps each checkpoint whole"
    key = record.id if isinstance(record, CheckpointRow) else record.checkpoint
    shared = {
        "thread_id": edit.thread,
        "checkpoint_ns": record.ns,
        "checkpoint_id": key,
        "thread_ts": key,
        "type": record.blob.type,
    }
    if isinstance(record, CheckpointRow):
        parent = {"parent_checkpoint_id": record.parent, "parent_ts": record.parent}
        return _CHECKPOINTS, {
            **shared,
            **parent,
            "checkpoint": record.blob.data,
            "metadata": record.stored_metadata,
        }
    task = {"task_path": record.task_path, "task_id": record.task, "idx": record.idx}
    return _WRITES, {**shared, **task, "channel": record.channel, "value": record.blob.data}


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _equal(names: Iterable[str], separator: str) -> str:
    return separator.join(f"{_quoted(name)} = ?" for name in names)


def _slots(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values)
