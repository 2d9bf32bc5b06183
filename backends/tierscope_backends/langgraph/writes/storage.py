"""Records as the rows of a checkpointer's tables, in SQLite or PostgreSQL, and a digest of a thread."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import xor
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from tierscope_backends.langgraph.blobs import Blob, ChannelBlob
from tierscope_backends.langgraph.checkpoint import ROOT, CheckpointRow, WriteRow
from tierscope_core.kit.batches import batched_by_bytes

Columns = dict[str, Any]
StoredRecord = CheckpointRow | WriteRow | ChannelBlob

CHECKPOINTS, BLOBS = "checkpoints", "checkpoint_blobs"
HASHED_BLOB = "sha256(blob)"
"""Stands for the column `blob` in a digest, so that a server need not send the blobs."""


class RecordEdit(NamedTuple):
    """Store the record in the thread, in place of any with its key; or drop the one with its key."""

    thread: str
    record: StoredRecord
    drop: bool = False


class RowChange(Struct, array_like=True, frozen=True):
    """One row exactly as stored. None means that it is absent."""

    table: str
    key: Columns
    before: Columns | None
    after: Columns | None


class TableSession(ABC):
    """One connection's view of the tables. Only a session that was opened for writing can `write`."""

    writes_table: str
    value_column: str
    """The column of `writes_table` that holds the value."""
    columns: Mapping[str, Collection[str]]
    """By table, the columns that are read and written."""

    @abstractmethod
    def thread_rows(self, thread: str) -> Iterator[Columns]:
        """Yield every row that the thread has, in any table. It may have `HASHED_BLOB` for its blob."""

    @abstractmethod
    def current(self, changes: Sequence[RowChange]) -> list[Columns | None]:
        """Return the row of each change as it is now."""

    @abstractmethod
    def write(self, changes: Iterable[RowChange]) -> None: ...

    def adjust(self, changes: Sequence[RowChange]) -> None:  # noqa: B027  (SQLite stores what it is given)
        """Make each `after` what the database will give back. Raise `Refused` if one cannot be undone."""

    def changes(self, edits: Iterable[RecordEdit]) -> Iterator[tuple[RecordEdit, RowChange]]:
        """Yield what the edits would do to the rows, in their order. It writes nothing."""
        for batch in batched_by_bytes(edits, lambda edit: size({"data": edit.record.blob.data})):
            wanted = [self._wanted(edit) for edit in batch]
            rows = [
                RowChange(row.table, row.key, now, row.after and {**(now or {}), **row.after})
                for row, now in zip(wanted, self.current(wanted), strict=True)
            ]
            self.adjust(rows)
            yield from ((edit, row) for edit, row in zip(batch, rows, strict=True) if row.before != row.after)

    def with_current(self, changes: Iterable[RowChange]) -> Iterator[tuple[RowChange, Columns | None]]:
        for batch in batched_by_bytes(changes, lambda change: size(change.before) + size(change.after)):
            yield from zip(batch, self.current(batch), strict=True)

    def thread_digest(self, thread: str) -> int:
        return reduce(xor, map(digest, self.thread_rows(thread)), 0)

    def _wanted(self, edit: RecordEdit) -> RowChange:
        """Spell the record under the column names of every release, and keep those that the table has."""
        record = edit.record
        key: Columns = {"thread_id": edit.thread, "checkpoint_ns": record.ns}
        rest: Columns = {"type": record.blob.type}
        if isinstance(record, CheckpointRow):
            table = CHECKPOINTS
            key |= {"checkpoint_id": record.id, "thread_ts": record.id}
            rest |= {"parent_checkpoint_id": record.parent, "parent_ts": record.parent}
            rest |= {"checkpoint": record.blob.data, "metadata": record.stored_metadata}
        elif isinstance(record, ChannelBlob):
            table = BLOBS
            key |= {"channel": record.channel, "version": record.version}
            rest |= {"blob": record.blob.data}
        else:
            table = self.writes_table
            key |= {"checkpoint_id": record.checkpoint, "thread_ts": record.checkpoint}
            key |= {"task_id": record.task, "idx": record.idx}
            rest |= {"task_path": record.task_path, "channel": record.channel}
            rest |= {self.value_column: record.blob.data}
        key, rest = ({n: v for n, v in part.items() if n in self.columns[table]} for part in (key, rest))
        return RowChange(table, key, None, None if edit.drop else key | rest)


def record_of(table: str, columns: Columns) -> StoredRecord:
    get, ns = columns.get, columns.get("checkpoint_ns", ROOT)
    if table == BLOBS:
        return ChannelBlob(ns, columns["channel"], columns["version"], Blob(get("type"), get("blob")))
    id = get("checkpoint_id") or columns["thread_ts"]
    if table == CHECKPOINTS:
        parent, blob = get("parent_checkpoint_id") or get("parent_ts"), Blob(get("type"), get("checkpoint"))
        return CheckpointRow(columns["thread_id"], ns, id, parent, blob, get("metadata"))
    task = get("task_path") or "", columns["task_id"], columns["idx"]
    return WriteRow(ns, id, *task, columns["channel"], Blob(get("type"), get("value", get("blob"))))


def size(columns: Columns | None) -> int:
    return sum(len(value) for value in (columns or {}).values() if isinstance(value, str | bytes))


def digest(columns: Columns | None) -> int:
    """A thread's digest is the XOR of its rows', so the one after a change is known beforehand.

    Empty columns do not count, since a newer LangGraph adds such a column to existing rows.
    """
    if columns is None:
        return 0
    if (blob := columns.get("blob")) is not None:
        columns = {**columns, "blob": None, HASHED_BLOB: hashlib.sha256(blob).digest()}
    filled = sorted((name, value) for name, value in columns.items() if value not in (None, ""))
    return int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(filled)).digest()[:16])
