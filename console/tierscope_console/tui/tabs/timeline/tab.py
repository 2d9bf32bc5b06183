"""The Timeline tab."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from tierscope import MemoryOperation, NotFound, Thread, TierscopeError
from tierscope_console.tui.links import Link, ToSearch, ToSnapshot, ToTurn
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import WHY
from tierscope_console.tui.tabs.thread_writes import EDIT_MESSAGE, THREAD_WRITES, WritingThreadTab
from tierscope_console.tui.tabs.timeline.beliefs import BeliefPane
from tierscope_console.tui.tabs.timeline.snapshot import Selection, SnapshotPane, SnapshotView
from tierscope_console.tui.tabs.timeline.tree import SnapshotTree, TreeRow, fold, lay_out
from tierscope_console.tui.text import dotted, following, set_titles
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import PromptDialog
from tierscope_console.views.units import timestamp
from tierscope_core.history import History
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import typed_time

SHORTEST_ID = 4


class TimelineTab(WritingThreadTab):
    LABEL = "Timeline"
    ABOUT = "Tier 2, the thread: every snapshot of one conversation, on all its branches."
    LINKS = (ToSnapshot, ToSearch)
    KEYS = (
        Binding("left_square_bracket", "step(-1)", "Back", tooltip="Step to the parent snapshot"),
        Binding("right_square_bracket", "step(1)", "Next", tooltip="Step on along the branch"),
        WHY,
        EDIT_MESSAGE,
        Binding("v", "view", "View", tooltip="Show the diff, the state or the writes"),
        *THREAD_WRITES,
        Binding("t", "jump", "Jump", tooltip="Jump to a turn, a time or a snapshot"),
        Binding("l", "latest", "Latest", show=False, tooltip="Follow the head"),
        Binding("m", "mark", "Mark", tooltip="Mark the snapshot to diff against, or clear the mark"),
        Binding("a", "fold", "All steps", show=False, tooltip="Show or fold the steps that changed nothing"),
        Binding("slash", "search", "Search", tooltip="Search every message that the thread ever held"),
        Binding(
            "n", "hit(1)", "Next hit", show=False, tooltip="Next place where a found message came or went"
        ),
        Binding("N", "hit(-1)", "Previous hit", show=False, tooltip="Previous such place"),
        Binding("c", "context", "Context", show=False, tooltip="Show the context of the snapshot's turn"),
        Binding(
            "f", "facts", "Facts", show=False, tooltip="Show the facts made from the message, or the thread"
        ),
        Binding("p", "beliefs", "Beliefs", show=False, tooltip="Plot the next belief map, or hide the plot"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the snapshot's id, or the row's text"),
    )

    def __init__(self) -> None:
        super().__init__()
        self.history: History | None = None
        self.snapshots = self.main = SnapshotTree(classes="pane main")
        self.beliefs = BeliefPane()
        self.pane = SnapshotPane()
        self.entries = self.pane.entries
        self._rows: dict[str, int] = {}
        self._every_row: list[TreeRow] = []
        self._folded_rows: list[TreeRow] = []
        self._folds = True
        self._link: ToSnapshot | None = None
        self._histories = Loader(self, self.show_error)
        self._jumps = Loader(self)
        self._ledger = Loader(self, self._ledger_failed)
        self._ledger_problem = ""

    def compose(self) -> ComposeResult:
        yield self.beliefs
        yield self.snapshots
        yield self.pane

    def on_mount(self) -> None:
        if not self.snapshots.notice:
            self.show_notice("Reading…")

    def reset(self) -> None:
        self.history = self._link = self.snapshots.marked = None
        self.snapshots.border_subtitle = "reading…"
        self.beliefs.reset()
        self.pane.reset()
        self._histories.cancel()
        self._jumps.cancel()
        self._ledger.cancel()
        self.snapshots.memory = {}

    def follow(self, link: Link) -> None:
        if isinstance(link, ToSnapshot):
            self._link = link
            if link.message:
                self.pane.set_view(SnapshotView.DIFF)
                self.snapshots.marked = None
        else:
            self.action_search()

    def reload_thread(self, thread: Thread) -> None:
        self.pane.workspace = self.workspace
        marked = self.snapshots.memory

        def read() -> tuple[History, list[TreeRow], list[TreeRow]]:
            history = self.workspace.threads.timeline(thread)
            rows = lay_out(history)
            return history, rows, fold(history, rows, marked)

        self._histories.load((thread.source, thread.id), read, self._show_tree)

    def show_notice(self, text: str, style: str = "") -> None:
        self.history = None
        self.beliefs.reset()
        super().show_notice(text, style)

    def snapshot_at_cursor(self) -> str | None:
        return node.snapshot.id if self.history and (node := self.snapshots.current) else None

    def turn_at_cursor(self) -> int | None:
        if not (self.history and (node := self.snapshots.current)):
            return None
        if node.snapshot.abandoned:
            self.say("This snapshot is on an abandoned branch. Choose one of the turns that stand.")
            return None
        return node.snapshot.turn or 1

    def written(self) -> None:
        self.pane.clear_search()
        if self.thread and self.history:
            self._link = ToSnapshot(self.thread.id)
        super().written()

    def back(self) -> None:
        self.pane.clear_search()
        super().back()

    def action_step(self, by: int) -> None:
        if node := self.snapshots.current:
            self._go_to(node.below if by > 0 else node.above)

    def action_latest(self) -> None:
        self._go_to(self.snapshots.head)

    def action_jump(self) -> None:
        if self.history:
            hint = 'A turn (3), a time (2026-03-01T14:00Z, 2h, "yesterday 3pm") or a snapshot id'
            self.app.push_screen(PromptDialog("Jump to", hint), self._jump)

    def action_view(self) -> None:
        self.pane.next_view()

    def action_mark(self) -> None:
        if node := self.snapshots.current:
            self.snapshots.marked = None if self.snapshots.marked == node.snapshot.id else node.snapshot.id
            self.snapshots.redraw()
            self._describe()
            self.pane.set_view(SnapshotView.DIFF)

    def action_fold(self) -> None:
        if self.history and (node := self.snapshots.current):
            self._folds = not self._folds
            self._show_rows(self.history, node.snapshot.id)

    def action_search(self) -> None:
        if self.thread:
            self.remove_class("-empty")
            self.pane.box.focus()

    def action_hit(self, by: int) -> None:
        self.pane.step_through_hits(by)

    def action_context(self) -> None:
        if self.thread and (turn := self.turn_at_cursor()):
            self.post_message(ToTurn(self.thread.id, self.thread.source, turn))

    def action_beliefs(self) -> None:
        if self.beliefs.channels:
            self.beliefs.cycle()
        else:
            self.say("This snapshot's state holds no map of options to probabilities.")

    def on_belief_pane_picked(self, event: BeliefPane.Picked) -> None:
        self._go_to(event.snapshot)

    def action_copy(self) -> None:
        if self.entries.has_focus and self.entries.current:
            self.copy(self.entries.current.text)
        elif node := self.snapshots.current:
            self.copy(node.snapshot.id)

    @on(RowList.Moved, "SnapshotTree")
    def _snapshot_moved(self) -> None:
        if self.history and (node := self.snapshots.current):
            set_titles(self.snapshots, subtitle=following(node.snapshot.id == self.history.head))
            self.beliefs.point_at(node.snapshot)
            self._describe()

    @on(RowList.Chosen, "SnapshotTree")
    def _snapshot_chosen(self) -> None:
        self.entries.focus()

    @on(RowList.Chosen, "EntryList")
    def _entry_chosen(self) -> None:
        if (entry := self.entries.current) and entry.fact:
            self.action_facts()
        elif entry:
            self.read_entry(entry)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() and self.thread:
            self.pane.search(event.value.strip(), self.thread)
        else:
            self.back()

    def on_snapshot_pane_visited(self, event: SnapshotPane.Visited) -> None:
        target, shown = event.target, self.history.thread if self.history else None
        if shown and (shown.id, shown.source) == (target.thread, target.source):
            self._go_to(target.snapshot)
        else:
            self.post_message(replace(target))

    def on_snapshot_pane_state_read(self, event: SnapshotPane.StateRead) -> None:
        if event.history is self.history:
            self.beliefs.notice_state(self.workspace, event.history, event.state)

    def _jump(self, typed: str | None) -> None:
        if typed and self.history:
            self._jumps.load(
                typed, partial(_snapshot_for_input, self.history, typed, self.workspace.now()), self._go_to
            )

    def _go_to(self, snapshot: str | None) -> None:
        if snapshot in self._rows:
            self.snapshots.move_to(self._rows[snapshot])
        elif snapshot and self.history and snapshot in self.history:
            self._folds = False
            self._show_rows(self.history, snapshot)

    def _show_tree(self, loaded: tuple[History, list[TreeRow], list[TreeRow]]) -> None:
        before, (history, self._every_row, self._folded_rows) = self.history, loaded
        held = self.snapshots.current if before else None
        place = held.snapshot.id if held and before and held.snapshot.id != before.head else history.head
        self.history, self.snapshots.head = history, history.head
        if self.snapshots.marked not in history:
            self.snapshots.marked = None
        self.remove_class("-empty")
        self._show_rows(history, place)
        if link := self._link:
            self._link = None
            self._jumps.load(
                link.thread, partial(_snapshot_for_link, history, link), partial(self._arrive, link)
            )
        self._read_memory(history.thread)

    def _read_memory(self, thread: Thread) -> None:
        """The ledger can take seconds, so the tree is shown without its marks first."""

        def read() -> dict[str, list[MemoryOperation]]:
            done = self.workspace.ledger.around(thread, self._ledger.background_progress).operations
            own = (each for each in done if each.thread == thread.id and each.snapshot)
            return grouped(own, lambda each: each.snapshot or "")

        self._ledger.load((thread.source, thread.id), read, self._mark_memory)

    def _mark_memory(self, memory: dict[str, list[MemoryOperation]]) -> None:
        self._ledger_problem = ""
        if not (memory or self.snapshots.memory):
            return
        self.snapshots.memory = memory
        if (history := self.history) and (node := self.snapshots.current):
            shown = {row.snapshot.id for row in self._folded_rows}
            if any(snapshot in history and snapshot not in shown for snapshot in memory):
                self._folded_rows = fold(history, self._every_row, memory)
                self._show_rows(history, node.snapshot.id)
            self.snapshots.redraw()
            if node.snapshot.id in memory:
                self._describe()

    def _ledger_failed(self, error: TierscopeError) -> None:
        # A store that cannot be read at all is named in the banner already.
        if str(error) != self._ledger_problem and not self.screen.query_one("#problems").display:
            self.say(f"Reads and writes of memory are not marked: {error}")
        self._ledger_problem = str(error)

    def _show_rows(self, history: History, place: str) -> None:
        """The cursor goes to `place` or, if that is folded, to the step before it."""
        rows = self._folded_rows if self._folds else self._every_row
        self._rows = {row.snapshot.id: index for index, row in enumerate(rows)}
        folded = len(self._every_row) - len(rows)
        self.snapshots.border_title = dotted(
            history.thread.id,
            counted(len(self._every_row), "snapshot"),
            counted(len(history.turns), "turn"),
            f"{folded:,} folded, a shows all" if folded else None,
        )
        if place not in self._rows:
            place = next(
                (key for key in reversed(history.ancestry(place)) if key in self._rows), history.head
            )
        self.snapshots.show(rows, self._rows.get(place, 0))

    def _arrive(self, link: ToSnapshot, place: str | None) -> None:
        if place is None and (link.message or link.snapshot):
            self.say(f'Thread {link.thread} no longer holds "{link.message or link.snapshot}".')
        if link.message:
            self.pane.aim_at(link.message)
        self._go_to(place or self.snapshots.head)
        self._describe()

    def _describe(self) -> None:
        if self.history and (node := self.snapshots.current):
            base = self.snapshots.marked if self.snapshots.marked != node.snapshot.id else None
            operations = self.snapshots.memory.get(node.snapshot.id, ())
            self.pane.show(Selection(self.history, node.snapshot, base, operations))


def _snapshot_for_input(history: History, typed: str, now: datetime) -> str:
    """The snapshot for a turn's number, a snapshot's id, or a time. Raises `TierscopeError`."""
    if typed.lower() == "head":
        return history.head
    number = re.fullmatch(r"(?:turn\s*)?(\d{1,6})", typed, re.IGNORECASE)
    if number and 1 <= int(number[1]) <= len(history.turns):
        return history.turns[int(number[1]) - 1].first
    ids = [snapshot.id for snapshot in history.snapshots]
    if len(typed) >= SHORTEST_ID and (snapshot_id := pick(typed, ids, noun="snapshot")):
        return snapshot_id
    if number:
        raise NotFound(f"There is no turn {number[1]}: the thread has {counted(len(history.turns), 'turn')}.")
    moment = typed_time(typed, now)
    for snapshot_id in reversed(history.lineage):
        # Times are shown to the second, and typing one as shown should find its snapshot.
        if (at := history.snapshot(snapshot_id).created_at) and at.replace(microsecond=0) <= moment:
            return snapshot_id
    raise NotFound(f"The thread has no snapshot from {timestamp(moment)} or before.")


def _snapshot_for_link(history: History, link: ToSnapshot) -> str | None:
    if link.later and link.snapshot in history:
        return link.snapshot
    came = _arrival(history, link.message) if link.message else None
    return came or (link.snapshot if link.snapshot in history else None)


def _arrival(history: History, message: str) -> str | None:
    """The snapshot that brought a message."""
    return next((life.came.id for life in history.lives if life.message.id == message), None)
