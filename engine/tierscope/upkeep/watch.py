"""Run the rules again and again: on an interval, or once the agent has gone idle."""

import time
from collections.abc import Callable, Hashable, Iterator
from datetime import timedelta

from tierscope.upkeep.results import WatchRun

_POLL_SECONDS = 0.1
_PULSE_SECONDS = 1.0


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
