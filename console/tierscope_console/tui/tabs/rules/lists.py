"""The lower half of the Rules tab: the matches, the review queue or the archive, and one item in full."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Static

from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.rules.items import EvidenceLink, RuleItem
from tierscope_console.tui.tabs.rules.widgets import ItemDetail, ItemList, outcome_label
from tierscope_console.tui.text import dotted, line, set_titles
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.rows import RowList
from tierscope_core.util.plurals import counted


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
        super().__init__(id="upkeep")
        self.view = RulesView.MATCHES
        self.items, self.detail = ItemList(), ItemDetail(classes="pane")
        self._views = Choices([view.name.title() for view in RulesView], id="upkeep-views")
        self._about = Static(id="upkeep-about")
        self._pane = Vertical(id="upkeep-list", classes="pane")
        self._lists = dict.fromkeys(RulesView, READING)
        self._rule: str | None = None
        self._summary = Content()
        self._listed: object = None
        self._described: RuleItem | None = None

    def compose(self) -> ComposeResult:
        with self._pane:
            yield self._views
            yield self._about
            yield self.items
        yield self.detail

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
