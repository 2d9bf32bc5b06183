"""The lists of the Rules tab: the rules, their matches, the review queue, the archive, and one item."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from textual import on
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Static

from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.rules.items import EvidenceLink, RuleItem
from tierscope_console.tui.text import block, cell, dotted, hanging, line, set_titles, spread
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import QUIET, UNKNOWN, colour
from tierscope_core.util.plurals import counted

RULE_COLOURS = ("$primary", "$orange", "$teal", "$pink", "$success", "$secondary", "$warning")


@dataclass(frozen=True)
class RuleRow:
    name: str | None
    """None stands for all the rules."""
    action: str = ""
    sentence: str = ""
    colour: str = QUIET
    enabled: bool = True


def outcome_label(outcome: str, count: int | None = None) -> Content:
    text = outcome if count is None else f"{count:,} {outcome}"
    return line(text, colour(outcome))


class RuleList(RowList[RuleRow]):
    def __init__(self) -> None:
        super().__init__(classes="pane main")
        self.tallies: dict[str | None, Counter[str]] | None = None
        """The outcomes of each rule, once they are known."""

    def draw(self, row: RuleRow, width: int) -> list[Content]:
        tally = (self.tallies or {}).get(row.name, Counter())
        if not row.enabled or self.tallies is None:
            count = line("…" if row.enabled else "off", QUIET)
        else:
            matched = tally.total() - tally["skipped"]
            count = line(f"{matched:,}", "bold") if matched else line(UNKNOWN, QUIET)
        name = line(row.name, "" if row.enabled else QUIET) if row.name else line("All rules", "bold")
        left = cell(Content.styled("■ " if row.name else "  ", row.colour) + name, min(26, width - 7))
        if width >= 42:
            left += " " + cell(line(row.action, QUIET), 12)
        if width >= 66:
            left += line(row.sentence, QUIET)
        return [spread(left.rstrip(), count.pad_left(1), width)]


class ItemList(RowList[RuleItem]):
    def draw(self, row: RuleItem, width: int) -> list[Content]:
        aside = [cell(line(row.owner or "", QUIET), 9)] * (width >= 60)
        aside += [cell(line(row.rule, QUIET), 21 if width >= 90 else 14)] * (width >= 60)
        text = line(row.text)
        if row.outcome in ("skipped", "deferred"):
            text = dotted(text, line(row.reason, QUIET))
        return [
            spread(cell(outcome_label(row.outcome), 9) + text, Content(" ").join(aside).pad_left(1), width)
        ]


class ItemDetail(RowList[tuple[str, Content] | EvidenceLink]):
    """One item in full. The cursor is for choosing a piece of evidence."""

    WRAPS = True

    def describe(self, item: RuleItem) -> None:
        fields = {
            "": block(item.text, "bold"),
            **{name: block(value) for name, value in {"why": item.reason, **item.more}.items()},
            "rule": dotted(item.rule, item.owner, item.collection),
        }
        self.show([*fields.items(), *item.leads])

    def draw(self, row: tuple[str, Content] | EvidenceLink, width: int) -> list[Content]:
        if isinstance(row, EvidenceLink):
            label = Content.styled("↳ ", "$accent")
            content = Content("  ").join([line(row.text, limit=1000), line(row.where, QUIET)])
        else:
            label, content = cell(line(row[0], QUIET), 7 if row[0] else 0), row[1]
        lines = hanging(label, content, width)
        return lines if self.wrapping else lines[:1]


class RulesView(IntEnum):
    MATCHES = 0
    REVIEW = 1
    ARCHIVE = 2


class ListContent(NamedTuple):
    items: Sequence[RuleItem] = ()
    notice: str | None = None
    """Shown in place of the usual words for an empty list, such as an error."""
    style: str = ""


READING = ListContent(notice="Reading…")
_EMPTY = {
    RulesView.MATCHES: "Nothing matches now.",
    RulesView.REVIEW: "Nothing waits for review.\nCandidates join the queue when the rules are applied.",
    RulesView.ARCHIVE: "The archive is empty.\nFacts that a rule archives can be restored from here.",
}
_HINTS = {
    RulesView.MATCHES: "A applies all rules",
    RulesView.REVIEW: "a approves · e edits first · d rejects",
    RulesView.ARCHIVE: "r restores",
}


class ItemsPane(Container):
    def __init__(self) -> None:
        self.view = RulesView.MATCHES
        self.items, self.detail = ItemList(), ItemDetail(classes="pane")
        self._views = Choices([view.name.title() for view in RulesView], id="upkeep-views")
        self._about = Static(id="upkeep-about")
        self._pane = Vertical(self._views, self._about, self.items, id="upkeep-list", classes="pane")
        super().__init__(self._pane, self.detail, id="upkeep")
        self._lists = dict.fromkeys(RulesView, READING)
        self._rule: str | None = None
        self._summary = Content()
        self._listed: object = None
        self._described: RuleItem | None = None

    def fill(self, lists: Mapping[RulesView, ListContent]) -> None:
        self._lists |= lists
        self._list()

    def show_matches(self, rule: str | None, matches: ListContent, summary: Content) -> None:
        self._rule, self._summary = rule, summary
        self.fill({RulesView.MATCHES: matches})

    def open(self, view: RulesView) -> None:
        self.view = view
        self._list()
        self.items.focus()

    def on_choices_picked(self, event: Choices.Picked) -> None:
        self.open(RulesView(event.index))

    @on(RowList.Moved, "ItemList")
    def _item_moved(self) -> None:
        item = self.items.current
        self.set_class(item is None, "-no-item")
        set_titles(
            self._pane,
            subtitle=dotted(line(_HINTS[self.view], "$accent"), self.items.position) if item else "",
        )
        if item and item != self._described:
            self.detail.describe(item)
            leads = counted(len(item.leads), "source") if item.leads else None
            way = dotted(leads, "enter goes there" if item.leads or item.link else None)
            set_titles(self.detail, outcome_label(item.outcome), way)
        self._described = item
        self.refresh_bindings()

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        if (item := self.items.current) is None:
            return
        row = event.rows.current
        if link := row.link if isinstance(row, EvidenceLink) else item.link:
            # A message can be posted only once.
            self.post_message(replace(link))
        elif item.leads and event.rows is self.items:
            self.detail.focus()
            self.detail.move_to(self.detail.total - len(item.leads))
        else:
            self.query_ancestor(Tab).read(item.id, row.text if isinstance(row, EvidenceLink) else item.text)

    def _list(self) -> None:
        listed = (self.view, self._rule if self.view == RulesView.MATCHES else None)
        (rows, notice, style), held, cursor = self._lists[self.view], self.items.current, 0
        if listed == self._listed:
            places = (at for at, row in enumerate(rows) if held and row.id == held.id)
            cursor = next(places, self.items.cursor)
        self._listed = listed
        if rows:
            self.items.show(rows, cursor)
        else:
            self.items.show_notice(notice or _EMPTY[self.view], style)
        self._views.activate(self.view)
        self._views.relabel(
            [f"{view.name.title()} {len(self._lists[view].items) or ''}".strip() for view in RulesView]
        )
        self._about.update(self._summary)
        self._about.display = self.view == RulesView.MATCHES and bool(self._summary)
