"""Reading from the stores without holding up the screen."""

import asyncio
import os
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from textual.widget import Widget

from tierscope_console import wording
from tierscope_core.errors import TierscopeError

T = TypeVar("T")

READS = "reads"
"""The worker group of every read."""


QUIET_SECONDS = 0.4
"""Work that nobody waits for rests until the keys have been still for this long."""
_REST_SECONDS = 0.05
_last_activity = 0.0


def note_activity() -> None:
    global _last_activity
    _last_activity = time.monotonic()


class Stopped(Exception):
    """Nobody wants the result any more."""


async def off_screen(work: Callable[[], T]) -> T:
    """Run in a thread. Any failure is a `TierscopeError`, so one odd record cannot end the session."""
    try:
        return await asyncio.to_thread(work)
    except (TierscopeError, Stopped):
        raise
    except Exception as error:
        if os.environ.get("TIERSCOPE_DEBUG"):
            raise
        raise TierscopeError(wording.failure(error)) from error


@dataclass(frozen=True)
class _Job:
    key: Hashable
    read: Callable[[], Any]
    show: Callable[[Any], object]


class Loader:
    """Runs one read at a time in a thread. Of those asked for meanwhile, only the last is run.

    A result is shown only if its key is still the one wanted. So a slow answer never replaces a later
    choice, and an agent that writes faster than we read does not keep the screen from updating.
    """

    def __init__(self, owner: Widget, on_error: Callable[[TierscopeError], None]) -> None:
        self._owner = owner
        self._on_error = on_error
        self._waiting: _Job | None = None
        self._wanted: _Job | None = None
        self._running: _Job | None = None
        self._busy = False
        self._started = 0.0

    def load(self, key: Hashable, read: Callable[[], T], show: Callable[[T], object]) -> None:
        self._waiting = self._wanted = _Job(key, read, show)
        if not self._busy:
            self._busy = True
            self._owner.run_worker(self._drain, group=READS)  # type: ignore[arg-type]

    def cancel(self) -> None:
        self._waiting = self._wanted = None

    def progress(self, what: str, done: int, total: int | None) -> None:
        """Give this to long work, and it stops once its result is not wanted."""
        if not (self._is_wanted(self._running) and self._owner.is_running):
            raise Stopped

    def unhurried(self, what: str, done: int, total: int | None) -> None:
        """Like `progress`, for work that nobody waits for. Once it runs long, it gives way to the keys."""
        self.progress(what, done, total)
        while (now := time.monotonic()) - _last_activity < QUIET_SECONDS < now - self._started:
            time.sleep(_REST_SECONDS)
            self.progress(what, done, total)

    def _is_wanted(self, job: _Job | None) -> bool:
        wanted = self._wanted
        return job is not None and wanted is not None and job.key == wanted.key

    async def _drain(self) -> None:
        try:
            while job := self._waiting:
                self._waiting, self._running, self._started = None, job, time.monotonic()
                try:
                    result = await off_screen(job.read)
                except Stopped:
                    continue
                except TierscopeError as error:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        self._on_error(error)
                else:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        job.show(result)
        finally:
            self._busy, self._running = False, None
