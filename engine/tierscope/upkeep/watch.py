"""Run the rules unattended: one run at a time, on an interval or once the agent has gone idle."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from tierscope.upkeep.results import WatchRun
from tierscope_core.errors import Refused
from tierscope_core.progress import Progress

_POLL_SECONDS = 0.1
_PULSE_SECONDS = 1.0
LOCK = "rules.lock"
_WAIT_MINUTES = 10


class WatchStopped(Exception):
    """A stop was asked for before anything was written."""


def runs(
    run: Callable[[], WatchRun],
    pulse: Callable[[], Hashable],
    every: timedelta | None,
    idle: timedelta | None,
    stop: Callable[[], bool],
) -> Iterator[WatchRun]:
    """The agent counts as idle while `pulse` gives the same value."""
    never = float("inf")
    interval = never if every is None else every.total_seconds()
    quiet = never if idle is None else idle.total_seconds()
    now = time.monotonic()
    interval_due, idle_due, pulse_due = never if every is None else now, now + quiet, now
    seen = None if idle is None else pulse()
    while not stop():
        now = time.monotonic()
        if idle is not None and now >= min(pulse_due, idle_due):
            pulse_due = now + min(_PULSE_SECONDS, quiet / 4)
            if (current := pulse()) != seen:
                seen, idle_due = current, now + quiet
        if now < min(interval_due, idle_due):
            time.sleep(_POLL_SECONDS)
            continue
        try:
            result = run()
        except WatchStopped:
            return
        if result.operation and idle is not None:
            seen = pulse()  # the run's own write does not count as the agent's
        ended = time.monotonic()
        interval_due = ended + interval
        if now >= idle_due:
            idle_due = ended + quiet if result.error else never
        yield result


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
