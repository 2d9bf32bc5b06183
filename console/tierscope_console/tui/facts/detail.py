"""The pane that shows one fact in full, and finds out where it came from."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from tierscope import Fact, TierscopeError, Workspace
from tierscope_console.tui.facts.origins import Trace, trace
from tierscope_console.tui.facts.views import detail, fact_key
from tierscope_console.tui.loading import Loader
from tierscope_console.tui.text import line
from tierscope_console.tui.themes import QUIET, colour
from tierscope_console.tui.widgets.dialogs import Page
from tierscope_console.tui.widgets.labelled import Labelled
from tierscope_console.tui.widgets.pane import entitle


class FactPane(Page):
    workspace: Workspace

    def __init__(self, fate: Callable[[Fact], Content | None]) -> None:
        """`fate` says what the rules will do to a fact."""
        super().__init__(id="fact", classes="pane")
        self.text = Labelled()
        self._fate = fate
        self._fact: Fact | None = None
        self._trace: Trace | None = None
        self._pending: Content | None = None
        self._traces = Loader(self, self._trace_failed)

    def compose(self) -> ComposeResult:
        yield self.text

    def show(self, fact: Fact | None) -> None:
        if fact != self._fact:
            self._fact, self._trace, self._pending = fact, None, line("looking…", QUIET)
            self.retrace()
            # The list's cursor is painted first. A quick trace is in by then, and saves a layout.
            self.call_after_refresh(self._turn_to, fact)

    def redraw(self) -> None:
        if (fact := self._fact) is None:
            self.text.show(())
            return
        entitle(self, line(fact.kind or "fact", f"bold {colour(fact.kind)}"))
        traced = self._trace or Trace(fact, ())
        self.text.show(detail(traced, self.workspace.now(), self._fate(fact), self._pending))

    def with_trace(self, then: Callable[[Trace], None]) -> None:
        if self._trace:
            then(self._trace)
        else:
            self.retrace(then)

    def retrace(self, then: Callable[[Trace], None] | None = None) -> None:
        if (fact := self._fact) is None:
            self._traces.cancel()
            return

        def show(traced: Trace) -> None:
            self._trace, self._pending = traced, None
            self.redraw()
            if then and self.is_on_screen:
                then(traced)

        progress = self._traces.progress if then else self._traces.unhurried
        self._traces.load(fact_key(fact), partial(trace, self.workspace, fact, progress), show)

    def _turn_to(self, fact: Fact | None) -> None:
        if fact is self._fact:
            self.scroll_home(animate=False)
            if self._trace is None:
                self.redraw()

    def _trace_failed(self, error: TierscopeError) -> None:
        self._pending = line(f"unknown: {error}", "$error")
        self.redraw()
