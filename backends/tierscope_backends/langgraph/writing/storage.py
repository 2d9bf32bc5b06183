"""What the recipes ask of a database: its row layout, its transactions and its upkeep."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec import Struct

from tierscope_backends.langgraph.checkpoint import Row, WriteRow
from tierscope_core.forgetting import Forgetting

Columns = dict[str, Any]


class Edit(NamedTuple):
    """Store the record in the thread, in place of any with its key; or drop the one with its key."""

    thread: str
    record: Row | WriteRow
    drop: bool = False


class RowChange(Struct, array_like=True, frozen=True):
    """One row exactly as stored. None means that it is absent."""

    table: str
    key: Columns
    before: Columns | None
    after: Columns | None


class Session(Protocol):
    def thread_rows(self, thread: str) -> Iterator[Columns]:
        """Every row that the thread has, in any table."""

    def changes(self, edit: Edit) -> Iterable[RowChange]:
        """What the edit would do to the rows. It writes nothing."""

    def current(self, table: str, key: Columns) -> Columns | None: ...

    def write(self, change: RowChange) -> None: ...


class Storage(Protocol):
    location: str
    sqlite_files: Sequence[Path]

    def require_writable(self) -> None:
        """Raises `Refused`."""

    def reading(self) -> AbstractContextManager[Session]:
        """It holds no lock between calls."""

    def writing(self) -> AbstractContextManager[Session]:
        """One transaction that keeps other writers out. Raises `Refused` if it cannot be had."""

    def record(self, table: str, columns: Columns) -> Row | WriteRow: ...

    def other_tables_holding(self, forgetting: Forgetting) -> list[str]:
        """Name the tables, beside LangGraph's checkpoints, that hold the text."""

    def compact(self) -> int:
        """Drop the bytes of removed rows, and return how many the disk got back."""


def digest(columns: Columns | None) -> int:
    """A thread's digest is the XOR of its rows', so the one after a change is known beforehand.

    Empty columns do not count, since a newer LangGraph adds such a column to existing rows.
    """
    if columns is None:
        return 0
    filled = sorted((name, value) for name, value in columns.items() if value not in (None, ""))
    return int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(filled)).digest()[:16])


def thread_digest(session: Session, thread: str) -> int:
    total = 0
    for columns in session.thread_rows(thread):
        total ^= digest(columns)
    return total
