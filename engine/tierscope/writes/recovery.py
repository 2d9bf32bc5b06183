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
"""Lists the files being written. A process that is killed, or cannot roll back, leaves it behind."""


def recover_own_writes(home: Path) -> None:
    """This runs before any store is opened: a read-only connection cannot get past a dead journal."""
    if not os.path.exists(home / IN_FLIGHT):  # noqa: PTH110  (Path.exists raises on a forbidden folder)
        return

    from filelock import FileLock, Timeout

    try:
        with FileLock(home / LOCK, timeout=0, mode=0o600):
            roll_back_noted(home)
    except Timeout:
        return  # its writer is alive
    except OSError:
        return  # The home is read-only. A store that needs recovery says so when it is opened.


def roll_back_noted(home: Path) -> None:
    """The caller holds the lock."""
    marker = home / IN_FLIGHT
    # An empty marker means that the kill came before any store was touched.
    noted = marker.read_bytes() if marker.exists() else b""
    for path in map(Path, json.loads(noted)["files"] if noted else ()):
        if path.exists() and Path(f"{path}-journal").exists():
            _roll_back(path)
    marker.unlink(missing_ok=True)


def drop_note(home: Path, files: Iterable[Path]) -> None:
    """A full disk can stop a rollback too. The note then stays, so that the next run completes it."""
    if not any(Path(f"{path}-journal").exists() for path in files):
        (home / IN_FLIGHT).unlink(missing_ok=True)


def _roll_back(path: Path) -> None:
    uri = f"{path.as_uri()}?mode=rw"
    with explained(path), closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as connection:
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
