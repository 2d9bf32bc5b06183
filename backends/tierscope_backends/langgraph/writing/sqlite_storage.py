"""The rows, the lock and the upkeep of a SqliteSaver's file."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tierscope_backends.langgraph.blobs import Blob
from tierscope_backends.langgraph.checkpoint import ROOT, Row, WriteRow
from tierscope_backends.langgraph.writing.storage import Columns, Edit, RowChange
from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.sqlite_files import BUSY_SECONDS, connect_read_only, explain, explained, tables_holding

_CHECKPOINTS, _WRITES = "checkpoints", "writes"
_KEY = ("thread_id", "checkpoint_ns", "checkpoint_id", "thread_ts", "task_id", "idx")
_ROWS_IN_A_QUERY = 25
_NOT_WRITTEN = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY")


class SqliteStorage:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self.sqlite_files: Sequence[Path] = (path,)
        self._path = path

    def require_writable(self) -> None:
        for place in (self._path, self._path.parent):
            if place.exists() and not os.access(place, os.W_OK):
                raise Refused(f"{place} is read-only. Run as a user who may write to it, or work on a copy.")

    @contextmanager
    def reading(self) -> Iterator["_Session"]:
        with explained(self._path), closing(connect_read_only(self._path)) as connection:
            yield _Session(connection)

    @contextmanager
    def writing(self) -> Iterator["_Session"]:
        try:
            # Closing rolls back whatever was not committed.
            with closing(self._connect()) as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield _Session(connection)
                connection.execute("COMMIT")
                # Our own readers keep the log alive, and a copy of the file alone would lack the change.
                with suppress(sqlite3.OperationalError):  # the change is safe in the log
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        except sqlite3.Error as error:
            explanation = explain(self._path, error)
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_WRITTEN):
                raise Refused(f"{explanation} Nothing was changed.") from error
            raise explanation from error

    def record(self, table: str, columns: Columns) -> Row | WriteRow:
        get = columns.get
        ns, key = get("checkpoint_ns", ROOT), columns.get("checkpoint_id") or columns["thread_ts"]
        if table == _WRITES:
            task = (get("task_path") or "", columns["task_id"], columns["idx"])
            return WriteRow(ns, key, *task, columns["channel"], Blob(get("type"), get("value")))
        parent = get("parent_checkpoint_id") or get("parent_ts")
        return Row(
            columns["thread_id"], ns, key, parent, Blob(get("type"), get("checkpoint")), get("metadata")
        )

    def compact(self) -> int:
        before = self._size()
        with explained(self._path), closing(self._connect()) as connection:
            connection.execute("VACUUM")
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise SourceError(
                f"{self._path}-wal still holds old bytes, because another process is in the middle of "
                "reading or writing. Wait for it or stop it, then run the command again."
            )
        return max(0, before - self._size())

    def other_tables_holding(self, forgetting: Forgetting) -> list[str]:
        return tables_holding(self._path, forgetting, skip=lambda table: table in (_CHECKPOINTS, _WRITES))

    def _size(self) -> int:
        return sum(file.stat().st_size for file in (self._path, Path(f"{self._path}-wal")) if file.exists())

    def _connect(self) -> sqlite3.Connection:
        self.require_writable()
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS, isolation_level=None
        )
        connection.execute("PRAGMA secure_delete = ON")
        return connection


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

    def changes(self, edit: Edit) -> Iterator[RowChange]:
        table, named = _named(edit)
        columns = {name: named[name] for name in self._columns[table] if name in named}
        key = {name: columns[name] for name in _KEY if name in columns}
        before = self.current(table, key)
        after = None if edit.drop else {**(before or {}), **columns}
        if before != after:
            yield RowChange(table, key, before, after)

    def current(self, table: str, key: Columns) -> Columns | None:
        return next(iter(self._select(table, _equal(key, " AND "), list(key.values()))), None)

    def write(self, change: RowChange) -> None:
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


def _named(edit: Edit) -> tuple[str, Columns]:
    """The record under the column names of every release."""
    record = edit.record
    key = record.id if isinstance(record, Row) else record.checkpoint
    shared = {
        "thread_id": edit.thread,
        "checkpoint_ns": record.ns,
        "checkpoint_id": key,
        "thread_ts": key,
        "type": record.blob.type,
    }
    if isinstance(record, Row):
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
