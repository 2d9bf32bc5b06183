"""Entropy by turn, as bars between the gate's thresholds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content

from tierscope.threads.beliefs import Belief
from tierscope_console.tui.text import cell, dotted, line
from tierscope_console.views.context import EIGHTHS
from tierscope_console.views.text import QUIET
from tierscope_console.views.threads import GATE_COLOURS, NOTABLE_JUMP_BITS
from tierscope_core.settings import BeliefSettings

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
