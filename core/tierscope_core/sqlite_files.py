"""Open somebody else's SQLite file without changing it."""

import os
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tierscope_core.errors import SourceError
from tierscope_core.forgetting import Forgetting

BUSY_SECONDS = 3.0
_DAMAGED = "the database is truncated or damaged. Copy it again with `sqlite3 FILE .backup`, or restore it."
_MAGIC = b"SQLite format 3\0"


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Connect in autocommit mode, so that no lock outlives a fetched statement."""
    mode = "mode=ro"
    if not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists() and _is_wal(path):
        # A WAL reader must create -shm, which it cannot do here. With no -wal, the file is whole.
        mode = "immutable=1"
    connection = sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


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
    with explained(path), closing(connect_read_only(path)) as connection:
        for table in tables if forgetting.text is not None else ():
            quoted = table.replace('"', '""')
            if any(map(forgetting.found_in, connection.execute(f'SELECT * FROM "{quoted}"'))):
                places.append(f"{path}: the table {table}, which tierscope does not write to")
    return places


def file_identity(path: Path) -> Hashable:
    """Return a value that changes when the file is replaced. Raises `SourceError` if it is gone."""
    try:
        status = path.stat()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Was the store moved or deleted?") from error
    return status.st_dev, status.st_ino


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
    name = getattr(error, "sqlite_errorname", None) or ""
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        cause = "the database is locked by another process. Try again when it has finished writing."
    elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        cause = _DAMAGED
    elif name.startswith("SQLITE_READONLY") and Path(f"{path}-journal").exists():
        cause = (
            "a writer crashed and left its journal. Start the agent once, so that SQLite recovers the file."
        )
    elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        cause = f"{error}. Check the permissions of the file and its folder."
    else:
        cause = f"{error}."
    return SourceError(f"{path}: {cause}")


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
