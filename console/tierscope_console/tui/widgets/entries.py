"""A list of labelled texts: a request's parts, a snapshot's content, search results."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import overload

from textual.cache import LRUCache
from textual.content import Content

from tierscope_console.tui.links import ToFact, ToSnapshot
from tierscope_console.tui.text import block, cell, line, wrapped
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import QUIET, colour, excerpt
from tierscope_core.util.plurals import counted

LABEL_WIDTH = 12
SHORT_TEXT = 600
ROOMY_WIDTH = 70
MOST_LINES = 4
MOST_TOOL_LINES = 2
ENTRIES_KEPT = 128
_SIGNS = {"+": "bold $success", "−": "bold $error"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    label: str
    text: str
    style: str = QUIET
    margin: str = ""
    """A few cells before the label, such as the turn, a diff's sign or an alert's `!`."""
    figure: str = ""
    """Stands between the label and the text."""
    lead: str = ""
    """Introduces the text, such as the name of a tool."""
    message: str | None = None
    is_json: bool = False
    target: ToSnapshot | None = field(default=None, hash=False)
    fact: ToFact | None = field(default=None, hash=False)
    """The fact that this line came from."""
    faded: bool = False
    most_lines: int | None = None


class LazyEntries(Sequence[Entry]):
    """Each is made when it is asked for: a long thread has thousands, and a screen shows a dozen."""

    def __init__(self, count: int, make: Callable[[int], Entry]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        at = range(self._count)[index]
        return self._make(at) if isinstance(at, int) else [*map(self._make, at)]


class EntryList(RowList[Entry]):
    WRAPS = True
    MOST_WRAPPED = 20_000

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.facts_made: Counter[str | None] = Counter()
        self.emphasis = ""
        """The text that was searched for. Each row shows the part of its entry that holds it."""
        self._laid_out: LRUCache[Hashable, list[Content]] = LRUCache(ENTRIES_KEPT)

    def mark_facts(self, made: Counter[str | None]) -> None:
        if made != self.facts_made:
            self.facts_made = made
            self.redraw()

    def draw(self, row: Entry, width: int) -> list[Content]:
        # Cached, as the next turn holds nearly the same entries. The key is a hash, to free huge texts.
        key = (hash(row), bool(row.fact), width, self.wrapping, self.emphasis, self.facts_made[row.message])
        if (lines := self._laid_out.get(key)) is None:
            lines = self._laid_out[key] = self._lay_out(row, width)
        return lines

    def _lay_out(self, row: Entry, width: int) -> list[Content]:
        # Where the columns would leave the text too little room, it runs on from the label.
        runs_on = self.wrapping and width < ROOMY_WIDTH
        label, figure = line(row.label, f"bold {row.style}"), row.figure.strip() if runs_on else row.figure
        head = Content.assemble(
            block(row.margin, row.style if row.margin == "!" else _SIGNS.get(row.margin, QUIET)),
            " " * bool(row.margin),
            label + " " if runs_on else cell(label, LABEL_WIDTH),
            (figure + " " * bool(figure), QUIET),
        )
        body = self._body(row)
        if not self.wrapping:
            return [head + body]
        indent = len(row.margin) + 1 if runs_on else head.cell_length
        most = row.most_lines or (MOST_LINES if row.style != colour("tool") else MOST_TOOL_LINES)
        lines = wrapped(head[indent:] + body, max(width - indent, 2), most)
        return [head[:indent] + lines[0], *(each.pad_left(indent) for each in lines[1:])]

    def _body(self, row: Entry) -> Content:
        text = line(row.text, QUIET if row.faded else "", limit=SHORT_TEXT)
        if self.emphasis:
            text = Content(excerpt(row.text, self.emphasis, lead_in=40, limit=SHORT_TEXT))
            if (at := text.plain.lower().find(self.emphasis.lower())) >= 0:
                text = text.stylize("bold underline $accent", at, at + len(self.emphasis))
        made = self.facts_made[row.message] if row.message else 0
        return Content.assemble(
            (f"◆ {counted(made, 'fact')} " if made else "", colour("facts")),
            ("→ " if row.fact else "", colour("facts")),
            line(row.lead, QUIET),
            " " * bool(row.lead),
            text,
        )
