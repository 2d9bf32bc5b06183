"""The pane for a thread whose state holds a belief: entropy by turn, between the gate's thresholds."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from tierscope import Belief, Snapshot, ThreadState, TierscopeError, Workspace
from tierscope.threads.beliefs import belief_channels
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import block, cell, dotted, line, stacked
from tierscope_console.views.context import EIGHTHS
from tierscope_console.views.text import QUIET
from tierscope_console.views.threads import GATE_COLOURS, NOTABLE_JUMP_BITS
from tierscope_core.history import History
from tierscope_core.settings import BeliefSettings

_OPTIONS_WIDTH = 34
_ROOMY_WIDTH = 96
_ROOMY_HEIGHT = 8
AXIS_WIDTH = 5
_WIDEST_BAR = 3
_OPTION_BAR = 10


@dataclass(frozen=True)
class EntropyPlot:
    beliefs: Sequence[Belief]
    settings: BeliefSettings
    width: int
    at: Belief | None
    """The turn under the cursor."""

    @property
    def columns(self) -> list[Sequence[Belief]]:
        """The turns in each column. A narrow plot puts several in one; a wide one repeats a turn."""
        count = len(self.beliefs)
        room = min(max(self.width - AXIS_WIDTH, 1), count * _WIDEST_BAR)
        if room >= count:
            return [[self.beliefs[x * count // room]] for x in range(room)]
        return [self.beliefs[x * count // room : (x + 1) * count // room] for x in range(room)]

    def bars(self, height: int) -> list[Content]:
        limits = (self.settings.no_model_below, self.settings.compact_up_to)
        top = max(*(belief.entropy for belief in self.beliefs), limits[1] * 1.3, 1)
        gates = {min(int(limit / top * height), height - 1): limit for limit in limits}
        peaks = [(max(turns, key=lambda b: b.entropy), self._holds_cursor(turns)) for turns in self.columns]
        lines = []
        for row in reversed(range(height)):
            label = gates.get(row, top if row == height - 1 else 0 if row == 0 else None)
            cells = [("    │" if label is None else f"{label:4.1f}┤", QUIET)]
            for peak, cursor in peaks:
                eighths = min(max(math.ceil(peak.entropy / top * height * 8), 1) - row * 8, 8)
                if eighths > 0:
                    cells.append((EIGHTHS[eighths], "$foreground" if cursor else GATE_COLOURS[peak.gate]))
                else:
                    cells.append(("│" if cursor else "╌" if row in gates else " ", QUIET))
            lines.append(Content.assemble(*cells))
        return lines

    def marks(self) -> Content:
        cells = [(" " * AXIS_WIDTH, "")]
        before = None
        for turns in self.columns:
            jump = max((belief.jump for belief in turns), key=abs) if turns[0] is not before else 0
            if abs(jump) >= NOTABLE_JUMP_BITS:
                mark, style = ("↑", "$error") if jump > 0 else ("↓", "$teal")
            else:
                mark, style = "~" if any(belief.stale for belief in turns) else " ", "$warning"
            cells.append((mark, "reverse $foreground" if self._holds_cursor(turns) else f"bold {style}"))
            before = turns[0]
        return Content.assemble(*cells)

    def turns(self) -> Content:
        columns, text, last = self.columns, "", None
        for x, turns in enumerate(columns):
            turn = turns[0].turn
            if x == 0 or (turn != last and x > len(text) + 3 and (turn % 5 == 0 or len(turns) > 1)):
                text = text.ljust(min(x, self.width - AXIS_WIDTH - len(str(turn)))) + str(turn)
            last = turn
        return Content.styled("turn".ljust(AXIS_WIDTH) + text, QUIET)

    def _holds_cursor(self, turns: Sequence[Belief]) -> bool:
        return self.at is not None and turns[0].turn <= self.at.turn <= turns[-1].turn


def belief_caption(belief: Belief, *, roomy: bool) -> Content:
    return dotted(
        f"turn {belief.turn}",
        line(f"{belief.entropy:.2f} bits", "bold"),
        line(belief.gate.replace("-", " "), GATE_COLOURS[belief.gate]),
        line("stale", "bold $warning") if belief.stale else None,
        f"no evidence for {belief.turns_since_evidence} turns" if belief.stale and roomy else None,
        f"{belief.jump:+.2f}" if abs(belief.jump) >= NOTABLE_JUMP_BITS else None,
    )


def likeliest(belief: Belief, most: int) -> list[tuple[str, float]]:
    return sorted(belief.probabilities.items(), key=lambda option: -option[1])[:most]


def option_bar(name: str, probability: float, width: int) -> Content:
    bar = Content.styled(("━" * round(probability * _OPTION_BAR)).ljust(_OPTION_BAR), "$primary")
    return Content.assemble(cell(line(name), width - _OPTION_BAR - 6), f"{probability:5.0%} ", bar)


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
