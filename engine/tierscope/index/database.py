"""The SQLite file behind an index. It is a cache, so any damage is mended by starting afresh."""

import os
import sqlite3
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite import error_name, explain

FORMAT_VERSION = 8
"""Raise it when the tables, the terms, or what is read from a record (such as a fact's times) change.

A file of another version is built anew.
"""

_APPLICATION_ID = 0x54534958
_BUSY_SECONDS = 120
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_READONLY")
_TABLES = ("units", "passages", "contents", "words")
_SCHEMA = (
    "CREATE TABLE units (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY, unit TEXT NOT NULL, kind TEXT NOT NULL, owner TEXT, at REAL, opening TEXT,
        length INTEGER NOT NULL
    )""",
    "CREATE INDEX by_opening ON passages (opening) WHERE opening IS NOT NULL",
    "CREATE INDEX by_unit ON passages (unit)",
    "CREATE INDEX by_owner ON passages (kind, owner, at)",
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, folded TEXT NOT NULL, data BLOB NOT NULL)",
    """CREATE VIRTUAL TABLE words USING fts5(terms, tokenize="ascii tokenchars '@.:_+-'")""",
    f"PRAGMA application_id={_APPLICATION_ID}",
    f"PRAGMA user_version={FORMAT_VERSION}",
)


class IndexWasReset(SourceError):
    """The index was emptied or replaced while it was in use."""

    def __init__(self) -> None:
        super().__init__("tierscope's index was emptied while it was in use. Try again: it is built anew.")


class IndexDatabase:
    def __init__(self, path: Path | None) -> None:
        """With no path, or one that cannot be written, it is kept in memory."""
        self.path = path
        self._lock = threading.RLock()
        self._inode: int | None = None
        self._openings = 0
        self._open()

    def generation(self) -> Hashable:
        """A value that changes whenever this or another process empties the file."""
        with self._lock:
            if self._is_replaced():
                self._connection.close()
                self._open()
            return self._openings, self.rows("PRAGMA schema_version")[0][0]

    def rows(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._resetting_on_damage():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self, generation: Hashable) -> Iterator[sqlite3.Connection]:
        """Raises `IndexWasReset` after a `clear`, so that nothing read before a forget is written back."""
        with self._resetting_on_damage(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            if (self._openings, connection.execute("PRAGMA schema_version").fetchone()[0]) != generation:
                raise IndexWasReset
            yield connection

    def clear(self) -> None:
        """Empty it, and leave none of its old bytes in the file."""
        try:
            with self._resetting_on_damage():
                with self._connection as connection:
                    connection.execute("BEGIN IMMEDIATE")
                    for statement in (*(f"DROP TABLE IF EXISTS {table}" for table in _TABLES), *_SCHEMA):
                        connection.execute(statement)
                connection.execute("VACUUM")
        except IndexWasReset:
            return  # It was damaged, and a new file has taken its place.

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _resetting_on_damage(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                if self.path is None or _is_busy(error) or isinstance(error, sqlite3.ProgrammingError):
                    raise explain(self.path or Path("index"), error) from error
                self._connection.close()
                if not self._is_replaced():
                    self._remove()
                    self.path = None if error_name(error).startswith(_NO_ROOM) else self.path
                self._open()
                raise IndexWasReset from error

    def _open(self) -> None:
        self._openings += 1
        for _ in range(2):
            try:
                if self.path and self._open_file(self.path):
                    return
            except OSError:
                break
            except sqlite3.Error as error:
                if self.path and _is_busy(error):
                    raise explain(self.path, error) from error
            self._remove()
        self.path = None
        self._connect(":memory:")

    def _open_file(self, path: Path) -> bool:
        if path.is_symlink():
            return False
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        if (status := path.stat()).st_mode & 0o777 != 0o600:
            path.chmod(0o600)
        self._inode = status.st_ino
        return os.access(path.parent, os.W_OK) and self._connect(path)

    def _connect(self, target: Path | str) -> bool:
        """Connect, and create the tables if there are none. False if it is not an index of this version."""
        connection = sqlite3.connect(
            target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        marks, ours = None, (_APPLICATION_ID, FORMAT_VERSION)
        try:
            for pragma in ("secure_delete=ON", "synchronous=OFF", "temp_store=MEMORY", "cache_size=-32000"):
                connection.execute(f"PRAGMA {pragma}")
            if _is_blank(connection):
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    for statement in _SCHEMA if _is_blank(connection) else ():
                        connection.execute(statement)
            [marks] = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version")
        finally:
            if marks != ours:
                connection.close()
        self._connection = connection
        return bool(marks == ours)

    def _is_replaced(self) -> bool:
        return self.path is not None and not (self.path.exists() and self.path.stat().st_ino == self._inode)

    def _remove(self) -> None:
        if self.path and os.access(self.path.parent, os.W_OK) and not self.path.is_dir():
            for suffix in ("-journal", "-wal", "-shm", ""):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)


def _is_blank(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master").fetchall()


def _is_busy(error: sqlite3.Error) -> bool:
    return error_name(error).startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
