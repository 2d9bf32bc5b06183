"""The main screen. It keeps the tabs, the side list and the stores in step."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from tierscope import NotFound, Thread, TierscopeError, Workspace
from tierscope.sources.status import Pulse
from tierscope_console.tui.footer import Footer
from tierscope_console.tui.header import Header
from tierscope_console.tui.keys import (
    fit_to_footer,
    help_text,
    key_names,
    tab_bindings,
    tab_key,
    with_tooltips,
)
from tierscope_console.tui.links import Link, ThreadLink
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.marks import Marks, Scanned, Scanning
from tierscope_console.tui.startup import FirstRead
from tierscope_console.tui.tabs.base import Tab, ThreadTab
from tierscope_console.tui.tabs.context.tab import ContextTab
from tierscope_console.tui.tabs.doctor.tab import DoctorTab
from tierscope_console.tui.tabs.facts.tab import FactsTab
from tierscope_console.tui.tabs.incidents.tab import IncidentsTab
from tierscope_console.tui.tabs.owners.tab import OwnersTab
from tierscope_console.tui.tabs.rules.tab import RulesTab
from tierscope_console.tui.tabs.timeline.tab import TimelineTab
from tierscope_console.tui.tabs.why.tab import WhyTab
from tierscope_console.tui.text import block
from tierscope_console.tui.thread_list import ThreadPane, thread_key
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import SizedScreen, TextDialog
from tierscope_console.tui.writes.forget import forget
from tierscope_console.tui.writes.request import WriteRequest

TABS: tuple[type[Tab], ...] = (
    ContextTab,
    TimelineTab,
    FactsTab,
    RulesTab,
    DoctorTab,
    OwnersTab,
    IncidentsTab,
    WhyTab,
)
PULSE_SECONDS = 0.25
AGE_SECONDS = 30

RETURNS = [
    Binding("escape", f"return_to({index})", f"Back to {tab.LABEL.lower()}")
    for index, tab in enumerate(TABS)
    if tab.LEADS_BACK
]
GENERAL = [
    Binding("b", "threads", "Threads", tooltip="Go to the list of threads"),
    Binding("O", "owner", "Owner", tooltip="Open the page of the thread's owner"),
    Binding("z", "undo", "Undo", tooltip="Undo the last write"),
    Binding("J", "journal", "Journal", show=False, tooltip="Browse the journal: undo, finish or clear"),
    Binding("F", "forget", "Forget", show=False, tooltip="Forget a text or an owner, everywhere"),
    Binding("escape", "back", "Back", show=False, tooltip="Leave a box, or clear a search"),
    Binding("ctrl+c", "stop", "Stop", show=False, tooltip="Stop the slow reads that the bottom line shows"),
    Binding("ctrl+r", "resume", "Go on", show=False, tooltip="Go on with the reads that were stopped"),
    Binding("tab", "app.focus_next", "Next pane", show=False, tooltip="Go to the next pane"),
    Binding("T", "app.switch_theme", "Theme", show=False, tooltip="Switch between light and dark"),
    Binding("ctrl+p", "app.command_palette", "Palette", show=False, tooltip="Find a command by name"),
    Binding("question_mark", "help", "Help", tooltip="List every key"),
    Binding("q", "app.quit", "Quit", tooltip="Leave tierscope"),
]


class MainScreen(SizedScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*tab_bindings(TABS), *RETURNS, *GENERAL]
    AUTO_FOCUS = ".main"

    def __init__(self) -> None:
        super().__init__()
        self.workspace: Workspace | None = None
        self.tabs = [tab() for tab in TABS]
        self.tab = self.tabs[0]
        for tab in self.tabs[1:]:
            tab.display = False
        self.why = next(tab for tab in self.tabs if isinstance(tab, WhyTab))
        self.owners = next(tab for tab in self.tabs if isinstance(tab, OwnersTab))
        self._origins: list[Tab] = []
        """The tabs that the user came through, and that lead back. Escape returns to the last."""
        self._marks = Marks(self, self._show_marks)
        self._body = Horizontal()
        self.side = ThreadPane()
        self._header = Header([f"{tab_key(tab, at)} {tab.LABEL}" for at, tab in enumerate(TABS)])
        self.footer = Footer()
        self._problems = Static(id="problems")
        self._links = Loader(self)
        self._writers = Loader(self)
        self._thread_check = Loader(self, self._thread_gone)

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._problems
        with self._body:
            yield self.side
            yield self.tab
        yield self.footer

    async def on_mount(self) -> None:
        await self.action_open_tab(0)

    def on_resize(self) -> None:
        self.refresh_bindings()

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        unoffered = [key.key for key in self.tab.KEYS if not (self.workspace and self.tab.offers(key.action))]
        return fit_to_footer(
            super().active_bindings, self.tab, unoffered + ["z"] * self._read_only, self.size.width
        )

    def written(self) -> None:
        """Show the stores as a write from here has left them."""
        self._header.show_written()
        self.side.reload()
        self._marks.scan(self.tab.workspace)
        for tab in self.tabs:
            tab.written()
            if isinstance(tab, ThreadTab) and (thread := tab.thread):
                find = partial(ThreadLink(thread.id, thread.source).find, tab.workspace)
                self._thread_check.load(thread.id, find, lambda _: None)

    async def attach(self, opened: FirstRead) -> None:
        self.workspace = workspace = opened.workspace
        self._header.show_mode(self._read_only)
        self._show_problems(opened.pulse)
        self.side.start_with(workspace, opened.threads)
        for tab in self.tabs:
            tab.workspace = workspace
            tab.invalidate()
        if workspace.facts.attached and not workspace.threads.attached:
            await self.action_open_tab(TABS.index(FactsTab))
        self.refresh_bindings()
        # Any other read would hold up the first rows.
        await self.wait_for_refresh()
        self.side.reload()
        self._learn_writable(workspace)
        self._marks.scan(workspace)
        self.run_worker(self._watch(workspace, opened.pulse), group="pulse")
        self.set_interval(AGE_SECONDS, self._redraw_ages)

    def commands(self) -> Iterator[SystemCommand]:
        for binding in self._offered(with_tooltips(self.BINDINGS)):
            if not binding.action.startswith(("in_tab", "app.command_palette")):
                yield self._command(binding.tooltip, binding, binding.action)
        for index, tab in enumerate(TABS):
            for binding in self._offered(tab.KEYS, self.tabs[index]):
                action = f"open_and_run({index}, {binding.action!r})"
                yield self._command(f"{tab.LABEL}: {binding.tooltip}", binding, action)
        for binding in with_tooltips(ThreadPane.BINDINGS):
            yield self._command(binding.tooltip, binding, f"in_threads({binding.action!r})")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "in_tab":
            return self.workspace is not None and parameters[0] == self.tabs.index(self.tab)
        if action == "return_to":
            busy = isinstance(self.focused, Input) or self.side.has_focus_within or self.tab.waiting
            return not busy and bool(self._origins) and parameters[0] == self.tabs.index(self._origins[-1])
        return action not in ("threads", "owner") or isinstance(self.tab, ThreadTab)

    async def action_open_tab(self, index: int) -> None:
        if self.tabs[index].parent is None:
            # Built when first opened, so that more tabs do not slow the start.
            await self._body.mount(self.tabs[index])
        self.tab, self._origins = self.tabs[index], []
        for tab in self.tabs:
            tab.display = tab is self.tab
        self.side.set_class(not isinstance(self.tab, ThreadTab), "-unused")
        self.side.remove_class("-choosing")
        self._header.activate(index)
        self.tab.focus_content()
        if self.workspace and self.tab.stale:
            self.tab.invalidate()
        self.refresh_bindings()

    async def action_return_to(self, index: int) -> None:
        origins = self._origins[:-1]
        await self.action_open_tab(index)
        self._origins = origins

    async def action_in_tab(self, index: int, action: str) -> None:
        if reason := self.tabs[index].unavailable(action):
            self.tab.say(reason)
        else:
            await self.app.run_action(action, self.tabs[index])

    async def action_open_and_run(self, index: int, action: str) -> None:
        if self.workspace:
            await self.action_open_tab(index)
            await self.action_in_tab(index, action)

    def action_threads(self) -> None:
        if self.side.has_focus_within:
            self._leave_side()
        else:
            self.side.add_class("-choosing")
            self.side.rows.focus()

    async def action_in_threads(self, action: str) -> None:
        if not isinstance(self.tab, ThreadTab):
            await self.action_open_tab(0)
        self.side.add_class("-choosing")
        self.side.rows.focus()
        await self.app.run_action(action, self.side)

    def action_owner(self) -> None:
        if isinstance(self.tab, ThreadTab) and self.tab.thread:
            self.tab.open_owner(self.tab.thread.owner)

    def action_back(self) -> None:
        if self.side.has_focus_within and self.side.box.value:
            self.side.box.clear()
            self.side.rows.focus()
        elif self.side.has_focus_within:
            self._leave_side()
        else:
            self.tab.back()

    def action_stop(self) -> None:
        if not self.footer.stop_reads():
            self.action_copy_text()  # What the key does otherwise.

    def action_resume(self) -> None:
        self.footer.resume_reads()

    def action_undo(self) -> None:
        if workspace := self.workspace:
            self.post_message(WriteRequest(lambda _: workspace.plan.undo()))

    def action_journal(self) -> None:
        from tierscope_console.tui.writes.journal import JournalScreen

        if self.workspace:
            self.app.clear_notifications()
            self.app.push_screen(JournalScreen(self.workspace))

    def action_forget(self) -> None:
        if self.workspace:
            self.post_message(forget(self.workspace))

    def action_help(self) -> None:
        opening = [
            binding for binding in with_tooltips(self.BINDINGS) if binding.action.startswith("open_tab")
        ]
        tabs = sorted(self.tabs, key=lambda tab: tab is not self.tab)
        sections: list[tuple[str, str, Sequence[BindingType]]] = [
            *((tab.LABEL, tab.ABOUT, self._offered(tab.KEYS, tab)) for tab in tabs),
            ("In the list of threads", "", ThreadPane.BINDINGS),
            ("In any list", "", RowList.BINDINGS),
        ]
        sections.insert(1, ("Everywhere", "", [*opening, *self._offered(GENERAL)]))
        self.app.clear_notifications()
        self.app.push_screen(TextDialog("Keys", help_text(sections)))

    @on(Choices.Picked, "#tabs")
    async def _tab_picked(self, event: Choices.Picked) -> None:
        await self.action_open_tab(event.index)

    @on(RowList.Chosen, "ThreadList")
    def _leave_side(self) -> None:
        self.side.remove_class("-choosing")
        self.tab.focus_content()

    def on_thread_pane_selected(self, event: ThreadPane.Selected) -> None:
        self._links.cancel()
        self._select(event.thread)
        if isinstance(self.tab, ThreadTab):
            self.tab.invalidate()

    def on_thread_pane_empty(self, event: ThreadPane.Empty) -> None:
        for tab in self.tabs:
            if isinstance(tab, ThreadTab) and tab.workspace.threads.attached:
                tab.show_no_threads(event.problem)

    @on(Scanning)
    def _leave_the_scan_to_the_tab(self) -> None:
        self._marks.stop()

    def on_scanned(self, event: Scanned) -> None:
        self._marks.take(event.report, event.owner)

    def _show_marks(self) -> None:
        self.side.mark_incidents(self._marks.threads)
        self.owners.mark(self._marks.owners)

    @on(Link)
    async def _follow(self, link: Link) -> None:
        tab = next(tab for tab in self.tabs if isinstance(link, tab.LINKS))

        async def arrive(thread: Thread | None) -> None:
            if thread and thread_key(thread) != self.side.rows.selected:
                self.side.mark(thread)
                self._select(thread)
            tab.stale = False
            origins = [*self._origins, self.tab] if self.tab.LEADS_BACK else self._origins
            await self.action_open_tab(self.tabs.index(tab))
            self._origins = origins[: origins.index(tab)] if tab in origins else origins
            tab.follow(link)
            tab.invalidate()

        if not (isinstance(tab, ThreadTab) and isinstance(link, ThreadLink)):
            await arrive(None)
        elif tab.thread and tab.thread.id == link.thread and link.source in (None, tab.thread.source):
            await arrive(tab.thread)
        else:
            find = partial(link.find, tab.workspace)
            self._links.load(link.thread, find, lambda thread: self.call_next(arrive, thread))

    def _thread_gone(self, error: TierscopeError) -> None:
        if isinstance(error, NotFound):
            self._select(None)
            self.side.rows.selected = None
            self.side.box.clear()
            self.side.reload()

    def _select(self, thread: Thread | None) -> None:
        self.why.selected = thread
        for tab in self.tabs:
            if isinstance(tab, ThreadTab):
                tab.select(thread)
                tab.stale = True
        self.refresh_bindings()

    @property
    def _read_only(self) -> bool:
        return self.workspace is not None and self.workspace.settings.read_only

    def _offered(self, bindings: Iterable[Binding], tab: Tab | None = None) -> list[Binding]:
        """The bindings, without those for writes that cannot work here."""
        if tab is None:
            return [key for key in bindings if not (self._read_only and key.action in ("undo", "forget"))]
        return [key for key in bindings if not (self.workspace and tab.unwritable(key.action))]

    def _learn_writable(self, workspace: Workspace) -> None:
        def learnt(writable: Collection[tuple[str, int]]) -> None:
            for tab in self.tabs:
                tab.writable = writable
            self.refresh_bindings()

        self._writers.load(None, workspace.writable, learnt)

    async def _watch(self, workspace: Workspace, last: Pulse) -> None:
        while True:
            await asyncio.sleep(PULSE_SECONDS)
            pulse = await asyncio.to_thread(workspace.pulse)
            if (pulse.problems, pulse.health) != (last.problems, last.health):
                self._show_problems(pulse)
                self._learn_writable(workspace)
            threads, facts = pulse.threads != last.threads, pulse.facts != last.facts
            if threads:
                self.side.reload()
            if threads or facts:
                for tab in self.tabs:
                    tab.stores_changed(threads=threads, facts=facts)
            last = pulse

    def _show_problems(self, pulse: Pulse) -> None:
        self._header.show_health(dict(pulse.health))
        retrying = ["tierscope keeps trying."] if self.workspace and self.workspace.away else []
        self._problems.update(block(" ".join(["\n".join(pulse.problems), *retrying])))
        self._problems.display = bool(pulse.problems)

    def _redraw_ages(self) -> None:
        for rows in self.query(RowList):
            if not rows.WRAPS:
                rows.redraw()

    def _command(self, title: str, binding: Binding, action: str) -> SystemCommand:
        return SystemCommand(
            f"{title} · {key_names(binding)}", "", partial(self.app.run_action, action, self)
        )
