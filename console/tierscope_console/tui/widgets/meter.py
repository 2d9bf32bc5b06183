"""The progress of long work, shown in place of a list's rows."""

from typing import Any

from textual.timer import Timer

from tierscope_console.tui.loading import Loader
from tierscope_console.tui.widgets.rows import RowList

REDRAW_SECONDS = 0.1
_BAR_CELLS = 30


class Meter:
    def __init__(self, rows: RowList[Any], loader: Loader) -> None:
        self._rows, self._loader = rows, loader
        self._text = ""
        self._ticker: Timer | None = None

    @property
    def running(self) -> bool:
        return self._ticker is not None

    def start(self, text: str) -> None:
        self._text = text
        self._ticker = self._ticker or self._rows.set_interval(REDRAW_SECONDS, self._show)
        self._show()

    def stop(self) -> None:
        if self._ticker:
            self._ticker.stop()
        self._ticker = None

    def progress(self, what: str, done: int, total: int | None) -> None:
        """Called from the work's thread, which it stops once the loader no longer wants the result."""
        self._loader.progress(what, done, total)
        if total:
            filled = min(done, total) * _BAR_CELLS // total
            self._text = f"{what}: {done:,} of {total:,}\n{'━' * filled}{'─' * (_BAR_CELLS - filled)}"
        else:
            self._text = f"{what}: {done:,}"

    def _show(self) -> None:
        if self.running:
            self._rows.show_notice(f"{self._text}\n\nesc stops")
