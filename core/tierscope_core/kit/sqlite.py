"""Open somebody else's SQLite file without changing it."""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import lru_cache
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

from tierscope_core.errors import Damaged, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.file_changes import log_stamp, log_status
from tierscope_core.kit.sqlite_wal import ReadGuard
from tierscope_core.util.disk import FULL, lacks_room

T = TypeVar("T")

BUSY_SECONDS = 3.0
MAX_VALUE_BYTES = 256 * 2**20
LISTED = "IN (SELECT value FROM json_each(?))"
"""A condition whose one parameter is a JSON list of any length."""
_NO_SHARED_MEMORY = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR_SHM")
_DAMAGED = "the database is truncated or damaged. Copy it again with `sqlite3 FILE .backup`, or restore it."
_MAGIC = b"SQLite format 3\0"


class _ReadOnlyConnection(sqlite3.Connection):
    guard: ReadGuard | None = None

    def close(self) -> None:
        super().close()
        guard, self.guard = self.guard, None
        if guard:
            guard.end()


class _SharedConnections:
    """The connections that one thread has open inside `sharing_connections`."""

    def __init__(self) -> None:
        self.blocks = 0
        self.connections: dict[Hashable, Any] = {}
        self.closing = ExitStack()


_threads = threading.local()


def connect_read_only(path: Path, *, any_size: bool = False) -> sqlite3.Connection:
    """Connect in autocommit mode, so that no lock outlives a fetched statement.

    Close it as soon as the read is done: while it is open, an agent that exits cannot clear its `-wal`.
    Without `any_size`, a value past `MAX_VALUE_BYTES` fails its query before it is read.
    """
    connection = _connect(path, "mode=ro")
    if not _has_log(path):
        try:
            connection.execute("PRAGMA schema_version").fetchall()
        except sqlite3.Error as error:
            connection.close()
            if not (error_name(error).startswith(_NO_SHARED_MEMORY) and _is_wal(path)):
                raise
            # A WAL reader must create -shm, which a read-only folder or a full disk forbids.
            # With nothing in the log, the file is whole.
            connection = _connect(path, "immutable=1")
    connection.text_factory = methodcaller("decode", "utf-8", "replace")
    if not any_size:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    return connection


@contextmanager
def sharing_connections() -> Iterator[_SharedConnections]:
    """Make a short run of queries in this thread connect once to each file. Blocks may be nested."""
    shared: _SharedConnections = vars(_threads).get("shared") or vars(_threads).setdefault(
        "shared", _SharedConnections()
    )
    shared.blocks += 1
    try:
        yield shared
    finally:
        shared.blocks -= 1
        if not shared.blocks:
            shared.connections.clear()
            shared.closing.close()


@contextmanager
def shared_connection(connect: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
    """What `connect` opens. It is closed after this block, or after the outermost `sharing_connections`."""
    with sharing_connections() as shared:
        key = connect, os.getpid()  # A connection must not be used on both sides of a fork.
        if key not in shared.connections:
            shared.connections[key] = shared.closing.enter_context(connect())
        yield shared.connections[key]


def table_columns(path: Path) -> dict[str, set[str]]:
    """Return the columns of each ordinary table, or nothing if this is not a SQLite file."""
    if not path.is_file():
        return {}
    with explained(path):
        # Every backend asks about every file of a searched folder, one after the other.
        files = (each.stat() for each in (path, Path(f"{path}-wal")) if each.exists())
        return _table_columns(path, tuple((each.st_ino, each.st_size, each.st_mtime_ns) for each in files))


@lru_cache(maxsize=1)
def _table_columns(path: Path, version: object) -> dict[str, set[str]]:
    with explained(path):
        try:
            with closing(connect_read_only(path)) as connection:
                rows = connection.execute(
                    "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                    " WHERE t.type = 'table' AND t.rootpage > 0"
                ).fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB and _header(path)[:16] != _MAGIC:
                return {}
            raise
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged schema
            raise Damaged(f"{path}: {_DAMAGED}") from error
    tables: dict[str, set[str]] = {}
    for table, column in rows:
        tables.setdefault(table, set()).add(column)
    return tables


def tables_holding(path: Path, forgetting: Forgetting, *, skip: Callable[[str], bool]) -> list[str]:
    """Name the places, in tables that tierscope does not write, where the text or the owner is left."""
    tables = [table for table in table_columns(path) if not (skip(table) or table.startswith("sqlite_"))]
    places = []
    with explained(path), closing(connect_read_only(path, any_size=True)) as connection:
        for table in tables:
            quoted = table.replace('"', '""')
            if any(map(forgetting.is_in_row, connection.execute(f'SELECT * FROM "{quoted}"'))):
                places.append(f"{path}: the table {table}, which tierscope does not write to")
    return places


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into one that names the path, the cause and the way out."""
    try:
        yield
    except sqlite3.Error as error:
        raise explain(path, error) from error


def explain(path: Path, error: BaseException) -> SourceError:
    name = error_name(error)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        cause = "the database is locked by another process. Try again when it has finished writing."
    elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return Damaged(f"{path}: {_DAMAGED}")
    elif lacks_room(error):
        cause = FULL
    elif name == "SQLITE_TOOBIG":
        cause = (
            f"a stored value is larger than {MAX_VALUE_BYTES // 2**20} MiB, the limit for one. "
            "Remove it with the agent's own library."
        )
    elif str(error).startswith(("no such table", "no such column")):
        cause = f"{error}. If the store was replaced or migrated, open it again."
    elif name.startswith("SQLITE_CANTOPEN") and not os.path.lexists(path):
        cause = "No such file or directory. Was the store moved or deleted?"
    elif name.startswith(_NO_SHARED_MEMORY) and _has_log(path) and not Path(f"{path}-shm").exists():
        cause = "its -wal file can only be read in a folder that can be written. Copy both files to one."
    elif name.startswith("SQLITE_READONLY") and Path(f"{path}-journal").exists():
        cause = (
            "a writer crashed and left its journal. Start the agent once, so that SQLite recovers the file."
        )
    elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        cause = f"{error}. Check the permissions of the file and its folder."
    else:
        cause = f"{error}."
    return SourceError(f"{path}: {cause}")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    guard = ReadGuard(path)
    connection = sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_ReadOnlyConnection,
    )
    connection.guard = guard
    return connection


def error_name(error: BaseException) -> str:
    """Such as `SQLITE_BUSY`; empty for an error that is not SQLite's own."""
    return getattr(error, "sqlite_errorname", None) or ""


def _has_log(path: Path) -> bool:
    return log_stamp(log_status(path)) is not None


def _is_wal(path: Path) -> bool:
    return _header(path)[18:19] == b"\x02"


def _header(path: Path) -> bytes:
    # Closing a descriptor drops this process's SQLite locks on the file, so this is only for files
    # that SQLite refused, or that nobody can be writing.
    try:
        with path.open("rb") as file:
            return file.read(20)
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}.") from error
