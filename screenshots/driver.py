"""Run the app on a demo, and press its keys."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

from textual.pilot import Pilot

import tierscope
from tierscope_console.tui.app import TierscopeApp
from tierscope_console.tui.loader import READS


class Session:
    def __init__(self, app: TierscopeApp, pilot: Pilot[None]) -> None:
        self.app, self._pilot = app, pilot

    async def press(self, *keys: str) -> None:
        for key in keys:
            await self._pilot.press(key)
            await self.settle()

    async def settle(self) -> None:
        app = self.app
        await self._pilot.pause()
        while (reads := [worker for worker in app.workers if worker.group == READS]) or (
            app.typeahead.busy or (app.flow and not app.flow.asking)
        ):
            await asyncio.gather(*(worker.wait() for worker in reads))
            await self._pilot.pause()
        await self._pilot.pause()
        if tempfile.gettempdir() in self.screen:
            raise SystemExit(f"The screen shows a path of this machine:\n{self.screen}")

    @property
    def screen(self) -> str:
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())


@contextlib.asynccontextmanager
async def session(stores: Path, size: tuple[int, int]) -> AsyncIterator[Session]:
    # From inside the folder, a fix's command needs no path.
    with contextlib.chdir(stores), tierscope.open(now=datetime.now(UTC)) as workspace:
        app = TierscopeApp(lambda warn: workspace)
        async with app.run_test(size=size, notifications=True) as pilot:
            running = Session(app, pilot)
            await running.settle()
            yield running
