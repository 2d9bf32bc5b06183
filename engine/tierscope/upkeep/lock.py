"""The lock that lets only one unattended run of the rules go on at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tierscope_core.errors import Refused
from tierscope_core.progress import Progress

LOCK = "rules.lock"
_WAIT_MINUTES = 10
_POLL_SECONDS = 0.2


@contextmanager
def rules_lock(home: Path, progress: Progress) -> Iterator[None]:
    """Hold it while planning too: a plan made while another run writes would be stale at once."""
    lock, deadline = FileLock(home / LOCK, mode=0o600), time.monotonic() + 60 * _WAIT_MINUTES
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_POLL_SECONDS)
        except Timeout:
            if time.monotonic() > deadline:
                raise Refused(
                    f"Another run of the rules has not ended in {_WAIT_MINUTES} minutes. Run them less often."
                ) from None
            progress("Waiting for another run of the rules", 0, None)
    try:
        yield
    finally:
        lock.release()
