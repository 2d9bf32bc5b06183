"""Which threads and owners have incidents, as far as any scan has shown."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from tierscope import Workspace
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import line

if TYPE_CHECKING:
    from tierscope import IncidentReport

MOST_THREADS_UNASKED = 200
"""Larger stores are scanned only when the user asks."""


@dataclass
class Scanning(Message):
    """A tab has begun to scan every thread."""


@dataclass
class Scanned(Message):
    report: "IncidentReport"
    owner: str | None = None
    """Whose threads were scanned; None for all."""


class Marks:
    def __init__(self, screen: Widget, on_change: Callable[[], None]) -> None:
        self.threads: Counter[Hashable] = Counter()
        self.owners: Counter[str | None] = Counter()
        self._found: list[tuple[Hashable, str | None]] = []
        self._on_change = on_change
        # Nobody asked for this scan. The Incidents tab says what is wrong, if it is opened.
        self._scans = Loader(screen, lambda _: None, "Looking for incidents", background=True)

    def scan(self, workspace: Workspace) -> None:
        def read() -> "IncidentReport | None":
            if not 0 < len(workspace.threads.list(limit=MOST_THREADS_UNASKED + 1)) <= MOST_THREADS_UNASKED:
                return None
            return workspace.incidents(progress=self._scans.background_progress)

        self._scans.load(object(), read, lambda report: self.take(report) if report else None)

    def stop(self) -> None:
        self._scans.cancel()

    def take(self, report: "IncidentReport", owner: str | None = None) -> None:
        others = [each for each in self._found if owner not in (None, each[1])]
        self._found = others + [((each.source, each.thread), each.owner) for each in report.incidents]
        self.threads = Counter(thread for thread, _ in self._found)
        self.owners = Counter(its for _, its in self._found)
        self._on_change()


def mark(count: int) -> Content:
    return line(f"✕ {count:,}", "bold $error") if count else Content()
