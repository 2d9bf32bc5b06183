"""The top line: what is attached, whether it can be read, and the tabs."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.widgets.choices import Choices

_BRAND_FROM_WIDTH = 92
_ALL_NAMES_FROM_WIDTH = 78


class Header(Horizontal):
    def __init__(self, tabs: Sequence[str]) -> None:
        self._names, self._active = tabs, 0
        self._tabs = Choices(tabs, id="tabs")
        self._brand = Label("tierscope", id="brand")
        self._sources = Label(id="sources")
        self._mode = Label(id="mode")
        self._pulse = Label("opening…", id="pulse")
        super().__init__(self._brand, self._tabs, self._sources, self._pulse, self._mode)

    def on_resize(self) -> None:
        self._brand.display = self.size.width >= _BRAND_FROM_WIDTH
        self.activate(self._active)

    def activate(self, index: int) -> None:
        """On a narrow screen the other tabs show only their keys."""
        self._active, roomy = index, self.app.size.width >= _ALL_NAMES_FROM_WIDTH
        self._tabs.activate(index)
        self._tabs.relabel([name if roomy or at == index else name[0] for at, name in enumerate(self._names)])

    def show_mode(self, read_only: bool) -> None:
        self._mode.update("read-only" if read_only else "can write")

    def show_written(self) -> None:
        self._mode.update(line("written", "$warning"))

    def show_health(self, health: Mapping[str, str]) -> None:
        """The sources in trouble come first, since a narrow screen cuts the list short."""
        ordered = sorted(health, key=lambda each: ("down", "slow", "live").index(health[each]))
        self._sources.update(dotted(*(_marked(each, health[each]) for each in ordered)))
        self.set_class(any(state != "live" for state in health.values()), "-ailing")
        if "down" in health.values():
            self._pulse.update(line("✕ cannot read", "bold $error"))
        elif "slow" in health.values():
            self._pulse.update(line("● slow", "$warning"))
        else:
            self._pulse.update(line("● live", "$success"))


def _marked(location: str, health: str) -> Content:
    name = location if "://" in location else PurePath(location).name
    if health == "live":
        return line(name)
    return line(f"✕ {name}", "bold $error") if health == "down" else line(f"slow: {name}", "$warning")
