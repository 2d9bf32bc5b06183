"""A library's tables: in a SQLite file, or in one schema of a PostgreSQL database.

Importing SQLAlchemy takes as long as the rest of a command's start, so plain SQL on SQLite goes without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.layouts import TableColumns

if TYPE_CHECKING:
    import sqlalchemy as sa

Fetch = Callable[["sa.Executable"], Sequence[Any]]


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
    def fetch(self, query: "sa.Executable") -> Sequence[Any]:
        """Return all the rows, from a read-only transaction that has ended by then."""

    def rows(self, sql: str, values: Mapping[str, object]) -> Sequence[Any]:
        """Like `fetch`, for plain SQL. `values` has one entry for each `:name` in it."""
        import sqlalchemy as sa

        return self.fetch(sa.text(sql).bindparams(**values))

    @abstractmethod
    def require_writable(self, tables: Collection[str]) -> None:
        """Raises `Refused`."""

    @abstractmethod
    def writing(self, tables: Collection[str]) -> AbstractContextManager["sa.Connection"]:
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
