"""Leave no `-wal` behind that the agent would have cleared.

The last connection to close moves the log into the database and deletes it, but a read-only one cannot. If
the agent exits during a read, its log would stay, and be replayed over any backup that is copied back. So
the reader then closes the database as the agent would have. The log of an agent that crashed is left alone.
"""

import sqlite3
import threading
import time
from collections.abc import Hashable
from contextlib import closing, suppress
from pathlib import Path

from tierscope_core.kit.file_changes import log_stamp, log_status

# If we and the agent close at the same instant, each leaves the log for the other to clear. A read that
# follows within this time clears it, and does not take it for the log of a crash.
_AT_ONCE_SECONDS = 0.005
_READ = "PRAGMA schema_version"

_lock = threading.Lock()
_abandoned: dict[Path, Hashable] = {}
_left_to_the_agent_at: dict[Path, float] = {}


class ReadGuard:
    """Make one before a read-only connection opens, and `end` it once that has closed."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode = path, _inode(path)
        log = log_stamp(log_status(path))
        self._abandoned_log = log if log and _is_abandoned(path, log) else None

    def end(self) -> None:
        log = log_stamp(log_status(self._path))
        if log and log != self._abandoned_log and _inode(self._path) == self._inode:
            # This changes nothing while another connection is open, or if we may not write.
            with suppress(sqlite3.Error), closing(_connect(self._path, "rw")) as connection:
                connection.executescript(_READ)
            _left_to_the_agent_at[self._path] = time.monotonic()


def _is_abandoned(path: Path, log: Hashable) -> bool:
    """Whether a crashed agent left this log. It is cached, or our own readers would look like an agent."""
    with _lock:
        follows_at_once = time.monotonic() - _left_to_the_agent_at.get(path, 0) < _AT_ONCE_SECONDS
        if _abandoned.get(path) != log and not follows_at_once and not _is_open_elsewhere(path):
            _abandoned[path] = log
        return _abandoned.get(path) == log


def _is_open_elsewhere(path: Path) -> bool:
    """Every connection to a WAL database holds a shared lock, so ask SQLite for the exclusive one."""
    with (
        suppress(sqlite3.Error),
        closing(_connect(path, "ro")) as last,
        closing(_connect(path, "rw")) as asker,
    ):
        try:
            asker.executescript(
                f"{_READ}; PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; ROLLBACK;"
                f"PRAGMA locking_mode = NORMAL; {_READ}"
            )
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                return True
        # Nobody is there, or the file is damaged. If a read-only connection closes last, the log stays.
        last.executescript(_READ)
    return False


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=0, isolation_level=None)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
