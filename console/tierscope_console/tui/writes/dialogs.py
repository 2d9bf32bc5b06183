"""The steps of a write that the user sees: the wait, the plan, and a refusal."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Input, Label, Static

from tierscope import Incomplete, Plan, Refused, TierscopeError
from tierscope_console.tui.loader import Cancelled
from tierscope_console.tui.text import block, dotted, line, stacked
from tierscope_console.tui.widgets.screens import READER_LIMIT, Dialog, ScrollPane
from tierscope_console.tui.writes.diff import EffectList
from tierscope_console.views.plans import consequences, tally
from tierscope_console.views.units import out_of

CONSENT = "yes"
_VOUCHING = (
    "Where tierscope cannot see whether an agent holds a store, it assumes that one does. "
    "If you know that none does, quit and start tierscope again with --agent-stopped."
)


class ProgressDialog(Dialog[None]):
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
            raise Cancelled
        self._latest = f"{what} {out_of(done, total)}" if done else what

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
        # An undo cannot be undone either, but it needs no warning: the undone command can be run again.
        self._final = plan.undo == "never" and plan.work.kind != "undo"
        self._consent = Input(placeholder=f"type {CONSENT}, then enter", compact=True, id="consent")

    def compose(self) -> ComposeResult:
        with self.frame("Plan", tally(effect.action for effect in self.plan.effects), final=self._final):
            yield Static(block(self.plan.summary, "bold", limit=200), classes="lead")
            yield self.effects
            with ScrollPane(id="consequences"):
                yield Static(self._consequences())
            with Horizontal(classes="field"):
                yield Label("Reason")
                yield self.reason
            if self._final:
                with Horizontal(classes="field"):
                    yield Label(line("For good?", "bold $error"))
                    yield self._consent
            apply = Button("Apply", "error" if self._final else "primary", compact=True, name="apply")
            yield _buttons("y apply · r reason · j k scroll · esc cancel", "Cancel", apply)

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
        *others, undo = (block(*consequence) for consequence in consequences(self.plan))
        warnings = (block(f"! {warning}", "$warning") for warning in (*forced, *self.plan.warnings))
        return stacked(undo, *warnings, *others)


class _FittedEffects(EffectList):
    """Takes the room that the dialog has left, but no more than its rows need."""

    def fit(self) -> None:
        if self.size.height and isinstance(dialog := self.parent, Vertical):
            around = dialog.outer_size.height - self.size.height
            dialog.styles.max_height = around + max(self.virtual_size.height, 3)


class ConfirmDialog(Dialog[bool]):
    """Shows a message and its advice. It answers True if the user takes the `offer`: a key and its label."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,n,q", "dismiss(False)", "Back")]
    AUTO_FOCUS = "#cancel"
    CONFIRMS = True

    def __init__(
        self, title: str, message: str, advice: Sequence[str], offer: tuple[str, str] | None
    ) -> None:
        super().__init__(classes="writing")
        self._heading, self._message, self._advice, self._offer = title, message, advice, offer

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, final=True):
            with ScrollPane(id="message"):
                yield Static(block(self._message, limit=READER_LIMIT))
                for advice in self._advice:
                    yield Static(advice, classes="advice hint", markup=False)
            if self._offer:
                key, label = self._offer
                accept = Button(label, "warning", compact=True, name="dismiss(True)")
                yield _buttons(f"{key} {label.lower()} · esc back", "Back", accept)
            else:
                yield _buttons("esc back", "Back")

    def on_key(self, event: events.Key) -> None:
        if self._offer and event.key == self._offer[0]:
            event.stop()
            self.dismiss(True)


def refusal(error: TierscopeError, *, keeps_typing: bool) -> ConfirmDialog:
    """Shows an error in full. It answers True if the user wants the write forced."""
    # An error names its ways out by their command-line flags.
    forceable, cut_short = (
        isinstance(error, Refused) and "--force" in str(error),
        isinstance(error, Incomplete),
    )
    advice = {
        "Force plans it anyway. You still confirm the plan.": forceable,
        _VOUCHING: "--agent-stopped" in str(error),
        "J opens the journal, to finish or undo what was cut short.": cut_short,
        "What you typed is kept.": keeps_typing,
    }
    title, offer = "Not finished" if cut_short else "Not written", ("f", "Force") if forceable else None
    return ConfirmDialog(title, str(error), [text for text, applies in advice.items() if applies], offer)


def _buttons(keys: str, cancel: str, *others: Button) -> Horizontal:
    way_out = Button(cancel, id="cancel", compact=True, name="dismiss(False)")
    return Horizontal(Label(keys, classes="keys"), way_out, *others, classes="buttons")
