"""A library's tables behind SQLAlchemy: in a SQLite file, or in one schema of a PostgreSQL database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.layouts import TableColumns

Fetch = Callable[[sa.Executable], Sequence[Any]]


class Database(ABC):
    """Every method may be called from any thread, and raises `SourceError` if the database cannot be read."""

    dialect: Literal["sqlite", "postgres"]
    location: str
    identity: str
    columns: TableColumns
    """By table, as they were when it was attached. Queries name these tables without a schema."""
    sqlite_files: Sequence[Path] = ()
    residue: Sequence[str] = ()
    """Sentences on what it may still hold after `compact`."""

    @abstractmethod
    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        """Return all the rows, from a read-only transaction that has ended by then."""

    @abstractmethod
    def require_writable(self, tables: Collection[str]) -> None:
        """Raises `Refused`."""

    @abstractmethod
    def writing(self, tables: Collection[str]) -> AbstractContextManager[sa.Connection]:
        """One transaction that keeps other writers out of these tables, and commits when the block ends.

        Raises `Refused`, with nothing written, if the lock or the permission cannot be had.
        """

    def version(self) -> Hashable:
        """Return a value that changes with every commit. It reads no table."""
        return self.revision() or object()

    @abstractmethod
    def revision(self) -> str | None:
        """Like `version`, but it means the same in any process. None if it cannot be told just now."""

    @abstractmethod
    def size(self) -> int:
        """Return the bytes that it takes on disk."""

    @abstractmethod
    def compact(self, tables: Collection[str]) -> int:
        """Drop the bytes of the tables' removed rows, and return how many the disk got back."""

    @abstractmethod
    def foreign_tables_holding(self, forgetting: Forgetting) -> list[str]:
        """Name the tables that hold the text or name the owner, other than those that tierscope writes."""

    @abstractmethod
    def close(self) -> None: ...
