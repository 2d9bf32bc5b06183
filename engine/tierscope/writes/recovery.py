"""After a kill, let SQLite roll back the transaction that tierscope itself left open."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from tierscope_core.kit.sqlite import BUSY_SECONDS, explained

LOCK = "write.lock"
IN_FLIGHT = "writing.json"
"""A marker that lists the files being written. It stays behind after a kill or a failed rollback."""


def recover_own_writes(home: Path) -> None:
    """Call it before opening any store: a read-only connection cannot roll back SQLite's journal."""
    if not os.path.exists(home / IN_FLIGHT):  # noqa: PTH110  (Path.exists raises on a forbidden folder)
        return

    from filelock import FileLock, Timeout

    try:
        with FileLock(home / LOCK, timeout=0, mode=0o600):
            roll_back_interrupted(home)
    except Timeout:
        return  # the process that left the marker is still writing
    except OSError:
        return  # The home is read-only. A store that needs recovery says so when it is opened.


def roll_back_interrupted(home: Path) -> None:
    """The caller holds the lock."""
    marker = home / IN_FLIGHT
    # An empty marker means that the kill came before any store was touched.
    noted = marker.read_bytes() if marker.exists() else b""
    for path in map(Path, json.loads(noted)["files"] if noted else ()):
        if path.exists() and Path(f"{path}-journal").exists():
            _roll_back(path)
    marker.unlink(missing_ok=True)


def remove_marker(home: Path, files: Iterable[Path]) -> None:
    """Keep the marker if a full disk stopped a rollback, so that the next run completes it."""
    if not any(Path(f"{path}-journal").exists() for path in files):
        (home / IN_FLIGHT).unlink(missing_ok=True)


def _roll_back(path: Path) -> None:
    uri = f"{path.as_uri()}?mode=rw"
    with explained(path), closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as connection:
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
