"""The progress of long work, shown in place of a list's rows."""

from collections.abc import Callable
from typing import Any

from textual.timer import Timer
from textual.widget import Widget

from tierscope import TierscopeError
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.units import out_of

REDRAW_SECONDS = 0.1
_BAR_CELLS = 30


class ProgressLoader(Loader):
    """A loader that draws its read's progress in `rows`, until `finish` is called."""

    def __init__(self, owner: Widget, rows: RowList[Any], on_error: Callable[[TierscopeError], None]) -> None:
        super().__init__(owner, on_error)
        self._rows, self._text = rows, ""
        self.ticker: Timer | None = None

    @property
    def status(self) -> str:
        return ""  # The footer need not repeat it.

    def start(self, text: str) -> None:
        self._text = text
        self.ticker = self.ticker or self._rows.set_interval(REDRAW_SECONDS, self._show)
        self._show()

    def finish(self) -> None:
        if self.ticker:
            self.ticker.stop()
        self.ticker = None

    def progress(self, what: str, done: int, total: int | None) -> None:
        super().progress(what, done, total)
        bar = ("━" * (min(done, total) * _BAR_CELLS // total)).ljust(_BAR_CELLS, "─") if total else ""
        self._text = f"{what}: {out_of(done, total)}\n{bar}".rstrip()

    def _show(self) -> None:
        if self.ticker:
            self._rows.show_notice(f"{self._text}\n\nesc stops")
