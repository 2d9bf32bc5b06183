"""Tell whether a file has changed, without keeping it open.

It goes by what `stat` says. Opening a SQLite file or its `-shm` to read a counter would not do, because
closing any descriptor of a file drops all the locks that this process holds on it.
"""

import os
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from tierscope_core.errors import SourceError

# Two writes can get the same file time if they are closer than this.
_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2.0
_SECONDS_WITHOUT_WAITING = 0.25


class WatchedFile:
    """Follows the file at a path, and its `-wal`, whoever writes to it, copies over it or replaces it.

    Its methods raise `SourceError` if the file is gone, or if SQLite would mix the log of another into it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._inode: int | None = None
        self._log_inode: int | None = None
        self._settled: str | None = None
        self._busy_until = 0.0
        self.check()

    def check(self) -> None:
        self._look()

    def version(self) -> Hashable:
        """A value that changes with the content. While the file is being written, each is a new one."""
        return self.revision() or object()

    def glance(self) -> Hashable:
        """Like `version`, for a file with no `-wal`. It never waits, so it can move twice for one write."""
        stamp, changed_at = self._look()
        return stamp if abs(time.time() - changed_at) > _tick(changed_at) else object()

    def revision(self) -> str | None:
        """Like `version`, but it means the same in any process. None while the file is being written."""
        with self._lock:
            stamp, changed_at = self._look()
            if stamp != self._settled:
                if time.monotonic() < self._busy_until or not self._wait_out(changed_at):
                    return None
                if self._look()[0] != stamp:
                    # An agent that never pauses must not make every caller wait.
                    self._busy_until = time.monotonic() + _SECONDS_WITHOUT_WAITING
                    return None
                self._settled = stamp
            return stamp

    def _wait_out(self, changed_at: float) -> bool:
        """Wait until a further write would get a later file time. Return False if that would take long."""
        began = time.time()
        if _tick(changed_at) - abs(began - changed_at) > _TICK_SECONDS:
            return False
        # A commit shows only once its log is on disk. SQLite never locks that file, so it may be opened.
        with suppress(OSError), Path(f"{self._path}-wal").open("rb") as log:
            os.fsync(log.fileno())
        now = time.time()
        time.sleep(min(_TICK_SECONDS, max(_tick(changed_at) - abs(now - changed_at), abs(now - began))))
        return True

    def _look(self) -> tuple[str, float]:
        """Return a stamp of both files, and the time of the last change."""
        try:
            file = self._path.stat()
        except OSError as error:
            raise SourceError(f"{self._path}: {error.strerror}. Was the store moved or deleted?") from error
        log = log_status(self._path)
        is_old = log and log.st_ino == self._log_inode and log.st_ctime_ns <= file.st_ctime_ns
        if file.st_ino != self._inode and log and log.st_size and is_old:
            raise SourceError(
                f"{self._path} was replaced, but the old file's log is still beside it, and would damage it. "
                f"Stop the agent, then remove {self._path.name}-wal and {self._path.name}-shm."
            )
        self._inode, self._log_inode = file.st_ino, log.st_ino if log else None
        stamp = file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns, log_stamp(log)
        return str(stamp), max(file.st_ctime, log.st_mtime if log and log.st_size else file.st_ctime)


def _tick(file_time: float) -> float:
    return _COARSE_TICK_SECONDS if file_time.is_integer() else _TICK_SECONDS


def log_status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(f"{path}-wal")  # noqa: PTH116  (it is asked before every query)
    except OSError:
        return None


def log_stamp(log: os.stat_result | None) -> Hashable:
    """None if there is nothing in the log. Its ctime is left out, since a reader that is root moves it."""
    return (log.st_ino, log.st_size, log.st_mtime_ns) if log and log.st_size else None
