"""The side list of threads."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from tierscope import Thread, Workspace
from tierscope_console.tui.marks import mark
from tierscope_console.tui.text import cell, line, set_titles, spread
from tierscope_console.tui.widgets.rows import Fetch, RowList
from tierscope_console.views.text import FAINT, QUIET
from tierscope_console.views.units import age
from tierscope_core.threads import ThreadQuery
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted

_OWNER = "owner:"


def thread_key(thread: Thread) -> Hashable:
    return thread.source, thread.id


class ThreadList(RowList[Thread]):
    ROW_HEIGHT = 3

    workspace: Workspace
    selected: Hashable = None
    by_owner = False
    incidents: Counter[Hashable] = Counter()  # noqa: RUF012  (replaced, never changed)

    def identify(self, row: Thread) -> Hashable:
        return thread_key(row)

    def draw(self, row: Thread, width: int) -> list[Content]:
        name = line(row.id, "bold $primary" if thread_key(row) == self.selected else "")
        updated = line(age(row.updated_at, self.workspace.now()), QUIET)
        owner, size = line(row.owner or "no owner", QUIET), line(counted(row.snapshots, "snapshot"), QUIET)
        preview = cell(line(row.preview or "", f"italic {QUIET}"), width)
        marked = mark(self.incidents[thread_key(row)])
        if self.by_owner:
            return [self._heading(row, width), spread(name, marked or updated, width), preview]
        if width < 26:
            return [spread(name, marked, width), spread(owner, updated, width), preview]
        return [spread(name, marked + "  " + updated, width), spread(owner, size, width), preview]

    def _heading(self, row: Thread, width: int) -> Content:
        """The owner, over the first of their threads."""
        previous = self.row((self.index_of(thread_key(row)) or 0) - 1)
        if previous and previous.owner == row.owner:
            return Content()
        name = line(row.owner or "no owner", "bold $accent").truncate(width, ellipsis=True)
        return name + Content.styled(" " + "─" * (width - name.cell_length - 1), FAINT)


class ThreadPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", tooltip="Filter the threads by id or owner; owner:ID is exact"),
        Binding(
            "S", "group", "By owner", tooltip="Group the threads by owner, or list the newest first again"
        ),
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
        self.box = Input(placeholder="/ filters", compact=True, max_length=200)
        super().__init__(self.box, self.rows, classes="pane")
        self.border_title = "Threads"

    def reload(self) -> None:
        text = self.box.value.strip()
        empty = "No thread fits" if text else "No threads"
        self.rows.show_pages((text, self.rows.by_owner), self._fetch(text), empty=empty)

    def start_with(self, workspace: Workspace, first: Sequence[Thread]) -> None:
        """Show the threads that were read while the screen was starting."""
        self.rows.workspace = workspace
        if first:
            self.rows.show_first(("", False), first, self._fetch(""))

    def mark(self, thread: Thread) -> None:
        self.rows.selected = thread_key(thread)
        self.rows.redraw()
        self._point_at_selected()

    def mark_incidents(self, incidents: Counter[Hashable]) -> None:
        self.rows.incidents = incidents
        self.rows.redraw()
        set_titles(self, subtitle="✕ incidents" if incidents else "")

    def action_group(self) -> None:
        if hasattr(self.rows, "workspace"):
            self.rows.by_owner = not self.rows.by_owner
            self.border_title = "Threads by owner" if self.rows.by_owner else "Threads"
            self.reload()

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
        threads, by_owner = self.rows.workspace.threads, self.rows.by_owner
        owner = text.removeprefix(_OWNER).strip()
        query = (
            ThreadQuery(owner=owner or None) if text.startswith(_OWNER) else ThreadQuery(text=text or None)
        )

        @cache
        def in_groups() -> list[Thread]:
            groups = grouped(threads.scan(query), lambda thread: thread.owner)
            return [thread for group in groups.values() for thread in group]

        def fetch(offset: int, limit: int) -> tuple[Sequence[Thread], int]:
            # Counting would read every thread. One row more than the page shows that there is a next page.
            found = in_groups() if by_owner else [*islice(threads.scan(query), offset + limit + 1)]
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
