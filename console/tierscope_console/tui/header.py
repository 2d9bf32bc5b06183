"""The top line: what is attached, whether it can be read, and the tabs."""

from collections.abc import Sequence
from pathlib import PurePath

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Label

from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.widgets.choices import Choices


class Header(Horizontal):
    def __init__(self, tabs: Sequence[str]) -> None:
        super().__init__()
        self.tabs = Choices(tabs, id="tabs")
        self._sources = Label(id="sources")
        self._mode = Label("read-only", id="mode")
        self._pulse = Label("opening…", id="pulse")

    def compose(self) -> ComposeResult:
        yield Label("tierscope", id="brand")
        yield self.tabs
        yield self._sources
        yield self._pulse
        yield self._mode

    def show_sources(self, locations: Sequence[str]) -> None:
        self._sources.update(dotted(*(each if "://" in each else PurePath(each).name for each in locations)))

    def show_written(self) -> None:
        self._mode.update(line("written", "$warning"))

    def show_pulse(self, *, healthy: bool) -> None:
        self._pulse.update(line("● live", "$success") if healthy else line("✕ cannot read", "bold $error"))
