"""The chart of what the rules will remove, week by week."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from tierscope_console.tui.text import block, cell, stacked
from tierscope_console.views.context import EIGHTHS
from tierscope_console.views.text import FAINT, QUIET
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import ForecastWeek

WEEKS = 12


class Forecast(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.weeks: Sequence[ForecastWeek] = ()
        self.rule: str | None = None
        """None charts them all."""
        self.colours: Mapping[str, str] = {}
        self.notice = ""
        self.border_title = "Forecast"

    @property
    def counts(self) -> list[Counter[str]]:
        return [
            Counter({rule: count for rule, count in week.by_rule.items() if self.rule in (None, rule)})
            for week in self.weeks
        ]

    def redraw(self) -> None:
        total = sum(week.total() for week in self.counts)
        self.border_subtitle = f"{counted(total, 'fact')} in {WEEKS} weeks" if total else ""
        self.refresh()

    def render(self) -> Content:
        counts = self.counts
        totals = [week.total() for week in counts]
        if not any(totals):
            return block(self.notice or f"Nothing more falls due in the next {WEEKS} weeks.", QUIET)
        width, height = max(self.size.width // WEEKS, 2), max(self.size.height - 2, 1)
        bars = [self._bar(week, max(totals), width, height) for week in counts]
        every = -(-7 // width)
        dates = (f"{week.start.day} {week.start:%b}" for week in self.weeks[::every])
        return stacked(
            *(Content().join(bar[level] for bar in bars) for level in reversed(range(height + 1))),
            Content().join(cell(Content.styled(date, QUIET), width * every) for date in dates),
        )

    def _bar(self, week: Counter[str], most: int, width: int, height: int) -> list[Content]:
        """Its cells from the bottom up, with the count on top."""
        if not (total := week.total()):
            return [Content.styled("▁" * (width - 1) + " ", FAINT), *[Content(" " * width)] * height]
        eighths = max(1, round(total / most * height * 8))
        cells = []
        for floor in range(0, eighths, 8):
            filled = min(eighths - floor, 8)
            rule = _rule_at(week, (floor + filled / 2) / eighths * total)
            cells.append(Content.styled(EIGHTHS[filled] * (width - 1) + " ", self.colours.get(rule, QUIET)))
        count = str(total) if total < 1000 else f"{round(total / 1000)}k"
        cells.append(cell(Content(count.center(width - 1)), width))
        return cells + [Content(" " * width)] * (height + 1 - len(cells))


def _rule_at(week: Counter[str], rank: float) -> str:
    """The rule whose part of a stacked bar is `rank` facts from the bottom."""
    for rule, count in week.items():
        rank -= count
        if rank <= 0:
            return rule
    return ""
