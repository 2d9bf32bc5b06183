"""The application: it paints, then opens the workspace."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from textual.app import App, SystemCommand
from textual.message import Message
from textual.screen import Screen

from tierscope import TierscopeError, Workspace
from tierscope_console.tui.loading import READS
from tierscope_console.tui.screen import MainScreen
from tierscope_console.tui.themes import DARK, LIGHT
from tierscope_core.display import inert

OpenWorkspace = Callable[[Callable[[str], None]], Workspace]
"""Opens the workspace, given where to send its warnings."""


class Warned(Message):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class TierscopeApp(App[None]):
    TITLE = "tierscope"
    # Each tab brings its own styles.
    CSS_PATH = sorted(Path(__file__).parent.rglob("*.tcss"))

    def __init__(self, open_workspace: OpenWorkspace) -> None:
        super().__init__()
        self._open_workspace = open_workspace
        self.workspace: Workspace | None = None
        self.failure: TierscopeError | None = None
        """Why the workspace could not be opened."""
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name
        self.animation_level = "none"

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen()
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return DARK.variables

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        return self.main.commands() if screen is self.main else ()

    def on_ready(self) -> None:
        self.run_worker(self._open(), group=READS)

    def on_warned(self, event: Warned) -> None:
        self.notify(inert(event.text, limit=1000), severity="warning", timeout=10, markup=False)

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    async def _open(self) -> None:
        def warn(text: str) -> None:
            self.post_message(Warned(text))

        try:
            self.workspace = workspace = await asyncio.to_thread(self._open_workspace, warn)
            status = await asyncio.to_thread(workspace.status)
            pulse = await asyncio.to_thread(workspace.pulse)
        except TierscopeError as error:
            self.failure = error
            self.exit()
        else:
            self.main.attach(workspace, [source.location for source in status.sources], pulse)
