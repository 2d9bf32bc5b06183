"""The journal browser."""

from functools import partial
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from tierscope import Operation, Workspace
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import cell, dotted, line, spread, stacked
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.tui.writes.diff import EffectList
from tierscope_console.tui.writes.request import WriteRequest
from tierscope_console.views.plans import operation_status
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import timestamp


class OperationList(RowList[Operation]):
    def fit(self) -> None:
        self.styles.max_height = self.total or None

    def draw(self, row: Operation, width: int) -> list[Content]:
        when = cell(line(timestamp(row.at), QUIET), 24 if width >= 60 else 0)
        summary = line(row.summary, f"strike {QUIET}" if row.undone else "")
        return [spread(when + summary, line(*operation_status(row)), width)]


class JournalScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,J", "dismiss", "Close"),
        Binding("z", "undo", "Undo"),
        Binding("f", "finish", "Finish"),
        Binding("C", "clear", "Clear"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(classes="writing")
        self._workspace = workspace
        self.operations = OperationList()
        self.effects = EffectList()
        self._about = Static(id="operation")
        self._lists = Loader(self, self.operations.show_error)
        self._diffs = Loader(self, self.effects.show_error)

    def compose(self) -> ComposeResult:
        with self.frame("Journal", "z undo this · f finish · C clear all · tab diff · esc close"):
            yield self.operations
            yield self._about
            yield self.effects

    @on(events.ScreenResume)
    def _reload(self) -> None:
        empty = "Nothing has been written to these stores."
        self._lists.load(
            None,
            self._workspace.journal.list,
            lambda found: self.operations.show(found, self.operations.cursor, empty=empty),
        )

    @on(RowList.Moved, "OperationList")
    def _describe(self) -> None:
        operation = self.operations.current
        self._about.display = self.effects.display = operation is not None
        if operation:
            self._about.update(_about(operation))
            self._diffs.load(
                operation.id,
                partial(self._workspace.journal.effects, operation.id),
                partial(self.effects.show, empty="No diff is kept."),
            )

    @on(RowList.Chosen, "OperationList")
    def _chosen(self) -> None:
        self.effects.focus()

    def action_undo(self) -> None:
        if operation := self.operations.current:
            self.post_message(WriteRequest(lambda _: self._workspace.plan.undo(operation.id)))

    def action_finish(self) -> None:
        if operation := self.operations.current:
            self.post_message(WriteRequest(lambda _: self._workspace.plan.finish(operation.id)))

    def action_clear(self) -> None:
        self.post_message(WriteRequest(lambda _: self._workspace.plan.clear_journal()))


def _about(operation: Operation) -> Content:
    reason = line(operation.reason) if operation.reason else line("no reason given", QUIET)
    undone = (timestamp(operation.undone_at), operation.undone_by, operation.undo_reason)
    return stacked(
        dotted(line(operation.id, "bold"), operation.who, reason),
        dotted(line("undone", "bold"), *undone) if operation.undone_at else None,
        line(f"No undo: {operation.no_undo}.", "$warning") if operation.no_undo else None,
    )
