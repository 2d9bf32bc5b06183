"""The table of facts."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from textual.content import Content
from textual.widgets import Static

from tierscope import Fact, Workspace
from tierscope.facts.vector_search import RankedFact
from tierscope_console.tui.tabs.facts.deleted import DeletedFact
from tierscope_console.tui.text import cell, dotted, line
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.facts import cells, ranking_cells
from tierscope_console.views.text import NO_TEXT, QUIET, UNKNOWN, Span
from tierscope_console.views.units import age

if TYPE_CHECKING:
    from tierscope import Due

# Each column's heading, width, and the least width of the list at which it is shown.
_COLUMNS = (
    ("kind", 10, 68),
    ("owner", 9, 48),
    ("age", 4, 56),
    ("expires", 9, 30),
    ("from", 16, 96),
    ("collection", 12, 130),
)
_COLUMNS_WITH_RULES = (
    *_COLUMNS[:3],
    ("expires", 10, 30),
    ("from", 16, 136),
    ("collection", 12, 160),
    ("goes", 7, 86),
    ("by rule", 17, 112),
)
_COLUMNS_RANKED = (
    ("rank", 4, 30),
    ("similarity", 10, 30),
    ("age weight", 10, 56),
    ("score", 6, 64),
    ("owner", 9, 88),
    ("age", 4, 88),
)
_COLUMNS_DELETED = (("owner", 9, 48), ("deleted", 8, 30), ("by", 14, 68), ("collection", 12, 110))
Columns = Sequence[tuple[str, int, int]]


def fact_key(fact: Fact) -> Hashable:
    return fact.source, fact.collection, fact.id


class ColumnHeadings(Static):
    columns: Columns = _COLUMNS

    def show(self, columns: Columns) -> None:
        if columns != self.columns:
            self.columns = columns
            self.on_resize()

    def on_resize(self) -> None:
        # The list keeps two cells for its scrollbar.
        self.update(_columns(Content("text"), Content, self.columns, self.size.width - 2))


class FactList(RowList[Fact]):
    workspace: Workspace

    def __init__(self, *, classes: str) -> None:
        super().__init__(classes=classes)
        self.selected: dict[Hashable, Fact] = {}
        self.due: Mapping[Any, Due] = {}
        """What the rules will do, by `identify`."""

    def identify(self, row: Fact) -> Hashable:
        return fact_key(row)

    def columns_for(self, fact: Fact | None) -> Columns:
        if isinstance(fact, DeletedFact):
            return _COLUMNS_DELETED
        return (
            _COLUMNS_RANKED if isinstance(fact, RankedFact) else _COLUMNS_WITH_RULES if self.due else _COLUMNS
        )

    def progress(self, what: str, done: int, total: int | None) -> None:
        """Stops a long search once another has been typed."""
        self._opener.progress(what, done, total)

    def draw(self, row: Fact, width: int) -> list[Content]:
        now = self.workspace.now()
        spans = ranking_cells(row, now) if isinstance(row, RankedFact) else cells(row, now)
        if due := self.due.get(self.identify(row)):
            goes = Span("due", "$error") if due.at <= now else Span(age(due.at, now), "$warning")
            spans |= {"goes": goes, "by rule": Span(due.rule, QUIET)}
        if isinstance(row, DeletedFact):
            spans |= {
                "deleted": Span(age(row.deleted_at, now), "$error"),
                "by": Span(row.deleted_by or "", QUIET),
            }
        text = Content.assemble(
            ("✓ " * (self.identify(row) in self.selected), "bold $primary"),
            ("⚑ " * row.pinned, "$accent"),
            line(*spans["text"]) or (NO_TEXT, QUIET),
        )
        columns = self.columns_for(row)
        return [_columns(text, lambda name: dotted(spans.get(name)) or line(UNKNOWN, QUIET), columns, width)]


def _columns(text: Content, content_of: Callable[[str], Content], columns: Columns, width: int) -> Content:
    shown = [cell(content_of(heading), size) for heading, size, least in columns if width >= least]
    room = width - sum(each.cell_length + 1 for each in shown) - 1
    return Content(" ").join([cell(text, room) + " ", *shown])
