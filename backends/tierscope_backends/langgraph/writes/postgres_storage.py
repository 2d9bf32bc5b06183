"""The rows of a PostgresSaver's tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby

import sqlalchemy as sa

from tierscope_backends.langgraph.blobs import Blob, ChannelBlob
from tierscope_backends.langgraph.checkpoint import CheckpointRow, WriteRow
from tierscope_backends.langgraph.postgres_tables import TABLES
from tierscope_backends.langgraph.tables import Fetch, batches
from tierscope_backends.langgraph.writes.change_data import size
from tierscope_backends.langgraph.writes.storage import HASHED_BLOB, Columns, Record, RecordEdit, RowChange
from tierscope_core.errors import Refused
from tierscope_core.kit.databases import Database

_CHECKPOINTS, _BLOBS, _WRITES = TABLES
_KEYS = {
    _CHECKPOINTS: ("thread_id", "checkpoint_ns", "checkpoint_id"),
    _BLOBS: ("thread_id", "checkpoint_ns", "channel", "version"),
    _WRITES: ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx"),
}
_JSONB = ("checkpoint", "metadata")
_OWN = {*_JSONB, "blob", "type", "parent_checkpoint_id", "task_path"}.union(*_KEYS.values())
_RESPELLED = """
    SELECT CAST(CAST(given AS jsonb) AS text)
    FROM unnest(CAST(:texts AS text[])) WITH ORDINALITY texts(given, place) ORDER BY place"""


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
            return ChannelBlob(ns, columns["channel"], columns["version"], blob)
        key = columns["checkpoint_id"]
        if table == _WRITES:
            task = (get("task_path") or "", columns["task_id"], columns["idx"])
            return WriteRow(ns, key, *task, columns["channel"], blob)
        return CheckpointRow(
            columns["thread_id"], ns, key, get("parent_checkpoint_id"), blob, get("metadata")
        )


class _Reading:
    """Rows are asked for many at a time: each query costs round trips to the server."""

    def __init__(self, columns: Mapping[str, set[str]], fetch: Fetch) -> None:
        self._columns = columns
        self._fetch = fetch

    def thread_rows(self, thread: str) -> Iterator[Columns]:
        for table in TABLES:
            chosen = self._chosen(table)
            if "blob" in chosen:
                chosen[HASHED_BLOB] = f"sha256({chosen.pop('blob')})"
            query = sa.text(f"SELECT {', '.join(chosen.values())} FROM {table} WHERE thread_id = :thread")
            for row in self._fetch(query.bindparams(thread=thread)):
                yield dict(zip(chosen, row, strict=True))

    def changes(self, edits: Iterable[RecordEdit]) -> Iterator[tuple[RecordEdit, RowChange]]:
        for batch in batches(edits, lambda edit: size(_named(edit)[1])):
            wanted = list(map(self._wanted, batch))
            rows = [
                RowChange(row.table, row.key, now, row.after and {**(now or {}), **row.after})
                for row, now in zip(wanted, self._current(wanted), strict=True)
            ]
            self._respell([row.after for row in rows if row.after and row.after != row.before])
            for edit, row in zip(batch, rows, strict=True):
                if row.before and not row.after and (added := self._columns[row.table] - _OWN):
                    raise Refused(
                        f"The table {row.table} has columns that are not LangGraph's "
                        f"({', '.join(sorted(added))}). "
                        "An undo could not restore them, so no row is removed."
                    )
                if row.before != row.after:
                    yield edit, row

    def with_current(self, changes: Iterable[RowChange]) -> Iterator[tuple[RowChange, Columns | None]]:
        for batch in batches(changes, lambda change: size(change.before) + size(change.after)):
            yield from zip(batch, self._current(batch), strict=True)

    def _wanted(self, edit: RecordEdit) -> RowChange:
        table, named = _named(edit)
        columns = {name: value for name, value in named.items() if name in self._columns[table]}
        key = {name: columns[name] for name in _KEYS[table]}
        return RowChange(table, key, None, None if edit.drop else columns)

    def _respell(self, rows: Sequence[Columns]) -> None:
        """The digest of a row must be that of the text which the server will give back."""
        if places := [(row, name) for row in rows for name in _JSONB if name in row]:
            query = sa.text(_RESPELLED).bindparams(texts=[row[name] for row, name in places])
            for (row, name), (text,) in zip(places, self._fetch(query), strict=True):
                row[name] = text

    def _current(self, changes: Sequence[RowChange]) -> list[Columns | None]:
        found: list[Columns | None] = [None] * len(changes)
        for table in {change.table for change in changes}:
            places = [at for at, change in enumerate(changes) if change.table == table]
            keys = {name: [changes[at].key[name] for at in places] for name in _KEYS[table]}
            chosen = self._chosen(table)
            query = sa.text(_look_up(table, chosen.values())).bindparams(places=places, **keys)
            for at, *row in self._fetch(query):
                found[at] = dict(zip(chosen, row, strict=True))
        return found

    def _chosen(self, table: str) -> dict[str, str]:
        """A column that the application added, such as `created_at`, is not read.

        JSON is handled as the server's own text, so that an undo restores every digit.
        """
        names = sorted(self._columns[table] & _OWN)
        return {name: f"CAST({name} AS text)" if name in _JSONB else name for name in names}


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


def _look_up(table: str, columns: Iterable[str]) -> str:
    """OFFSET keeps the planner from trading the look-ups for a scan."""
    key = _KEYS[table]
    arrays = ", ".join(f"CAST(:{name} AS {'int' if name == 'idx' else 'text'}[])" for name in key)
    same = " AND ".join(f"{table}.{name} = wanted.{name}" for name in key)
    return f"""
        SELECT place, found.* FROM unnest(CAST(:places AS int[]), {arrays}) wanted(place, {", ".join(key)}),
        LATERAL (SELECT {", ".join(columns)} FROM {table} WHERE {same} OFFSET 0) found"""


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


def _named(edit: RecordEdit) -> tuple[str, Columns]:
    record = edit.record
    shared = {"thread_id": edit.thread, "checkpoint_ns": record.ns, "type": record.blob.type}
    if isinstance(record, CheckpointRow):
        key = {"checkpoint_id": record.id, "parent_checkpoint_id": record.parent}
        content = {"checkpoint": record.blob.data, "metadata": record.stored_metadata}
        return _CHECKPOINTS, {**shared, **key, **content}
    shared |= {"channel": record.channel}
    if isinstance(record, ChannelBlob):
        return _BLOBS, {**shared, "version": record.version, "blob": record.blob.data}
    task = {"task_path": record.task_path, "task_id": record.task, "idx": record.idx}
    return _WRITES, {**shared, **task, "checkpoint_id": record.checkpoint, "blob": record.blob.data}
