"""The pane for a thread whose state holds a belief."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from tierscope import ThreadState, TierscopeError, Workspace
from tierscope.threads.beliefs import Belief, belief_channels
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.timeline.plot import (
    AXIS_WIDTH,
    EntropyPlot,
    belief_caption,
    likeliest,
    option_bar,
)
from tierscope_console.tui.text import block, cell, dotted, line, stacked
from tierscope_console.views.text import QUIET
from tierscope_core.history import History
from tierscope_core.threads import Snapshot

_OPTIONS_WIDTH = 34
_ROOMY_WIDTH = 96
_ROOMY_HEIGHT = 8


class BeliefPane(Widget):
    """It finds beliefs in the states that the tab reads anyway, so a thread without one costs no read."""

    ALLOW_SELECT = False

    @dataclass
    class Picked(Message):
        snapshot: str

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self._loader = Loader(self, self._failed)
        self.reset()

    def reset(self) -> None:
        self._loader.cancel()
        self.display = False
        self.channels: list[str] = []
        self.beliefs: list[Belief] = []
        self.at: Belief | None = None
        self._chosen = 0
        """Past the last of `channels`, the pane is hidden."""
        self._history: History | None = None
        self._snapshot: Snapshot | None = None
        self._positions: dict[str, int] = {}
        self._notice = Content()

    def notice_state(self, workspace: Workspace, history: History, state: ThreadState) -> None:
        self._workspace = workspace
        if not self.channels:
            self.channels = belief_channels(state.state)
            named = workspace.settings.beliefs.channel
            if named and (named in state.state or named in self.channels):
                self.channels = list(dict.fromkeys([named, *self.channels]))
        if self.channels and history is not self._history:
            self._history = history
            self._positions = {snapshot: at for at, snapshot in enumerate(history.lineage)}
            self._read()

    def cycle(self) -> None:
        self._loader.cancel()
        self._chosen, self.beliefs = (self._chosen + 1) % (len(self.channels) + 1), []
        self._read()

    def point_at(self, snapshot: Snapshot | None) -> None:
        self._snapshot, self.at = snapshot, None
        position = self._positions.get(snapshot.called_from or snapshot.id) if snapshot else None
        if position is not None and snapshot and snapshot.turn:
            self.at = next((belief for belief in self.beliefs if belief.turn == snapshot.turn), None)
        elif position is not None:
            index = bisect_left(self.beliefs, position, key=lambda b: self._positions.get(b.snapshot, -1))
            self.at = self.beliefs[index] if index < len(self.beliefs) else None
        if self.display:
            channel = line(self.channels[self._chosen], "bold")
            roomy = self.size.width >= _ROOMY_WIDTH
            self.border_title = dotted(
                channel, belief_caption(self.at, roomy=roomy) if self.at else "entropy in bits"
            )
            self.refresh()

    def render(self) -> Content:
        if not self.beliefs:
            return self._notice
        plot, height = self._plot(), self.size.height
        below = [plot.marks(), *([plot.turns()] if height >= _ROOMY_HEIGHT else [])]
        options = likeliest(self.at, height) if self.at else []
        if plot.width == self.size.width:
            below.append(
                dotted(*(line(name) + Content.styled(f" {p:.0%}", QUIET) for name, p in options[:5]))
            )
            return stacked(*plot.bars(max(height - len(below), 1)), *below)
        lines = [*plot.bars(max(height - len(below), 1)), *below]
        beside = [option_bar(name, p, _OPTIONS_WIDTH - 2) for name, p in options]
        rows = zip_longest(lines, beside, fillvalue=Content())
        return stacked(*(cell(left, plot.width + 2) + right for left, right in rows))

    def on_resize(self) -> None:
        self.point_at(self._snapshot)

    def on_click(self, event: events.Click) -> None:
        if self.beliefs and (offset := event.get_content_offset(self)):
            columns = self._plot().columns
            if 0 <= (x := offset.x - AXIS_WIDTH) < len(columns):
                self.post_message(self.Picked(columns[x][-1].snapshot))

    def _plot(self) -> EntropyPlot:
        width = self.size.width - (_OPTIONS_WIDTH if self.size.width >= _ROOMY_WIDTH else 0)
        return EntropyPlot(self.beliefs, self._workspace.settings.beliefs, width, self.at)

    def _read(self) -> None:
        self.display = self._chosen < len(self.channels)
        if self.display and self._history:
            thread, channel = self._history.thread, self.channels[self._chosen]
            self._notice = line("Reading…", QUIET)
            self.border_subtitle = "╌ gates · ↑↓ jump · ~ stale · p hides"
            self.point_at(self._snapshot)
            read = partial(self._workspace.threads.beliefs, thread, channel)
            self._loader.load((thread.source, thread.id, channel), read, self._show)

    def _show(self, beliefs: list[Belief]) -> None:
        self.beliefs = beliefs
        self.point_at(self._snapshot)

    def _failed(self, error: TierscopeError) -> None:
        self._notice = block(str(error), "$error")
        self._show([])
