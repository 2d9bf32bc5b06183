"""Reading from the stores without holding up the screen."""

import asyncio
import os
import time
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from textual.message import Message
from textual.widget import Widget

from tierscope import TierscopeError
from tierscope_console.tui.text import toast
from tierscope_console.views.errors import error_message
from tierscope_console.views.units import out_of

T = TypeVar("T")

READS = "reads"
"""The worker group of every read."""
IDLE_SECONDS = 0.4
"""Background work pauses until no key has been pressed for this long."""
SLOW_SECONDS = 0.7
"""A read that has taken this long shows in the footer, and can be stopped."""
_REST_SECONDS = 0.05
_reading: ContextVar["Loader"] = ContextVar("reading")
_GIVES_WAY_SECONDS, _LOOK_SECONDS = 2, 0.01
_awaited: set["Loader"] = set()
"""Those that are reading, but for the background ones."""
_last_activity = 0.0


def note_activity() -> None:
    global _last_activity
    _last_activity = time.monotonic()


def report_progress(what: str, done: int, total: int | None) -> None:
    """The `progress` of whichever loader reads in this thread, for work that is handed none."""
    # A thread's history is read anew if its reading is cut short, so a quick one is left to end.
    if (loader := _reading.get(None)) and loader.is_slow:
        loader.progress(what, done, total)


class Cancelled(Exception):
    """Nobody wants the result any more."""


class _GivesWay(Cancelled):
    """A background read ends, to start again later. The index keeps what it has done."""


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

    @dataclass
    class Slow(Message):
        """A read has become slow, or a slow one has ended."""

        loader: "Loader"

    def __init__(
        self,
        owner: Widget,
        on_error: Callable[[TierscopeError], None] | None = None,
        doing: str = "Reading",
        *,
        background: bool = False,
    ) -> None:
        """Without `on_error`, an error is shown as a toast. `doing` names work that reports no progress.

        A `background` read is one that the user is not waiting for. It lets the others go first.
        """
        self._owner, self._doing, self.background = owner, doing, background
        self._on_error = on_error or (lambda error: toast(owner.app, str(error)))
        self._waiting: _Job | None = None
        self._wanted: _Job | None = None
        self._running: _Job | None = None
        self._stopped: _Job | None = None
        self._reported: tuple[str, int, int | None] | None = None
        self._started = 0.0
        self.busy = False

    @property
    def stopped(self) -> bool:
        return self._stopped is not None

    @property
    def is_slow(self) -> bool:
        return self.busy and time.monotonic() - self._started >= SLOW_SECONDS

    @property
    def status(self) -> str:
        """What it is doing or was stopped at, and how far it has come. Empty if it is at rest."""
        if not (self._owner.is_attached and (self.stopped or (self.busy and self._wanted))):
            return ""
        if self._reported:
            what, done, total = self._reported
            return f"{what}: {out_of(done, total)}"
        return self._doing if self.stopped else f"{self._doing}… {time.monotonic() - self._started:.0f} s"

    def load(self, key: Hashable, read: Callable[[], T], show: Callable[[T], object]) -> None:
        self._waiting = self._wanted = _Job(key, read, show)
        self._stopped = None
        if not self.busy:
            self.busy, self._started = True, time.monotonic()
            self._owner.run_worker(self._drain, group=READS)  # type: ignore[arg-type]
        elif self.is_slow:
            self._announce()

    def cancel(self) -> None:
        self._waiting = self._wanted = self._stopped = None

    def stop(self) -> None:
        """Like `cancel`, but `resume` takes the read up again."""
        self._waiting, self._wanted, self._stopped = None, None, self._wanted

    def resume(self) -> None:
        if job := self._stopped:
            self.load(job.key, job.read, job.show)

    def show_early(self, show: Callable[[], object]) -> None:
        """A read calls this to show what it has so far."""
        job = self._running
        self._owner.call_later(lambda: show() if job is self._running and self._is_wanted(job) else None)

    def progress(self, what: str, done: int, total: int | None) -> None:
        """Pass this to long work as its `progress`. It stops the work once the result is not wanted."""
        if not (self._is_wanted(self._running) and self._owner.is_running):
            raise Cancelled
        self._reported = what, done, total

    def background_progress(self, what: str, done: int, total: int | None) -> None:
        """Like `progress`, but work that has run for a while also pauses while the user presses keys."""
        self.progress(what, done, total)
        while not self._holds_up_others():
            if not (now := time.monotonic()) - _last_activity < IDLE_SECONDS < now - self._started:
                return
            time.sleep(_REST_SECONDS)
            self.progress(what, done, total)
        if self.background:
            raise _GivesWay

    def _holds_up_others(self) -> bool:
        """A slow read may be waiting for the index, which this one holds."""
        return any(each.is_slow for each in _awaited - {self})

    async def _let_others_go_first(self) -> None:
        patient_until = time.monotonic() + _GIVES_WAY_SECONDS
        while self.background and _awaited and (time.monotonic() < patient_until or self._holds_up_others()):
            await asyncio.sleep(_LOOK_SECONDS)

    def _is_wanted(self, job: _Job | None) -> bool:
        wanted = self._wanted
        return job is not None and wanted is not None and job.key == wanted.key

    def _announce(self) -> None:
        self._owner.post_message(self.Slow(self))

    def _read(self, job: _Job) -> Any:
        _reading.set(self)
        return job.read()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        slow = loop.call_later(SLOW_SECONDS, self._announce)
        try:
            if not self.background:
                _awaited.add(self)
            await self._let_others_go_first()
            while job := self._waiting:
                self._waiting, self._running, self._started = None, job, time.monotonic()
                self._reported = None
                try:
                    result = await in_thread(partial(self._read, job))
                except _GivesWay:
                    self._waiting = self._wanted
                    await self._let_others_go_first()
                except Cancelled:
                    continue
                except TierscopeError as error:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        self._on_error(error)
                else:
                    if self._is_wanted(job) and self._owner.app.is_running:
                        job.show(result)
        finally:
            self.busy, self._running = False, None
            _awaited.discard(self)
            slow.cancel()
            if slow.when() <= loop.time():
                self._announce()
