"""The pane under the tree: the diff, state or writes of a turn or a snapshot, or else what a search found."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from time import monotonic
from typing import NamedTuple

from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from tierscope import MemoryOperation, Thread, ThreadState, Unreadable, Workspace
from tierscope_console.tui.links import ToSnapshot
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.timeline import details
from tierscope_console.tui.tabs.timeline.turns import Row, TurnRow
from tierscope_console.tui.text import dotted, line, set_titles
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.rows import RowList
from tierscope_core.history import History
from tierscope_core.threads import SearchHit
from tierscope_core.util.ids import short_snapshot

MOST_HITS = 1000
EVERYWHERE = Entry(margin=" ", label="↵", text="Search every thread")
_UNFINISHED = Entry(margin=" ", label="…", text="Not every thread has been searched yet.")
_GATHER_SECONDS = 0.2


class SnapshotView(IntEnum):
    DIFF = 0
    STATE = 1
    WRITES = 2
    FOUND = 3


class Selection(NamedTuple):
    history: History
    row: Row
    base: str | None
    """The marked snapshot, to diff against in place of the parent."""
    operations: Sequence[MemoryOperation]


class SnapshotPane(Vertical):
    workspace: Workspace

    @dataclass
    class Visited(Message):
        """The user went to a place where a found message came or went."""

        target: ToSnapshot

    @dataclass
    class StateRead(Message):
        history: History
        state: ThreadState

    def __init__(self) -> None:
        self.view = SnapshotView.DIFF
        self.entries = EntryList()
        self.box = Input(placeholder="/ search", compact=True, max_length=500)
        self._views = Choices([view.name.title() for view in SnapshotView], id="views")
        self._views.activate(self.view)
        bar = Horizontal(self._views, self.box, id="snapshot-bar")
        super().__init__(bar, self.entries, id="snapshot", classes="pane")
        self._subject: Selection | None = None
        self._message: str | None = None
        self._described: object = None
        self._hits: list[Entry] = []
        self._hit = 0
        self._searched = ""
        self._searched_everywhere = False
        self._details = Loader(self, self.entries.show_error)
        self._searches = Loader(self, self.entries.show_error, "Searching")

    def reset(self) -> None:
        """Another thread was chosen. The search is cleared, unless it was of every thread."""
        self._subject = self._described = None
        self._details.cancel()
        if not self._searched_everywhere:
            self.clear_search()

    def show(self, subject: Selection) -> None:
        self._subject = subject
        self._describe()

    def aim_at(self, message: str | None) -> None:
        """Put the cursor on this message, once a snapshot that holds it has been read."""
        self._message, self._described = message, None

    def set_view(self, view: SnapshotView) -> None:
        self.view, self._described = view, None
        self._views.activate(view)
        if view is SnapshotView.FOUND:
            self._details.cancel()
            self.entries.emphasis = self._searched
            self.entries.show(self._hits, self._hit, empty="Press / to search, removed messages too.")
            title = line(f'Where "{self._searched}" came and went' if self._searched else "Found")
            set_titles(self, title, "↵ shows the diff · n N step · esc clears")
        else:
            self._describe()

    def next_view(self) -> None:
        self.set_view(
            SnapshotView((self.view + 1) % (len(SnapshotView) if self._hits else SnapshotView.FOUND))
        )

    def search(self, text: str, thread: Thread | None) -> None:
        """Without a thread, all are searched."""

        def read() -> list[Entry]:
            hits: list[SearchHit] = []
            shown, due = 0, 0.0
            found = self.workspace.threads.search_each(
                text, thread=thread, limit=MOST_HITS, progress=self._searches.progress
            )
            with closing(found):
                for its_hits in found:
                    hits += its_hits
                    if thread is None and len(hits) > shown and monotonic() >= due:
                        shown, due = len(hits), monotonic() + _GATHER_SECONDS
                        so_far = [*details.found(hits, name_threads=True), _UNFINISHED]
                        self._searches.show_early(partial(self._show_hits, so_far))
            return _all_found(hits, thread)

        self._hits, self._searched, self._searched_everywhere = [], text, thread is None
        self.set_view(SnapshotView.FOUND)
        self.entries.show_notice("Searching…")
        self.entries.focus()
        self._searches.load((text, thread), read, self._show_hits)

    def clear_search(self) -> None:
        self._searches.cancel()
        self.box.clear()
        self._hits, self._searched = [], ""
        if self.view is SnapshotView.FOUND:
            self.set_view(SnapshotView.DIFF)

    def step_through_hits(self, by: int) -> None:
        if places := sum(hit.target is not None for hit in self._hits):
            self._visit((self._hit + by) % places)

    def on_choices_picked(self, event: Choices.Picked) -> None:
        self.set_view(SnapshotView(event.index))

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.by_user and self.view is SnapshotView.FOUND:
            self._visit(self.entries.cursor)

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        """An ordinary entry is left to the tab, which opens it in full."""
        if (entry := self.entries.current) is EVERYWHERE:
            event.stop()
            self.search(self._searched, None)
        elif entry and entry.target:
            event.stop()
            self._visit(self.entries.cursor)
            self.set_view(SnapshotView.DIFF)

    def _show_hits(self, hits: list[Entry]) -> None:
        """The first are visited. Later ones leave the user where they have gone meanwhile."""
        are_first, self._hits = not self._hits, hits
        if are_first:
            self._hit = 0
            self.set_view(SnapshotView.FOUND)
            self._visit(0)
        elif self.view is SnapshotView.FOUND:
            self.entries.show(hits, self.entries.cursor)

    def _visit(self, index: int) -> None:
        if index >= len(self._hits) or (target := self._hits[index].target) is None:
            return
        self._hit, self._message = index, self._hits[index].message
        if self.view is SnapshotView.FOUND:
            self.entries.move_to(index)
        self.post_message(self.Visited(target))

    def _describe(self) -> None:
        if self._subject is None or (view := self.view) is SnapshotView.FOUND:
            return
        history, row, base, operations = self._subject
        snapshot, turn = row.snapshot, row if isinstance(row, TurnRow) else None
        thread, threads = history.thread, self.workspace.threads
        key = (thread.source, thread.id, snapshot.id, turn and turn.number, view, base)

        def read() -> tuple[ThreadState, Sequence[Entry]]:
            state = threads.show(thread, snapshot.id)
            if view is SnapshotView.STATE:
                return state, details.contents(state)
            if view is SnapshotView.WRITES:
                return state, details.writes(state, operations)
            try:
                if turn and base is None:
                    before = _before(turn)
                    diff = threads.diff(thread, before, state) if before else None
                    return state, details.turn_changes(history, turn, state, diff, operations)
                return state, details.changes(state, threads.diff(thread, base, state), operations)
            except Unreadable as error:
                return state, details.unreadable(state, str(error))

        def show(loaded: tuple[ThreadState, Sequence[Entry]]) -> None:
            state, entries = loaded
            self.post_message(self.StateRead(history, state))
            wanted = (
                at
                for at, entry in enumerate(entries if self._message else ())
                if entry.message == self._message
            )
            cursor = self.entries.cursor if key == self._described else next(wanted, 0)
            self._described, self.entries.emphasis = key, ""
            set_titles(self, _title(row, view, base), line(details.caption(state)))
            self.entries.show(entries, cursor, empty="The state is empty.")

        self._details.load(key, read, show)


def _all_found(hits: Sequence[SearchHit], thread: Thread | None) -> list[Entry]:
    entries = details.found(hits, name_threads=thread is None)
    if len(hits) == MOST_HITS:
        entries.append(Entry(margin=" ", label="note", text=f"Only the first {MOST_HITS:,} are listed."))
    if not hits:
        where = "this thread" if thread else "any thread"
        entries.append(Entry(margin=" ", label="none", text=f"No message in {where} ever held that."))
    return [*entries, EVERYWHERE] if thread else entries


def _before(turn: TurnRow) -> str | None:
    """The snapshot from which a turn started. The first turn starts from its own first one."""
    first = turn.rows[0] if turn.rows else None
    return (first.above or first.snapshot.id) if first else None


def _title(row: Row, view: SnapshotView, base: str | None) -> Content:
    snapshot, name = row.snapshot, short_snapshot(row.snapshot.id)
    against = f"against marked {short_snapshot(base)}" if base and view is SnapshotView.DIFF else None
    if isinstance(row, TurnRow):
        place = f"ends at {name}" if row.rows else f"saved with later turns in {name}"
        return dotted(line(f"turn {row.number}", "bold"), place, against)
    by = f"by {', '.join(snapshot.nodes)}" if snapshot.nodes else snapshot.trigger
    return dotted(
        line(name, "bold"), by, against or ("against parent" if view is SnapshotView.DIFF else None)
    )
