"""What the recipes ask of a database: its row layout and its transactions."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec import Struct

from tierscope_backends.langgraph.blobs import ChannelBlob
from tierscope_backends.langgraph.checkpoint import CheckpointRow, WriteRow
from tierscope_core.kit.databases import Database

Columns = dict[str, Any]
Record = CheckpointRow | WriteRow | ChannelBlob

HASHED_BLOB = "sha256(blob)"
"""Stands for the column `blob` in a digest, so that a server need not send the blobs."""


class RecordEdit(NamedTuple):
    """Store the record in the thread, in place of any with its key; or drop the one with its key."""

    thread: str
    record: Record
    drop: bool = False


class RowChange(Struct, array_like=True, frozen=True):
    """One row exactly as stored. None means that it is absent."""

    table: str
    key: Columns
    before: Columns | None
    after: Columns | None


class Session(Protocol):
    def thread_rows(self, thread: str) -> Iterator[Columns]:
        """Every row that the thread has, in any table. It may have `HASHED_BLOB` for its blob."""

    def changes(self, edits: Iterable[RecordEdit]) -> Iterator[tuple[RecordEdit, RowChange]]:
        """What the edits would do to the rows, in their order. It writes nothing."""

    def with_current(self, changes: Iterable[RowChange]) -> Iterator[tuple[RowChange, Columns | None]]:
        """Each change, and its row as it is now."""


class WriteSession(Session, Protocol):
    def write(self, changes: Iterable[RowChange]) -> None: ...


class Storage(Protocol):
    database: Database

    @property
    def tables(self) -> Sequence[str]: ...

    def reading(self) -> AbstractContextManager[Session]:
        """It holds no lock between calls."""

    def writing(self) -> AbstractContextManager[WriteSession]:
        """One transaction that keeps other writers out. Raises `Refused` if it cannot be had."""

    def record(self, table: str, columns: Columns) -> Record: ...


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


def thread_digest(session: Session, thread: str) -> int:
    total = 0
    for columns in session.thread_rows(thread):
        total ^= digest(columns)
    return total
