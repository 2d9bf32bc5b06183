"""A run of the rules that nobody confirms: beside other such runs, and beside a working agent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from tierscope.upkeep.results import AppliedRules
from tierscope.writes.threads.plans import MID_RUN_WITHIN
from tierscope_core.errors import Refused
from tierscope_core.progress import Progress

LOCK = "rules.lock"
_WAIT_MINUTES = 10
_POLL_SECONDS = 0.2


@contextmanager
def in_turn(home: Path, progress: Progress) -> Iterator[None]:
    """Planning waits too: a plan made while another run writes would be stale at once."""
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


def persisting(attempt: Callable[[datetime | None], AppliedRules]) -> AppliedRules:
    """Plan again when the agent overtakes a plan. `attempt` spares the threads written since its time."""
    began = datetime.now(UTC)
    for busy_since in (None, began):
        with suppress(Refused):
            return attempt(busy_since)
    return attempt(began - MID_RUN_WITHIN)
