"""Reading from the stores without holding up the screen."""

import asyncio
import os
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from textual.widget import Widget

from tierscope import TierscopeError
from tierscope_console.tui.text import toast
from tierscope_console.views.errors import error_message

T = TypeVar("T")

READS = "reads"
"""The worker group of every read."""
IDLE_SECONDS = 0.4
"""Background work pauses until no key has been pressed for this long."""
_REST_SECONDS = 0.05
_last_activity = 0.0


def note_activity() -> None:
    global _last_activity
    _last_activity = time.monotonic()


class Cancelled(Exception):
    """Nobody wants the result any more."""


async def in_thread(work: Callable[[], T]) -> T:
    """Run in a thread. Any failure is a `TierscopeError`, so one odd record cannot crash the app."""
    try:
        return await asyncio.to_thread(work)
    except (TierscopeError, Cancelled):
        raise
    except Exception as error:
        if os.environ.get("TIERSCOPE_DEBUG"):
            raise
        raise TierscopeError(error_message(error)) from error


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

    def __init__(self, owner: Widget, on_error: Callable[[TierscopeError], None] | None = None) -> None:
        """Without `on_error`, an error is shown as a toast."""
        self._owner = owner
        self._on_error = on_error or (lambda error: toast(owner.app, str(error)))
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
        """Pass this to long work as its `progress`. It stops the work once the result is not wanted."""
        if not (self._is_wanted(self._running) and self._owner.is_running):
            raise Cancelled

    def background_progress(self, what: str, done: int, total: int | None) -> None:
        """Like `progress`, but work that has run for a while also pauses while the user presses keys."""
        self.progress(what, done, total)
        while (now := time.monotonic()) - _last_activity < IDLE_SECONDS < now - self._started:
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
                    result = await in_thread(job.read)
                except Cancelled:
                    continue
                except TierscopeError as error:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        self._on_error(error)
                else:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        job.show(result)
        finally:
            self._busy, self._running = False, None
