"""The top line: what is attached, whether it can be read, and the tabs."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.widgets.choices import Choices

# The least widths at which each fits.
_BRAND, _PADDED_NAMES, _WHOLE_STATUS, _ALL_NAMES = 144, 104, 94, 80
_NAMES_BESIDE_TROUBLE = 140
_MODES = {"read-only": "ro", "can write": "rw", "written": "rw*"}


class Header(Horizontal):
    def __init__(self, tabs: Sequence[str]) -> None:
        self._names, self._active = tabs, 0
        self._state, self._writes = Content("opening…"), ""
        self._tabs = Choices(tabs, id="tabs")
        self._brand = Label("tierscope", id="brand")
        self._sources = Label(id="sources")
        self._mode = Label(id="mode")
        self._pulse = Label("opening…", id="pulse")
        super().__init__(self._brand, self._tabs, self._sources, self._pulse, self._mode)

    def on_resize(self) -> None:
        self._lay_out()

    def activate(self, index: int) -> None:
        self._active = index
        self._tabs.activate(index)
        self._lay_out()

    def show_mode(self, read_only: bool) -> None:
        self._writes = "read-only" if read_only else "can write"
        self._lay_out()

    def show_written(self) -> None:
        self._writes = "written"
        self._lay_out()

    def show_health(self, health: Mapping[str, str]) -> None:
        """The sources in trouble come first, since a narrow screen cuts the list short."""
        ordered = sorted(health, key=lambda each: ("down", "slow", "live").index(health[each]))
        self._sources.update(dotted(*(_marked(each, health[each]) for each in ordered)))
        self.set_class(any(state != "live" for state in health.values()), "-ailing")
        if "down" in health.values():
            self._state = line("✕ cannot read", "bold $error")
        elif "slow" in health.values():
            self._state = line("● slow", "$warning")
        else:
            self._state = line("● live", "$success")
        self._lay_out()

    def _lay_out(self) -> None:
        """Where room is short, the other tabs show only their keys, and the status a few letters."""
        width, ailing = self.app.size.width, self.has_class("-ailing")
        named = width >= (_NAMES_BESIDE_TROUBLE if ailing else _ALL_NAMES)
        self._brand.display = width >= _BRAND
        self.set_class(width < _PADDED_NAMES, "-tight")
        self._tabs.relabel(
            [
                Content(name if named or at == self._active else name[0]).stylize("bold $primary", 0, 1)
                for at, name in enumerate(self._names)
            ]
        )
        style = "$warning" if self._writes == "written" else ""
        short = width < _WHOLE_STATUS and not ailing
        self.set_class(short, "-brief")
        pulse = self._state[: 1 if self._writes else 4] if short else self._state
        mode = line(_MODES.get(self._writes, "") if short else self._writes, style)
        for label, content in ((self._pulse, pulse), (self._mode, mode)):
            if label.content != content:
                label.update(content)


def _marked(location: str, health: str) -> Content:
    name = location if "://" in location else PurePath(location).name
    if health == "live":
        return line(name)
    return line(f"✕ {name}", "bold $error") if health == "down" else line(f"slow: {name}", "$warning")
