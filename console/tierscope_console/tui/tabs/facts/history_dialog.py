"""The dialog that lists a fact's history, from which a turn is reached or a version restored."""

import sys
from datetime import UTC
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tierscope import Fact, Workspace
from tierscope_console.tui.links import Link
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.facts.history import (
    LABEL_WIDTH,
    FactHistory,
    as_effect,
    event_label,
    event_place,
    is_read,
    read_history,
    to_turn,
)
from tierscope_console.tui.text import dotted, hanging, line, set_titles, spread, toast, wrapped
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.tui.writes.diff import diff_lines, diff_reader
from tierscope_console.views.memory import HistoryRow
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import short_id

_ROOMY_WIDTH = 50


class EventList(RowList[HistoryRow]):
    WRAPS = True
    MOST_WRAPPED = sys.maxsize

    def __init__(self, fact: Fact) -> None:
        super().__init__(classes="dialog")
        self._fact = fact

    def draw(self, row: HistoryRow, width: int) -> list[Content]:
        indent = LABEL_WIDTH if width >= _ROOMY_WIDTH else 3
        lines = self._heading(row, width, indent)
        if row.operation is None or not is_read(row):
            more = "v shows all"
            return lines + [each.pad_left(1) for each in diff_lines(as_effect(row), width - 1, more)]
        got = f"got version {row.version}" if row.version else f"got: {row.text}"
        asked = f' for "{row.operation.query}"' if row.operation.query else ""
        said = wrapped(line(got + asked, QUIET), max(width - indent, 2), 2)
        return lines + [each.pad_left(indent) for each in said]

    def _heading(self, row: HistoryRow, width: int, indent: int) -> list[Content]:
        label, place = event_label(row), event_place(row, self._fact, timed=False)
        at = row.operation.at if row.operation else None
        when = line(f"{at.astimezone(UTC):%Y-%m-%d %H:%M}" if at else "", QUIET)
        if (label + place + when).cell_length < width:
            return [spread(label + place, when, width)]
        return [spread(label, when, width), *hanging(Content(" " * indent), place, width)]


class HistoryDialog(Dialog[Link | int | None]):
    """Answers with the way to a turn, or with the number of a version to restore."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,h", "dismiss(None)", "Close"),
        Binding("R", "restore", "Restore"),
        Binding("v", "view", "View"),
    ]

    def __init__(self, workspace: Workspace, fact: Fact, *, restoring: bool, unwritable: str | None) -> None:
        """With `restoring`, only writes are listed, and enter restores. `unwritable` says why it cannot."""
        super().__init__()
        self._workspace, self._fact = workspace, fact
        self._restoring, self._unwritable = restoring, unwritable
        self._history = FactHistory()
        self.events = EventList(fact)

    def compose(self) -> ComposeResult:
        yield self.events

    def on_mount(self) -> None:
        set_titles(self.events, self._title(), "esc closes")
        self.events.show_notice("Reading…")
        loader = Loader(self, self.events.show_error)
        loader.load(None, partial(read_history, self._workspace, self._fact, loader.progress), self._show)

    def on_row_list_moved(self) -> None:
        if row := self.events.current:
            version = None if self._unwritable else self._restorable(row)
            restores = f"{'enter' if self._restoring else 'R'} restores version {version}" if version else ""
            goes = "enter goes to the turn" if to_turn(row) and not self._restoring else None
            set_titles(self.events, subtitle=dotted(restores, goes, "esc closes"))

    def on_row_list_chosen(self) -> None:
        if self._restoring:
            self.action_restore()
        elif (row := self.events.current) and (link := to_turn(row)):
            self.dismiss(link)
        else:
            toast(self.app, "No turn is known to have made this write.")

    def action_restore(self) -> None:
        if (row := self.events.current) is None:
            return
        if not self._unwritable and (version := self._restorable(row)):
            self.dismiss(version)
        else:
            toast(self.app, self._unwritable or "Choose a version that the fact no longer has.")

    def action_view(self) -> None:
        if (row := self.events.current) and not is_read(row):
            self.app.push_screen(diff_reader(as_effect(row), event_place(row, self._fact)))

    def _title(self, *more: str) -> Content:
        name = "Restore which version?" if self._restoring else f"History of {short_id(self._fact.id)}"
        return dotted(name, *more)

    def _restorable(self, row: HistoryRow) -> int | None:
        """On the write that made the current version, that is the one before, which takes the write back."""
        history = self._history
        if (version := history.version_at(row)) != history.current:
            return version
        return history.version_before(row) if row.version and not (self._restoring or is_read(row)) else None

    def _show(self, history: FactHistory) -> None:
        self._history = history
        now = f"now at version {history.current}" if history.current else "deleted"
        set_titles(self.events, self._title(now, "times in UTC"))
        if not self._restoring:
            rows = history.events
            self.events.show(rows, rows.index(history.writes[-1]))
        elif lost := [at for at, row in enumerate(history.writes) if row.version and self._restorable(row)]:
            self.events.show(history.writes, lost[-1])
        else:
            self.events.show_notice("No earlier version of this fact is known.")
