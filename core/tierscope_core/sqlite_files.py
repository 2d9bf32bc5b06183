"""Open somebody else's SQLite file without changing it."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tierscope_core.disk import FULL, lacks_room
from tierscope_core.errors import SourceError
from tierscope_core.forgetting import Forgetting

BUSY_SECONDS = 3.0
MAX_VALUE_BYTES = 256 * 2**20
_NO_SHARED_MEMORY = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR_SHM")
_DAMAGED = "the database is truncated or damaged. Copy it again with `sqlite3 FILE .backup`, or restore it."
_MAGIC = b"SQLite format 3\0"


def connect_read_only(path: Path, *, any_size: bool = False) -> sqlite3.Connection:
    """Connect in autocommit mode, so that no lock outlives a fetched statement.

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
    connection.text_factory = lambda data: data.decode(errors="replace")
    if not any_size:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    return connection


class WatchedFile:
    """Follows the file at a path, whoever writes to it, copies over it or replaces it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        # `data_version` counts for one connection, so the same one must always be asked.
        self._watcher: sqlite3.Connection | None = None
        self._watched: Hashable = None
        self._connections_made = 0
        self._file: Hashable = None
        self._log: int | None = None
        self.stamp()

    def stamp(self) -> Hashable:
        """A connection is good only while this stays the same: SQLite overlooks a copy over its file.

        Raises `SourceError` if the file is gone, or if SQLite would mix the log of another into it.
        """
        status, log = _status(self._path), _log_status(self._path)
        file = status.st_dev, status.st_ino
        is_filled = bool(log and log.st_size)
        is_old = log and log.st_ino == self._log and log.st_ctime_ns <= status.st_ctime_ns
        if file != self._file and is_filled and is_old:
            raise SourceError(
                f"{self._path} was replaced, but the old file's log is still beside it, and would damage it. "
                f"Stop the agent, then remove {self._path.name}-wal and {self._path.name}-shm."
            )
        self._file, self._log = file, log.st_ino if log else None
        return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns, is_filled

    def version(self) -> Hashable:
        """A value that changes with the content."""
        with self._lock, explained(self._path):
            stamp = self.stamp()
            if self._watcher is None or stamp != self._watched:
                self._close()
                self._watcher, self._watched = connect_read_only(self._path), stamp
                self._connections_made += 1
                self.stamp()  # connecting may have made the log
            return self._connections_made, self._watcher.execute("PRAGMA data_version").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None


def table_columns(path: Path) -> dict[str, set[str]]:
    """Return the columns of each ordinary table, or nothing if this is not a SQLite file."""
    if not path.is_file():
        return {}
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
            raise SourceError(f"{path}: {_DAMAGED}") from error
    tables: dict[str, set[str]] = {}
    for table, column in rows:
        tables.setdefault(table, set()).add(column)
    return tables


def tables_holding(path: Path, forgetting: Forgetting, *, skip: Callable[[str], bool]) -> list[str]:
    """Name the places, in tables that tierscope does not write, where the text is left."""
    tables = [table for table in table_columns(path) if not (skip(table) or table.startswith("sqlite_"))]
    places = []
    with explained(path), closing(connect_read_only(path, any_size=True)) as connection:
        for table in tables if forgetting.text is not None else ():
            quoted = table.replace('"', '""')
            if any(map(forgetting.found_in, connection.execute(f'SELECT * FROM "{quoted}"'))):
                places.append(f"{path}: the table {table}, which tierscope does not write to")
    return places


def file_revision(path: Path) -> str | None:
    """Return a text that changes with every write, or None just after one: file times are coarse."""
    marks = []
    for file in (path, Path(f"{path}-wal")):
        try:
            status = file.stat()
        except OSError:
            continue
        if status.st_size:
            tick = 0.05 if status.st_mtime % 1 else 2
            if abs(time.time() - status.st_mtime) < tick:
                return None
            marks.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return str(marks) if marks else None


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
        cause = _DAMAGED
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
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def error_name(error: BaseException) -> str:
    """Such as `SQLITE_BUSY`; empty for an error that is not SQLite's own."""
    return getattr(error, "sqlite_errorname", None) or ""


def _status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Was the store moved or deleted?") from error


def _log_status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(f"{path}-wal")  # noqa: PTH116  (it is asked before every query)
    except OSError:
        return None


def _has_log(path: Path) -> bool:
    log = _log_status(path)
    return bool(log and log.st_size)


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
