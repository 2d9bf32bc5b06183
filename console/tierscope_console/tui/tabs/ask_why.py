"""The dialog that asks what went wrong in a turn."""

from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static

from tierscope import TierscopeError, Workspace
from tierscope_console.tui.links import Link, Question
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import block, cell, dotted, line, stacked
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.views.text import QUIET, colour

LABEL_WIDTH = 10
_LONGEST_QUESTION = 2000
_KINDS = ("It should have known…", "It wrongly said…")
_HINTS = ("a statement, a topic or a question", "the wrong claim, in a few words")


def exchange(asked: str | None, reply: str | None) -> list[Content]:
    """What was said in the turn that is asked about."""
    said = (("user", colour("user"), asked), ("agent", colour("assistant"), reply))
    return [cell(line(who, style), LABEL_WIDTH) + line(text) for who, style, text in said if text]


class AskDialog(Dialog[Link | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel"),
        Binding("tab,shift+tab,up,down", "switch", "The other question"),
    ]

    def __init__(self, workspace: Workspace, draft: Question) -> None:
        super().__init__()
        self._workspace, self._draft = workspace, draft
        self._kinds = Choices(_KINDS, id="question-kinds")
        self._box = Input(draft.text, compact=True, max_length=_LONGEST_QUESTION)
        self._exchange = Static(id="exchange")

    def compose(self) -> ComposeResult:
        turn = f"turn {self._draft.turn}" if self._draft.turn else "last turn"
        with self.frame(dotted("What went wrong?", self._draft.thread.id, turn)):
            yield self._exchange
            yield self._kinds
            yield self._box
            yield Static(Content.styled("enter asks · tab switches the question · esc cancels", QUIET))

    def on_mount(self) -> None:
        self._choose(wrong=self._draft.wrong)
        Loader(self, self._unreadable).load(None, self._read_exchange, self._exchange.update)

    def action_switch(self) -> None:
        self._choose(wrong=not self._draft.wrong)

    def on_choices_picked(self, event: Choices.Picked) -> None:
        self._choose(wrong=bool(event.index))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss(replace(self._draft, text=event.value.strip()))

    def _choose(self, *, wrong: bool) -> None:
        self._draft = replace(self._draft, wrong=wrong)
        self._kinds.activate(wrong)
        self._box.placeholder = _HINTS[wrong]

    def _read_exchange(self) -> Content:
        context = self._workspace.threads.context(self._draft.thread, self._draft.turn)
        asked = next((part.text for part in reversed(context.parts) if part.kind == "user"), None)
        return stacked(*exchange(asked, context.reply))

    def _unreadable(self, error: TierscopeError) -> None:
        self._exchange.update(block(str(error), "$error"))
