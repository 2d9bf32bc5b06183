"""The steps of a write that the user sees: the wait, the plan, and a refusal."""

import asyncio
from collections import Counter
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Input, Label, Static

from tierscope import TierscopeError
from tierscope_console import wording
from tierscope_console.tui.loading import Stopped
from tierscope_console.tui.text import block, dotted, line, stacked
from tierscope_console.tui.widgets.dialogs import READER_LIMIT, Dialog, Page
from tierscope_console.tui.writing.diff import EffectList
from tierscope_core.errors import Incomplete, Refused
from tierscope_core.plans import Plan

CONSENT = "yes"
_VOUCHING = (
    "Where tierscope cannot see whether an agent holds a store, it assumes that one does. "
    "If you know that none does, quit and start tierscope again with --agent-stopped."
)


class Waiting(Dialog[None]):
    """Takes the keys while a thread works, and shows how far it is."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "stop", "Stop")]

    def __init__(self, what: str, *, stoppable: bool) -> None:
        super().__init__()
        self.stopped = asyncio.Event()
        self._stoppable, self._latest = stoppable, what
        self._label = Label()

    def compose(self) -> ComposeResult:
        yield self._label

    def on_mount(self) -> None:
        self._show()
        self.set_interval(0.1, self._show)

    def progress(self, what: str, done: int, total: int | None) -> None:
        if self.stopped.is_set():
            raise Stopped
        self._latest = f"{what} {done:,}{f' of {total:,}' if total else ''}" if done else what

    def action_stop(self) -> None:
        if self._stoppable:
            self.stopped.set()

    def _show(self) -> None:
        self._label.update(dotted(f"{self._latest}…", "esc stops" if self._stoppable else None))


class PlanDialog(Dialog[bool]):
    """Answers True once the plan is confirmed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,n,q", "dismiss(False)", "Cancel"),
        Binding("y", "apply", "Apply"),
        Binding("r", "reason", "Reason"),
        Binding("j,down", "browse(1)", show=False),
        Binding("k,up", "browse(-1)", show=False),
    ]
    AUTO_FOCUS = "#cancel"
    CONFIRMS = True

    def __init__(self, plan: Plan, reason: str, *, forced: bool) -> None:
        super().__init__(classes="writing")
        self.plan, self._forced = plan, forced
        self.effects = _FittedEffects()
        self.reason = Input(reason, "optional, kept in the journal", compact=True, max_length=1000)
        # An undo cannot be undone either, but loses nothing: its command can be run again.
        self._final = plan.undo == "never" and plan.work.kind != "undo"
        self._consent = Input(placeholder=f"type {CONSENT}, then enter", compact=True, id="consent")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog -final" if self._final else "dialog") as dialog:
            dialog.border_title = "Plan"
            counts = Counter(effect.action for effect in self.plan.effects)
            dialog.border_subtitle = dotted(*(f"{count:,} to {action}" for action, count in counts.items()))
            yield Static(block(self.plan.summary, "bold", limit=200), classes="lead")
            yield self.effects
            with Page(id="consequences"):
                yield Static(self._consequences())
            with Horizontal(classes="field"):
                yield Label("Reason")
                yield self.reason
            if self._final:
                with Horizontal(classes="field"):
                    yield Label(line("For good?", "bold $error"))
                    yield self._consent
            with Horizontal(classes="buttons"):
                yield Label("y apply · r reason · j k scroll · esc cancel", classes="keys")
                yield Button("Cancel", id="cancel", compact=True, name="dismiss(False)")
                yield Button("Apply", "error" if self._final else "primary", compact=True, name="apply")

    def on_mount(self) -> None:
        self.effects.show(self.plan.effects, empty="No message or fact changes.")

    @on(Input.Submitted, "#consent")
    def action_apply(self) -> None:
        if self._final and self._consent.value.strip().lower() != CONSENT:
            self._consent.focus()
        else:
            self.dismiss(True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self.reason:
            self.query_one("#cancel").focus()

    def action_reason(self) -> None:
        self.reason.focus()

    def action_browse(self, by: int) -> None:
        self.effects.focus()
        self.effects.action_move(by)

    def _consequences(self) -> Content:
        forced = ["Forced: a run in progress may bury this change."] * self._forced
        *when, undo = wording.plan_consequences(self.plan)
        sure = self.plan.undo == "at-once" or self.plan.work.kind == "undo"
        return stacked(
            block(undo, "bold $error" if self._final else "" if sure else "$warning"),
            *(block(f"! {warning}", "$warning") for warning in (*forced, *self.plan.warnings)),
            *map(block, when),
        )


class _FittedEffects(EffectList):
    """Takes the room that the dialog has left, but no more than its rows need."""

    def fit(self) -> None:
        if self.size.height and isinstance(dialog := self.parent, Vertical):
            around = dialog.outer_size.height - self.size.height
            dialog.styles.max_height = around + max(self.virtual_size.height, 3)


class Refusal(Dialog[bool]):
    """Shows an error in full. It answers True if the user wants the write forced."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss(False)", "Back"),
        Binding("f", "force", "Force"),
    ]
    AUTO_FOCUS = "#back"
    CONFIRMS = True

    def __init__(self, error: TierscopeError, *, keeps_typing: bool) -> None:
        super().__init__(classes="writing")
        self.error, self._keeps_typing = error, keeps_typing
        # A refusal names its ways out by their flags.
        self._forceable = isinstance(error, Refused) and "--force" in str(error)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog -final") as dialog:
            dialog.border_title = "Not finished" if isinstance(self.error, Incomplete) else "Not written"
            with Page(id="refusal"):
                yield Static(block(str(self.error), limit=READER_LIMIT))
                for advice in self._advice():
                    yield Static(advice, classes="advice hint", markup=False)
            with Horizontal(classes="buttons"):
                yield Label("f force · " * self._forceable + "esc back", classes="keys")
                yield Button("Back", id="back", compact=True, name="dismiss(False)")
                if self._forceable:
                    yield Button("Force", "warning", compact=True, name="force")

    def action_force(self) -> None:
        if self._forceable:
            self.dismiss(True)

    def _advice(self) -> list[str]:
        advice = {
            "Force plans it anyway. You still confirm the plan.": self._forceable,
            _VOUCHING: "--agent-stopped" in str(self.error),
            "J opens the journal, to finish or undo what was cut short.": isinstance(self.error, Incomplete),
            "What you typed is kept.": self._keeps_typing,
        }
        return [text for text, applies in advice.items() if applies]
