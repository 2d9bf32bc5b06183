"""The application. It paints first, and attaches the workspace once that is open."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from tierscope import TierscopeError, Workspace
from tierscope_console.tui.loader import READS, Loader, in_thread, note_activity, report_progress
from tierscope_console.tui.screen import MainScreen
from tierscope_console.tui.startup import OpenWorkspace, Startup
from tierscope_console.tui.themes import DARK, LIGHT
from tierscope_console.tui.typeahead import Typeahead
from tierscope_console.tui.widgets.screens import Palette
from tierscope_console.tui.writes.request import WRITES_OFF, WriteRequest
from tierscope_core.safety.display import inert

if TYPE_CHECKING:
    from tierscope_console.tui.writes.flow import WriteFlow

REPEAT_WARNING_SECONDS = 60


class TierscopeApp(App[None]):
    TITLE = "tierscope"
    # Each tab brings its own styles.
    CSS_PATH = sorted(Path(__file__).parent.rglob("*.tcss"))

    def __init__(
        self, startup: Startup | OpenWorkspace, on_started: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self._started = on_started
        self._startup = startup if isinstance(startup, Startup) else Startup(startup)
        self.workspace: Workspace | None = None
        self.failure: TierscopeError | None = None
        """Why the workspace could not be opened."""
        self.flow: WriteFlow | None = None
        """The write under way."""
        self.writing = Lock()
        """Held by the thread that applies a plan, which may outlast the screen."""
        self._warned: dict[str, float] = {}
        self.typeahead = Typeahead(self)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        # Assigning the theme would parse and apply every style a second time.
        self.set_reactive(App.theme, DARK.name)
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen()
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return DARK.variables

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        return self.main.commands() if screen is self.main else ()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown | events.MouseScrollDown | events.MouseScrollUp):
            note_activity()
        if (
            not isinstance(event, events.Key | events.Paste)
            or event.is_forwarded
            or self.typeahead.admits(event)
        ):
            await super().on_event(event)

    def on_ready(self) -> None:
        self.run_worker(self._open(), group=READS)

    def warn(self, text: str) -> None:
        """Any thread may call this."""
        self.notify(inert(text, limit=1000), severity="warning", timeout=10, markup=False)

    def on_loader_slow(self, event: Loader.Slow) -> None:
        self.main.footer.follow(event.loader)

    def on_write_request(self, write: WriteRequest) -> None:
        from tierscope_console.tui.writes.flow import WriteFlow

        if self.workspace is None or self.flow:
            return
        if self.workspace.settings.read_only:
            self.warn(WRITES_OFF)
            return
        try:
            self.workspace.require_all_sources()
        except TierscopeError as error:
            self.warn(str(error))
            return
        self.flow = WriteFlow(self, self.workspace, write, self.writing, self.main.written)
        self.run_worker(self._write(self.flow), group="write")

    async def action_quit(self) -> None:
        if self.flow and self.flow.applying:
            self.flow.quit_afterwards = True
            self.notify("tierscope will quit when the write is done.")
        else:
            self.exit()

    def action_command_palette(self) -> None:
        # Its commands are those of the main screen.
        if self.screen is self.main:
            self.push_screen(Palette(placeholder="Find an action by name…"))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def _warn_sparingly(self, text: str) -> None:
        """The stores warn at each read, and going down a list reads at each row."""
        now = time.monotonic()
        if text not in self._warned or now - self._warned[text] > REPEAT_WARNING_SECONDS:
            self._warned[text] = now
            self.warn(text)

    async def _write(self, flow: "WriteFlow") -> None:
        try:
            await flow.run()
        finally:
            self.flow = None
        if flow.quit_afterwards:
            self.exit()

    async def _open(self) -> None:
        try:
            opened = await in_thread(lambda: self._startup.wait(self._warn_sparingly))
        except TierscopeError as error:
            self.failure = error
            self.exit()
        else:
            self.workspace = opened.workspace
            opened.workspace.threads.on_reading = report_progress
            await self.main.attach(opened)
            self._started()
