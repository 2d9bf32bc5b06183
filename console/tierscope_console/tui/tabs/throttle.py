"""When to plan the rules again. Planning reads every fact, so it cannot follow each change to a store."""

import asyncio
from collections.abc import Callable, Hashable
from time import monotonic
from typing import TypeVar

from tierscope import TierscopeError, Workspace
from tierscope_console.tui.tabs.base import Tab

T = TypeVar("T")

LOOK_SECONDS = 0.25
LEAST_REST_SECONDS = 2
REST_FOR_EACH_SECOND_OF_WORK = 10
CLOCK_SECONDS = 60
"""Facts fall due, and other processes fill the review queue, with no change to a store."""


class Throttle:
    """Calls `refresh` while the tab is open: at once when the rules are saved, and otherwise after a rest."""

    def __init__(self, tab: Tab, refresh: Callable[[], None]) -> None:
        self._tab, self._refresh = tab, refresh
        self.edition = 0
        """Goes up when earlier results have become wrong. Loaders use it as their key."""
        self.behind = False
        """Whether a store has changed since the last refresh began."""
        self._refreshed: int | None = None
        self._watching = False
        self._stamp: Hashable = None
        self._rest_from = self._work = 0.0
        self._under_way: set[object] = set()

    def outdate(self) -> None:
        self.edition += 1

    def catch_up(self) -> None:
        if not self._watching:
            self._watching = True
            self._tab.run_worker(self._watch(), group="pulse")
        rested = monotonic() - self._rest_from - self._work * REST_FOR_EACH_SECOND_OF_WORK
        due = not self._under_way and rested > (LEAST_REST_SECONDS if self.behind else CLOCK_SECONDS)
        if due or self._refreshed != self.edition:
            self._refreshed, self.behind, self._rest_from, self._work = self.edition, False, monotonic(), 0
            self._refresh()

    def timed(self, read: Callable[[], T]) -> Callable[[], T]:
        """Wrap each read of `refresh`: the longer they take, the longer the rest."""

        def run() -> T:
            self._under_way.add(run)
            started = monotonic()
            try:
                if self._stamp is None:
                    self._stamp = _stamp(self._tab.workspace)
                return read()
            finally:
                self._rest_from = monotonic()
                self._work += self._rest_from - started
                self._under_way.discard(run)

        return run

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self._tab.display and self._stamp is not None:
                stamp = await asyncio.to_thread(_stamp, self._tab.workspace)
                if stamp != self._stamp:
                    self._stamp = stamp
                    self.outdate()
                self.catch_up()


def _stamp(workspace: Workspace) -> Hashable:
    try:
        if (file := workspace.rules.file) is None:
            return ()
        status = file.stat()
    except (OSError, TierscopeError) as error:
        return str(error)
    return file, status.st_ino, status.st_mtime_ns, status.st_size
