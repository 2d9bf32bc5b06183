"""Drive the terminal interface, and read its screen."""

import asyncio
import os
from contextlib import asynccontextmanager
from unittest.mock import patch

from textual._compositor import Compositor
from textual.events import Key
from textual.keys import _character_to_key, key_to_character

import tierscope
from tierscope_console.tui import marks
from tierscope_console.tui.app import TierscopeApp
from tierscope_console.tui.loader import READS


class UnseenApp(TierscopeApp):
    """Drawing is most of a test's time, so what lies behind a dialog is not drawn."""

    @property
    def _background_screens(self):
        return []


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.main = self.app.main
        self.context, self.timeline, self.facts, self.rules, self.doctor = self.main.tabs[:5]
        self.owners, self.incidents, self.why = self.main.tabs[5:]

    async def settle(self):
        await self.wait_for_calm()
        self.paint()

    async def wait_for_calm(self):
        """Wait until no read or write is under way, and none leads to another."""
        calm = 0
        while calm < 2:
            await self.pilot.pause(0)
            # An app that has crashed takes no more keys, so a test that waits for their effect would hang.
            if self.app._exception:
                raise self.app._exception
            reads = [worker for worker in self.app.workers if worker.group == READS]
            writing = self.app.flow and not self.app.flow.asking
            queued = any(node.message_queue_size for node in self.app.screen.walk_children(with_self=True))
            calm = 0 if reads or writing or queued or self.app.typeahead.busy else calm + 1
            await asyncio.sleep(0.01 if writing else 0)
            # A dialog that closes cancels its reads. One that fails shows as the app's exception.
            await asyncio.gather(*(worker.wait() for worker in reads), return_exceptions=True)

    async def until(self, holds):
        """For what the app notices by itself."""
        async with asyncio.timeout(30):
            while not holds():
                await self.pilot.pause(0.02)
        if self.app.failure:
            raise self.app.failure
        await self.settle()

    async def press(self, *keys):
        """Each key has its effect before the next. Only the last screen is painted, as that is slow."""
        for key in keys:
            self.burst(key)
            await self.wait_for_calm()
        self.paint()

    async def strike(self, key):
        """Press without waiting for reads. `Pilot.press` waits for an idle processor, which is slow."""
        self.burst(key)
        await self.pilot.pause(0)

    def burst(self, *keys):
        """Keys that arrive all at once."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 and not key.isalnum() else key
            self.app.post_message(Key(name, key_to_character(name)))

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    async def enter(self, key, text):
        """Open a box with `key`, fill it and submit it."""
        self.burst(key)
        await self.wait_for_calm()
        self.app.focused.value = text
        await self.wait_for_calm()
        await self.press("enter")

    async def fill(self, **values):
        """Type over fields of the open form, and ask for the plan."""
        for name, value in values.items():
            box = self.app.screen.boxes[name]
            setattr(box, "text" if hasattr(box, "text") else "value", value)
        await self.press("ctrl+s")

    async def choose_thread(self, name):
        await self.press("b")
        await self.enter("slash", name)
        await self.press("escape", "escape")

    def paint(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.paint())

    @property
    def toasts(self):
        return [notification.message for notification in self.app._notifications]


@asynccontextmanager
async def running(sources, *, size=(150, 40), scans=False, **options):
    """Only with `scans` does it look for incidents by itself, which is slow."""
    app = UnseenApp(lambda warn: tierscope.open(sources, on_warning=warn, keep_trying=True, **options))
    try:
        # Frames in between are skipped: the driver paints the screens that have settled.
        # With TIERSCOPE_DEBUG, a fault in a read fails the test, where the app would only show it.
        with (
            patch.object(Compositor, "render_update", lambda *_, **__: None),
            patch.object(marks, "MOST_THREADS_UNASKED", marks.MOST_THREADS_UNASKED * scans),
            patch.dict(os.environ, TIERSCOPE_DEBUG="1"),
        ):
            async with app.run_test(size=size, notifications=True) as pilot:
                driver = Driver(pilot)
                await driver.until(lambda: driver.main.workspace or app.failure)
                yield driver
    finally:
        if app.workspace:
            app.workspace.close()
