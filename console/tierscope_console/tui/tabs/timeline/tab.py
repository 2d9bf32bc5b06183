"""The Timeline tab."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from tierscope import NotFound, Thread, TierscopeError
from tierscope_console.tui.links import Link, ToSearch, ToSnapshot, ToTurn
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import WHY
from tierscope_console.tui.tabs.thread_writes import EDIT_MESSAGE, THREAD_WRITES, WritingThreadTab
from tierscope_console.tui.tabs.timeline import details
from tierscope_console.tui.tabs.timeline.beliefs import BeliefPane
from tierscope_console.tui.tabs.timeline.pick_message import MessageDialog
from tierscope_console.tui.tabs.timeline.snapshot import Selection, SnapshotPane, SnapshotView
from tierscope_console.tui.tabs.timeline.turn_list import TurnList
from tierscope_console.tui.tabs.timeline.turns import Outline, ThreadMemory, TurnRow
from tierscope_console.tui.widgets.entries import Entry
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import PromptDialog
from tierscope_console.views.units import timestamp
from tierscope_core.history import History
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import typed_time

SHORTEST_ID = 4


class TimelineTab(WritingThreadTab):
    LABEL = "Timeline"
    ABOUT = "Tier 2, the thread: each turn of one conversation, and its snapshots on every branch."
    LINKS = (ToSnapshot, ToSearch)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "next_pane", show=False)]
    KEYS = (
        Binding("left_square_bracket", "step(-1)", "Back", tooltip="Step to the parent snapshot"),
        Binding("right_square_bracket", "step(1)", "Next", tooltip="Step on along the branch"),
        WHY,
        Binding("o", "turns", "Open all", tooltip="Open every turn into its snapshots, or fold them all"),
        Binding("space", "turn", "Open", show=False, tooltip="Open or fold the turn that the cursor is in"),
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
        self.snapshots = self.main = TurnList(classes="pane main")
        self.beliefs = BeliefPane()
        self.pane = SnapshotPane()
        self.entries = self.pane.entries
        self._link: ToSnapshot | None = None
        self._histories = Loader(self, self.show_error, "Reading the thread")
        self._jumps = Loader(self)
        self._ledger = Loader(self, self._ledger_failed, "Reading what memory did", background=True)
        self._ledger_problem = ""

    @property
    def history(self) -> History | None:
        return self.snapshots.outline.history if self.snapshots.outline else None

    def compose(self) -> ComposeResult:
        yield self.beliefs
        yield self.snapshots
        yield self.pane

    def on_mount(self) -> None:
        if not self.snapshots.notice:
            self.show_notice("Reading…")

    def reset(self) -> None:
        self._link = None
        self.snapshots.reset()
        self.snapshots.border_subtitle = "reading…"
        self.beliefs.reset()
        self.pane.reset()
        self._histories.cancel()
        self._jumps.cancel()
        self._ledger.cancel()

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
        self._histories.load(
            (thread.source, thread.id),
            lambda: Outline(self.workspace.threads.timeline(thread)),
            self._show_outline,
        )

    def show_notice(self, text: str, style: str = "") -> None:
        self.snapshots.outline = None
        self.beliefs.reset()
        super().show_notice(text, style)

    def snapshot_at_cursor(self) -> str | None:
        row = self.snapshots.current if self.history else None
        if isinstance(row, TurnRow) and not row.rows:
            self.say(f"No snapshot ends with turn {row.number}, since it was saved with later turns.")
            return None
        return row.snapshot.id if row else None

    def name_of(self, snapshot: str) -> str:
        row, name = self.snapshots.current, super().name_of(snapshot)
        return f"the end of turn {row.number} ({name})" if isinstance(row, TurnRow) else name

    def with_message(self, verb: str, then: Callable[[Entry], None]) -> None:
        row, history = self.snapshots.current, self.history
        if history and isinstance(row, TurnRow) and not self.entries.has_focus:
            dialog = MessageDialog(
                f"{verb} which message of turn {row.number}?", details.turn_messages(history, row)
            )
            self.app.push_screen(dialog, lambda entry: then(entry) if entry else None)
        else:
            super().with_message(verb, then)

    def turn_at_cursor(self) -> int | None:
        if not (self.history and (row := self.snapshots.current)):
            return None
        if row.snapshot.abandoned:
            self.say("This snapshot is on an abandoned branch. Choose one of the turns that stand.")
            return None
        return turn.number if (turn := self.snapshots.turn) else row.snapshot.turn or 1

    def written(self) -> None:
        self.pane.clear_search()
        if self.thread and self.history:
            self._link = ToSnapshot(self.thread.id)
        super().written()

    def back(self) -> None:
        self.pane.clear_search()
        super().back()

    def action_next_pane(self) -> None:
        # The search box lies between the two lists, and would take the next keys as text.
        if self.snapshots.has_focus and self.history:
            self.entries.focus()
        else:
            self.screen.focus_next()

    def action_step(self, by: int) -> None:
        self.snapshots.step(by)

    def action_latest(self) -> None:
        self.snapshots.go_to_head()

    def action_turn(self) -> None:
        self.snapshots.toggle_turn()

    def action_turns(self) -> None:
        if self.history and not self.history.turns:
            self.say("No user has spoken in this thread, so it has no turns to fold.")
        else:
            self.snapshots.toggle_turns()

    def action_jump(self) -> None:
        if self.history:
            hint = 'A turn (3), a time (2026-03-01T14:00Z, 2h, "yesterday 3pm") or a snapshot id'
            self.app.push_screen(PromptDialog("Jump to", hint), self._jump)

    def action_view(self) -> None:
        self.pane.next_view()

    def action_mark(self) -> None:
        if self.history:
            self.snapshots.toggle_mark()
            self._describe()
            self.pane.set_view(SnapshotView.DIFF)

    def action_fold(self) -> None:
        self.snapshots.toggle_idle()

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
        self.snapshots.go_to(event.snapshot, opening=False)

    def action_copy(self) -> None:
        if self.entries.has_focus and self.entries.current:
            self.copy(self.entries.current.text)
        elif node := self.snapshots.current:
            self.copy(node.snapshot.id)

    @on(RowList.Moved, "TurnList")
    def _row_moved(self) -> None:
        if self.history and (row := self.snapshots.current):
            self.beliefs.point_at(row.snapshot)
            self._describe()

    @on(RowList.Chosen, "TurnList")
    def _row_chosen(self) -> None:
        if isinstance(self.snapshots.current, TurnRow):
            self.snapshots.toggle_turn()
        else:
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
            self.snapshots.go_to(target.snapshot)
        else:
            self.post_message(replace(target))

    def on_snapshot_pane_state_read(self, event: SnapshotPane.StateRead) -> None:
        if event.history is self.history:
            self.beliefs.notice_state(self.workspace, event.history, event.state)

    def _jump(self, typed: str | None) -> None:
        if typed and self.history:
            find = partial(_snapshot_for_input, self.history, typed, self.workspace.now())
            self._jumps.load(typed, find, self.snapshots.go_to)

    def _show_outline(self, outline: Outline) -> None:
        history = outline.history
        self.remove_class("-empty")
        self.snapshots.show_outline(outline)
        if link := self._link:
            self._link = None
            self._jumps.load(
                link.thread, partial(_snapshot_for_link, history, link), partial(self._arrive, link)
            )
        self._read_memory(history)

    def _read_memory(self, history: History) -> None:
        """The ledger can take seconds, so the turns are shown without memory's part first."""
        thread = history.thread

        def read() -> ThreadMemory:
            done = self.workspace.ledger.around(thread, self._ledger.background_progress).operations
            return ThreadMemory(
                history, [each for each in done if each.thread == thread.id and each.snapshot]
            )

        self._ledger.load((thread.source, thread.id), read, self._mark_memory)

    def _mark_memory(self, memory: ThreadMemory) -> None:
        self._ledger_problem = ""
        if memory.at or self.snapshots.memory.at:
            self.snapshots.show_memory(memory)

    def _ledger_failed(self, error: TierscopeError) -> None:
        # A store that cannot be read at all is named in the banner already.
        if str(error) != self._ledger_problem and not self.screen.query_one("#problems").display:
            self.say(f"Reads and writes of memory are not marked: {error}")
        self._ledger_problem = str(error)

    def _arrive(self, link: ToSnapshot, place: str | None) -> None:
        if place is None and (link.message or link.snapshot):
            self.say(f'Thread {link.thread} no longer holds "{link.message or link.snapshot}".')
        if link.message:
            self.pane.aim_at(link.message)
        if place:
            self.snapshots.go_to(place)
        else:
            self.snapshots.go_to_head()
        self._describe()

    def _describe(self) -> None:
        if self.history and (row := self.snapshots.current):
            base = self.snapshots.marked if self.snapshots.marked != row.snapshot.id else None
            self.pane.show(Selection(self.history, row, base, self.snapshots.memory.of(row)))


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
