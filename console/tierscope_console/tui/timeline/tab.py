"""The Timeline tab."""

from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from tierscope import Thread, ThreadState, TierscopeError, Unreadable
from tierscope_console import wording
from tierscope_console.tui.links import Link, ToSearch, ToSnapshot, ToTurn
from tierscope_console.tui.loading import Loader
from tierscope_console.tui.tab import EDIT_MESSAGE, THREAD_WRITES, WHY, ThreadTab
from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.timeline import details
from tierscope_console.tui.timeline.beliefs import BeliefPane
from tierscope_console.tui.timeline.places import arrival, typed_place
from tierscope_console.tui.timeline.tree import Node, SnapshotTree, lay_out
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.dialogs import Prompt
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.rows import RowList
from tierscope_core.history import History
from tierscope_core.ids import short_snapshot

MOST_HITS = 1000
EVERYWHERE = Entry(margin=" ", label="↵", text="Search every thread")


class View(IntEnum):
    DIFF = 0
    STATE = 1
    WRITES = 2
    FOUND = 3


class TimelineTab(ThreadTab):
    LABEL = "Timeline"
    ABOUT = "Tier 2, the thread: every snapshot of one conversation, on all its branches."
    LINKS = (ToSnapshot, ToSearch)
    KEYS: ClassVar[list[Binding]] = [
        Binding("left_square_bracket", "step(-1)", "Back", tooltip="Step to the parent snapshot"),
        Binding("right_square_bracket", "step(1)", "Next", tooltip="Step on along the branch"),
        WHY,
        EDIT_MESSAGE,
        Binding("v", "view", "View", tooltip="Show the diff, the state or the writes"),
        *THREAD_WRITES,
        Binding("t", "jump", "Jump", tooltip="Jump to a turn, a time or a snapshot"),
        Binding("l", "latest", "Latest", show=False, tooltip="Follow the head"),
        Binding("m", "mark", "Mark", tooltip="Mark the snapshot to diff against, or clear the mark"),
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
    ]

    def __init__(self) -> None:
        super().__init__()
        self.history: History | None = None
        self.view = View.DIFF
        self.snapshots = SnapshotTree(classes="pane main")
        self.beliefs = BeliefPane()
        self.entries = EntryList()
        self.box = Input(placeholder="/ search", compact=True, max_length=500)
        self._pane = Vertical(id="snapshot", classes="pane")
        self._views = Choices([view.name.title() for view in View], id="views")
        self._rows: dict[str, int] = {}
        self._link: ToSnapshot | None = None
        self._message: str | None = None
        """The message to put the cursor on, once the snapshot has been read."""
        self._described: object = None
        self._hits: list[Entry] = []
        self._hit = 0
        self._searched = ""
        self._searched_everywhere = False
        self._histories = Loader(self, self.show_error)
        self._details = Loader(self, self.entries.show_error)
        self._searches = Loader(self, self.entries.show_error)
        self._jumps = Loader(self, self._jump_failed)

    def compose(self) -> ComposeResult:
        yield self.beliefs
        yield self.snapshots
        with self._pane:
            with Horizontal(id="snapshot-bar"):
                yield self._views
                yield self.box
            yield self.entries

    def on_mount(self) -> None:
        self._views.activate(self.view)
        if not self.snapshots.notice:
            self.show_notice("Reading…")

    def reset(self) -> None:
        self.history = self._link = self._described = self.snapshots.marked = None
        self.snapshots.border_subtitle = "reading…"
        self.beliefs.reset()
        for loader in (self._histories, self._details, self._jumps):
            loader.cancel()

        if not self._searched_everywhere:
            self._clear_search()

    def follow(self, link: Link) -> None:
        if isinstance(link, ToSnapshot):
            self._link = link
            if link.message:
                self._set_view(View.DIFF)
                self.snapshots.marked = None
        else:
            self.action_search()

    def reload_thread(self, thread: Thread) -> None:
        def read() -> tuple[History, list[Node]]:
            history = self.workspace.threads.timeline(thread)
            return history, lay_out(history)

        self._histories.load((thread.source, thread.id), read, self._show_tree)

    def show_notice(self, text: str, style: str = "") -> None:
        self.history = None
        self.beliefs.reset()
        self.add_class("-empty")
        self.snapshots.border_title, self.snapshots.border_subtitle = self.LABEL, ""
        self.snapshots.show_notice(text, style)

    def snapshot_at_cursor(self) -> str | None:
        return node.snapshot.id if self.history and (node := self.snapshots.current) else None

    def written(self) -> None:
        self._clear_search()
        if self.thread and self.history:
            self._link = ToSnapshot(self.thread.id)
        super().written()

    def back(self) -> None:
        self._clear_search()
        super().back()

    def _clear_search(self) -> None:
        self._searches.cancel()
        self.box.clear()
        self._hits, self._searched = [], ""
        if self.view is View.FOUND:
            self._set_view(View.DIFF)

    def action_step(self, by: int) -> None:
        if node := self.snapshots.current:
            self._go_to(node.below if by > 0 else node.above)

    def action_latest(self) -> None:
        self._go_to(self.snapshots.head)

    def action_jump(self) -> None:
        if self.history:
            hint = 'A turn (3), a time (2026-03-01T14:00Z, 2h, "yesterday 3pm") or a snapshot id'
            self.app.push_screen(Prompt("Jump to", hint), self._jump)

    def action_view(self) -> None:
        self._set_view(View((self.view + 1) % (len(View) if self._hits else View.FOUND)))

    def action_mark(self) -> None:
        if node := self.snapshots.current:
            self.snapshots.marked = None if self.snapshots.marked == node.snapshot.id else node.snapshot.id
            self.snapshots.redraw()
            self._set_view(View.DIFF)

    def action_search(self) -> None:
        if self.thread:
            self.remove_class("-empty")
            self.box.focus()

    def action_hit(self, by: int) -> None:
        if places := sum(hit.target is not None for hit in self._hits):
            self._visit((self._hit + by) % places)

    def action_context(self) -> None:
        if self.thread and (node := self.snapshots.current):
            if node.snapshot.abandoned:
                self.say(
                    "This snapshot is on an abandoned branch. Contexts are those of the turns that stand."
                )
            else:
                self.post_message(ToTurn(self.thread.id, self.thread.source, node.snapshot.turn or 1))

    def action_why(self) -> None:
        if self.history and (node := self.snapshots.current):
            if node.snapshot.abandoned:
                self.say("This snapshot is on an abandoned branch. Ask from the turn that went wrong.")
            else:
                self.ask_why(node.snapshot.turn or 1)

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

    @on(Choices.Picked, "#views")
    def _view_picked(self, event: Choices.Picked) -> None:
        self._set_view(View(event.index))

    @on(RowList.Moved, "SnapshotTree")
    def _snapshot_moved(self) -> None:
        if self.history and (node := self.snapshots.current):
            at_head = node.snapshot.id == self.history.head
            self.snapshots.border_subtitle = (
                line("following", "$success") if at_head else line("stepped back · l follows", "$warning")
            )
            self.beliefs.point_at(node.snapshot)
            self._describe()

    @on(RowList.Moved, "EntryList")
    def _entry_moved(self, event: RowList.Moved) -> None:
        if event.by_user and self.view is View.FOUND:
            self._visit(self.entries.cursor)

    @on(RowList.Chosen, "SnapshotTree")
    def _snapshot_chosen(self) -> None:
        self.entries.focus()

    @on(RowList.Chosen, "EntryList")
    def _entry_chosen(self) -> None:
        if (entry := self.entries.current) is EVERYWHERE:
            self._search(self._searched, None)
        elif entry and entry.target:
            self._visit(self.entries.cursor)
            self._set_view(View.DIFF)
        elif entry:
            self.read_entry(entry)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() and self.thread:
            self._search(event.value.strip(), self.thread)
        else:
            self.back()

    def _search(self, text: str, thread: Thread | None) -> None:
        def read() -> list[Entry]:
            hits = self.workspace.threads.search(
                text, thread=thread, limit=MOST_HITS, progress=self._searches.progress
            )
            entries = details.found(hits, name_threads=thread is None)
            if len(hits) == MOST_HITS:
                entries.append(
                    Entry(margin=" ", label="note", text=f"Only the first {MOST_HITS:,} are listed.")
                )
            if not hits:
                where = "this thread" if thread else "any thread"
                entries.append(Entry(margin=" ", label="none", text=f"No message in {where} ever held that."))
            return [*entries, EVERYWHERE] if thread else entries

        def show(hits: list[Entry]) -> None:
            self._hits, self._hit = hits, 0
            self._set_view(View.FOUND)
            self._visit(0)

        self._hits, self._searched, self._searched_everywhere = [], text, thread is None
        self._set_view(View.FOUND)
        self.entries.show_notice("Searching…")
        self.entries.focus()
        self._searches.load((text, thread), read, show)

    def _visit(self, index: int) -> None:
        if index >= len(self._hits) or (target := self._hits[index].target) is None:
            return
        self._hit, self._message = index, self._hits[index].message
        if self.view is View.FOUND:
            self.entries.move_to(index)
        if self.history and (self.history.thread.id, self.history.thread.source) == (
            target.thread,
            target.source,
        ):
            self._go_to(target.snapshot)
        else:
            self.post_message(replace(target))

    def _jump(self, typed: str | None) -> None:
        if typed and self.history:
            self._jumps.load(
                typed, partial(typed_place, self.history, typed, self.workspace.now()), self._go_to
            )

    def _jump_failed(self, error: TierscopeError) -> None:
        self.say(str(error))

    def _go_to(self, snapshot: str | None) -> None:
        if snapshot in self._rows:
            self.snapshots.move_to(self._rows[snapshot])

    def _set_view(self, view: View) -> None:
        self.view, self._described = view, None
        self._views.activate(view)
        if view is View.FOUND:
            self._details.cancel()
            self.entries.emphasis = self._searched
            self.entries.show(self._hits, self._hit, empty="Press / to search, removed messages too.")
            self._pane.border_title = line(
                f'Where "{self._searched}" came and went' if self._searched else "Found"
            )
            self._pane.border_subtitle = "↵ shows the diff · n N step · esc clears"
        else:
            self._describe()

    def _show_tree(self, loaded: tuple[History, list[Node]]) -> None:
        before, (history, nodes) = self.history, loaded
        held = self.snapshots.current if before else None
        place = held.snapshot.id if held and before and held.snapshot.id != before.head else history.head
        self.history, self.snapshots.head = history, history.head
        self._rows = {node.snapshot.id: index for index, node in enumerate(nodes)}
        if self.snapshots.marked not in history:
            self.snapshots.marked = None
        self.remove_class("-empty")
        self.snapshots.border_title = dotted(
            history.thread.id,
            wording.counted(len(nodes), "snapshot"),
            wording.counted(len(history.turns), "turn"),
        )
        self.snapshots.show(nodes, self._rows.get(place, self._rows.get(history.head, 0)))
        if link := self._link:
            self._link = None
            self._jumps.load(link.thread, partial(_linked_place, history, link), partial(self._arrive, link))

    def _arrive(self, link: ToSnapshot, place: str | None) -> None:
        if place is None and (link.message or link.snapshot):
            self.say(f'Thread {link.thread} no longer holds "{link.message or link.snapshot}".')
        if link.message:
            self._message, self._described = link.message, None
        self._go_to(place or self.snapshots.head)
        self._describe()

    def _describe(self) -> None:
        node, history, view = self.snapshots.current, self.history, self.view
        if node is None or history is None or view is View.FOUND:
            return
        snapshot, thread, threads = node.snapshot, history.thread, self.workspace.threads
        base = self.snapshots.marked if self.snapshots.marked != snapshot.id else None
        key = (thread.source, thread.id, snapshot.id, view, base)

        def read() -> tuple[ThreadState, list[Entry]]:
            state = threads.show(thread, snapshot.id)
            if view is not View.DIFF:
                return state, details.contents(state) if view is View.STATE else details.writes(state)
            try:
                return state, details.changes(state, threads.diff(thread, base, snapshot.id))
            except Unreadable as error:
                return state, details.unreadable(state, str(error))

        def show(loaded: tuple[ThreadState, list[Entry]]) -> None:
            state, entries = loaded
            self.beliefs.notice_state(self.workspace, history, state)
            wanted = (
                at for at, entry in enumerate(entries) if entry.message and entry.message == self._message
            )
            cursor = self.entries.cursor if key == self._described else next(wanted, 0)
            self._described, self.entries.emphasis = key, ""
            against = f"marked {short_snapshot(base)}" if base else "parent"
            self._pane.border_title = dotted(
                line(short_snapshot(snapshot.id), "bold"),
                f"by {', '.join(snapshot.nodes)}" if snapshot.nodes else snapshot.trigger,
                f"against {against}" if view is View.DIFF else None,
            )
            self._pane.border_subtitle = line(details.caption(state))
            self.entries.show(entries, cursor, empty="The state is empty.")

        self._details.load(key, read, show)


def _linked_place(history: History, link: ToSnapshot) -> str | None:
    if link.later and link.snapshot in history:
        return link.snapshot
    came = arrival(history, link.message) if link.message else None
    return came or (link.snapshot if link.snapshot in history else None)
