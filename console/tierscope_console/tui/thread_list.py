"""The side list of threads."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from tierscope import Thread, Workspace
from tierscope_console.tui.text import cell, line, spread
from tierscope_console.tui.widgets.rows import Fetch, RowList
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import age
from tierscope_core.util.plurals import counted


def thread_key(thread: Thread) -> Hashable:
    return thread.source, thread.id


class ThreadList(RowList[Thread]):
    ROW_HEIGHT = 3

    workspace: Workspace
    selected: Hashable = None

    def identify(self, row: Thread) -> Hashable:
        return thread_key(row)

    def draw(self, row: Thread, width: int) -> list[Content]:
        name = line(row.id, "bold $primary" if thread_key(row) == self.selected else "")
        updated = line(age(row.updated_at, self.workspace.now()), QUIET)
        owner, size = line(row.owner or "no owner", QUIET), line(counted(row.snapshots, "snapshot"), QUIET)
        preview = cell(line(row.preview or "", f"italic {QUIET}"), width)
        if width < 26:
            return [name.truncate(width, ellipsis=True), spread(owner, updated, width), preview]
        return [spread(name, updated, width), spread(owner, size, width), preview]


class ThreadPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", tooltip="Filter the threads by id or owner"),
    ]

    @dataclass
    class Selected(Message):
        thread: Thread

    @dataclass
    class Empty(Message):
        """There is no thread to select."""

        problem: str | None

    def __init__(self) -> None:
        self.rows = ThreadList()
        self.box = Input(placeholder="filter…", compact=True, max_length=200)
        super().__init__(self.box, self.rows, classes="pane")
        self.border_title = "Threads"

    def reload(self) -> None:
        text = self.box.value.strip()
        self.rows.show_pages(text, self._fetch(text), empty="No thread fits" if text else "No threads")

    def start_with(self, workspace: Workspace, first: Sequence[Thread]) -> None:
        """Show the threads that were read while the screen was starting."""
        self.rows.workspace = workspace
        if first:
            self.rows.show_first("", first, self._fetch(""))

    def mark(self, thread: Thread) -> None:
        self.rows.selected = thread_key(thread)
        self.rows.redraw()
        self._point_at_selected()

    def action_filter(self) -> None:
        self.box.focus()

    def on_input_changed(self) -> None:
        if hasattr(self.rows, "workspace"):
            self.reload()

    def on_input_submitted(self) -> None:
        self.rows.focus()
        self._select()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.by_user or self.rows.selected is None:
            self._select()
        else:
            self._point_at_selected()
        if self.rows.selected is None and not self.rows.total and not self.box.value.strip():
            self.post_message(self.Empty(self.rows.problem))

    def _fetch(self, text: str) -> Fetch[Thread]:
        threads = self.rows.workspace.threads

        def fetch(offset: int, limit: int) -> tuple[Sequence[Thread], int]:
            # Counting would read every thread. One row more than the page shows that there is a next page.
            found = threads.list(text=text or None, limit=offset + limit + 1)
            return found[offset : offset + limit], len(found)

        return fetch

    def _point_at_selected(self) -> None:
        index = self.rows.index_of(self.rows.selected)
        if index is not None and index != self.rows.cursor:
            self.rows.move_to(index)

    @on(RowList.Chosen)
    def _select(self) -> None:
        if (thread := self.rows.current) and thread_key(thread) != self.rows.selected:
            self.mark(thread)
            self.post_message(self.Selected(thread))
