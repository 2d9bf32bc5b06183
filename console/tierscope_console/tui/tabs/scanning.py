"""A tab whose content takes too long to read to follow the agent."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from textual.content import Content

from tierscope import TierscopeError
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.text import line
from tierscope_console.tui.widgets.progress import ProgressLoader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_core.progress import Progress

T = TypeVar("T")


class ScanningTab(Tab, Generic[T]):
    """It scans when first opened, on request and after the user's writes. It can be left meanwhile."""

    LEADS_BACK = True

    def __init__(self, main: RowList[Any], *, classes: str = "-empty") -> None:
        super().__init__(classes=classes)
        self.main = main
        self.scan: T | None = None
        self._due, self._edition = True, 0
        self._scanned: Hashable = None
        self._scans = ProgressLoader(self, main, self._failed)
        self._pulses = Loader(self, self._failed)

    def read_scan(self, progress: Progress) -> T:
        """It runs in a thread."""
        raise NotImplementedError

    def show_scan(self, scan: T) -> None:
        raise NotImplementedError

    def show_age(self, behind: Content | str) -> None:
        self.main.border_subtitle = behind

    def scan_started(self) -> None:
        pass

    @property
    def waiting(self) -> bool:
        return self._scans.ticker is not None

    def reload(self) -> None:
        if self._due:
            self._due = False
            self.show_notice("")
            self.scan_started()
            self._scans.start("Scanning…")
            self._scans.load(self._edition, self._read, self._show)
        elif self.scan is not None:
            self._pulses.load(self._edition, self._versions, self._compare)

    def written(self) -> None:
        self.action_scan()

    def back(self) -> None:
        if self.waiting:
            self._scans.cancel()
            self.show_notice("Stopped. l scans again.")
        super().back()

    def action_scan(self) -> None:
        self._scans.cancel()
        self._due, self._edition = True, self._edition + 1
        self.invalidate()

    def show_notice(self, text: str, style: str = "") -> None:
        self._scans.finish()
        self._pulses.cancel()
        self.scan = None
        super().show_notice(text, style)

    def _versions(self) -> Hashable:
        pulse = self.workspace.pulse()
        return pulse.threads, pulse.facts

    def _read(self) -> T:
        self._scanned = self._versions()
        return self.read_scan(self._scans.progress)

    def _show(self, scan: T) -> None:
        self._scans.finish()
        self.scan = scan
        self.show_scan(scan)
        self.reload()

    def _failed(self, error: TierscopeError) -> None:
        self.show_notice(f"{error}\n\nl scans again.", "$error")

    def _compare(self, versions: Hashable) -> None:
        self.show_age(line("stores changed · l scans again", "$warning") if versions != self._scanned else "")
