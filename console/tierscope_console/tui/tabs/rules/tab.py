"""The Rules tab."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content

from tierscope import NotFound, Plan, TierscopeError
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.rules import items
from tierscope_console.tui.tabs.rules.forecast import WEEKS, Forecast
from tierscope_console.tui.tabs.rules.items import RuleItem
from tierscope_console.tui.tabs.rules.lists import (
    READING,
    RULE_COLOURS,
    ItemsPane,
    ListContent,
    RuleList,
    RuleRow,
    RulesView,
    outcome_label,
)
from tierscope_console.tui.tabs.throttle import Throttle
from tierscope_console.tui.text import dotted, line, stacked
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.writes.request import FormField, Submission, fixed_form
from tierscope_console.views.text import QUIET
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import ForecastWeek, RuleSummary

ByRule = dict[str | None, list[RuleItem]]

_VIEW_OF = {
    "approve": RulesView.REVIEW,
    "edit": RulesView.REVIEW,
    "reject": RulesView.REVIEW,
    "restore": RulesView.ARCHIVE,
}
_NO_FILE = (
    "There is no rules file yet.\nRules expire stale facts, and promote what users keep saying.\n\n"
    "Press I for a starter, fitted to these stores.\nNothing runs until you apply it."
)


class RulesTab(Tab):
    LABEL = "Rules"
    ABOUT = "Upkeep: what the rules would do now and in the coming weeks, the review queue and the archive."
    KEYS = (
        Binding("v", "view", "View", tooltip="Show the matches, the review queue or the archive"),
        Binding("A", "apply", "Apply", tooltip="Apply the rules"),
        Binding("a", "approve", "Approve", tooltip="Approve the candidate"),
        Binding("e", "edit", "Edit", tooltip="Edit the candidate, and approve it"),
        Binding("d", "reject", "Reject", tooltip="Reject the candidate, for good"),
        Binding("r", "restore", "Restore", tooltip="Restore the archived fact"),
        Binding("l", "latest", "Plan again", tooltip="Plan again now"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the row's text"),
        Binding("I", "init", "Starter", tooltip="Write a starter rules file"),
    )
    WRITES = frozenset({"apply", "approve", "edit", "reject", "restore", "init"})

    def __init__(self) -> None:
        super().__init__()
        self.rules = self.main = RuleList()
        self.forecast, self.lists = Forecast(), ItemsPane()
        self.items, self.detail = self.lists.items, self.lists.detail
        self._matches: ByRule = {}
        self._no_matches = READING
        self._warnings: list[Content] = []
        self._throttle = Throttle(self, self._replan)
        self._files = Loader(self, self._file_failed)
        self._plans = Loader(self, self._plan_failed, "Planning the rules")
        self._forecasts = Loader(self, lambda error: self._show_forecast((), str(error)))
        self._states = Loader(self, self._state_failed)
        self._starters = Loader(self)

    def compose(self) -> ComposeResult:
        with Horizontal(id="rules-top"):
            yield self.rules
            yield self.forecast
        yield self.lists

    def on_mount(self) -> None:
        self.rules.border_title = self.LABEL
        self.rules.show_notice("Reading…")

    def offers(self, action: str) -> bool:
        if action in ("init", "apply"):
            fits = self.has_class("-empty") == (action == "init") and not self.rules.problem
        else:
            fits = action not in _VIEW_OF or (self.lists.view == _VIEW_OF[action] and self.items.total > 0)
        return fits and super().offers(action)

    def reload(self) -> None:
        self._throttle.catch_up()

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        self._throttle.behind = True
        self.rules.border_subtitle = "stores changed · l plans now"
        self.invalidate()

    def written(self) -> None:
        self._matches, self._no_matches = {}, READING
        self.lists.fill(dict.fromkeys(RulesView, READING))
        self.action_latest()

    @on(RowList.Moved, "RuleList")
    def _rule_moved(self, event: RowList.Moved) -> None:
        if event.by_user:
            self.lists.view = RulesView.MATCHES
        self.forecast.rule = self._rule
        self.forecast.redraw()
        self._list()

    @on(RowList.Chosen, "RuleList")
    def _rule_chosen(self) -> None:
        self.lists.open(RulesView.MATCHES)

    def back(self) -> None:
        (self.items if self.detail.has_focus else self.rules).focus()

    def action_view(self) -> None:
        self.lists.open(RulesView((self.lists.view + 1) % len(RulesView)))

    def action_latest(self) -> None:
        self._throttle.outdate()
        self.invalidate()

    def action_apply(self) -> None:
        rules = self.workspace.rules
        self.write(lambda asked: rules.plan(progress=asked.progress).prepare(asked.progress).plan)

    def action_approve(self) -> None:
        if item := self._item_in(RulesView.REVIEW):
            self.write(lambda _: self.workspace.plan.review.approve([item.id]))

    def action_edit(self) -> None:
        if (item := self._item_in(RulesView.REVIEW)) is None:
            return

        def plan(asked: Submission) -> Plan:
            text = asked.typed["text"] if asked.changed else None
            return self.workspace.plan.review.approve([item.id], text)

        self.write(plan, fixed_form("Edit and approve", FormField("text", "Text", item.text, kind="text")))

    def action_reject(self) -> None:
        if item := self._item_in(RulesView.REVIEW):
            self.write(lambda _: self.workspace.plan.review.reject([item.id]))

    def action_restore(self) -> None:
        if item := self._item_in(RulesView.ARCHIVE):
            self.write(lambda _: self.workspace.plan.archive.restore([item.archived or item.id]))

    def action_copy(self) -> None:
        self.copy(self.items.current.text if self.items.current else None)

    def action_init(self) -> None:
        def written(file: object) -> None:
            self.say(f"Wrote {file}. Edit it: this tab follows each save.")
            self.action_latest()

        self._starters.load(None, lambda: self.workspace.rules.init(), written)

    @property
    def _rule(self) -> str | None:
        return self.rules.current.name if self.rules.current else None

    def _item_in(self, view: RulesView) -> RuleItem | None:
        """In another view the key only switches to `view`, so that nobody acts on an unseen row."""
        if self.lists.view == view:
            return self.items.current
        self.lists.open(view)
        return None

    def _replan(self) -> None:
        workspace, edition = self.workspace, self._throttle.edition

        def state() -> dict[RulesView, ListContent]:
            return {
                RulesView.REVIEW: ListContent(
                    [items.candidate(item, workspace.now()) for item in workspace.review.list()]
                ),
                RulesView.ARCHIVE: ListContent([items.archived(item) for item in workspace.archive.list()]),
            }

        self._plans.cancel()
        self._forecasts.cancel()
        self.rules.border_subtitle = "planning…"
        read = self._throttle.timed(lambda: (workspace.rules.list(), workspace.rules.file))
        self._files.load(edition, read, lambda found: self._show_rules(*found))
        self._states.load(edition, self._throttle.timed(state), self.lists.fill)

    def _show_rules(self, rules: Sequence["RuleSummary"], file: Path | None) -> None:
        def plan() -> tuple[ByRule, list[Content]]:
            planned = self.workspace.rules.plan(progress=self._plans.progress)
            by_rule: ByRule = defaultdict(list)
            for item in items.matches(planned):
                by_rule[None].append(item)
                by_rule[item.rule].append(item)
            refusal = [line(planned.refused, "bold $error")] if planned.refused else []
            return by_rule, refusal + [line(note, "$warning") for note in planned.notes]

        rows = [RuleRow(None)] + [
            RuleRow(rule.name, rule.action, rule.description, colour, rule.enabled)
            for rule, colour in zip(rules, cycle(RULE_COLOURS))
        ]
        self.remove_class("-empty")
        self.rules.border_title = dotted(counted(len(rules), "rule"), file.name if file else None)
        self.rules.show(rows, next((at for at, row in enumerate(rows) if row.name == self._rule), 0))
        self.forecast.colours = {row.name: row.colour for row in rows if row.name}
        if self.rules.tallies is None:
            self._no_matches = ListContent(notice="Planning…")
            self._show_forecast((), "Planning…")
        self._plans.load(
            self._throttle.edition, self._throttle.timed(plan), lambda found: self._show_plan(*found)
        )

    def _show_plan(self, matches: ByRule, warnings: list[Content]) -> None:
        self._set_matches(matches, warnings, ListContent())
        read = self._throttle.timed(lambda: self.workspace.rules.forecast(WEEKS))
        self._forecasts.load(self._throttle.edition, read, self._show_forecast)

    def _show_forecast(self, weeks: Sequence["ForecastWeek"], notice: str = "") -> None:
        self.forecast.weeks, self.forecast.notice = weeks, notice
        self.forecast.redraw()

    def _file_failed(self, error: TierscopeError) -> None:
        self.add_class("-empty")
        self.rules.border_title = self.LABEL
        if isinstance(error, NotFound):
            self.rules.show_notice(_NO_FILE)
        else:
            self.rules.show_error(error)
        self._set_matches(
            None, [], ListContent(notice="No rule can run. This tab reloads when the file is saved.")
        )

    def _plan_failed(self, error: TierscopeError) -> None:
        self._set_matches(None, [], ListContent((), str(error), "$error"))
        self._show_forecast((), "There is no plan to forecast from.")

    def _state_failed(self, error: TierscopeError) -> None:
        self.lists.fill(
            dict.fromkeys((RulesView.REVIEW, RulesView.ARCHIVE), ListContent((), str(error), "$error"))
        )

    def _set_matches(self, matches: ByRule | None, warnings: list[Content], otherwise: ListContent) -> None:
        self._matches, self._warnings, self._no_matches = matches or {}, warnings, otherwise
        self.rules.tallies = None if matches is None else {rule: _tally(matches[rule]) for rule in matches}
        if not self._throttle.behind:
            self.rules.border_subtitle = ""
        self.rules.redraw()
        self._list()

    def _list(self) -> None:
        matches = self._no_matches._replace(items=self._matches.get(self._rule, []))
        self.lists.show_matches(self._rule, matches, self._summary())

    def _summary(self) -> Content:
        tally = (self.rules.tallies or {}).get(self._rule, Counter())
        rule = self.rules.current
        about = (
            line(rule.sentence, QUIET, limit=1000)
            if rule and rule.name
            else dotted(*(outcome_label(outcome, count) for outcome, count in tally.items()))
        )
        return stacked(*self._warnings, about or None)


def _tally(rows: Sequence[RuleItem]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for row in rows:
        tally[row.outcome] += row.count
    return tally
