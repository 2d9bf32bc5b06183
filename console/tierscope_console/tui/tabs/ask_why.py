"""The dialog that asks what went wrong in a turn, or for an owner."""

from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static

from tierscope import Thread, TierscopeError, Workspace
from tierscope_console.tui.links import Link, Question
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import block, cell, dotted, line, stacked
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.views.text import QUIET, colour

LABEL_WIDTH = 10
_LONGEST_QUESTION = 2000
_KINDS = ("It should have known…", "It wrongly said…")
_KEYS = "enter asks, even with nothing typed · tab switches · esc cancels"
_FOR_AN_OWNER = "Give the complaint in a word or two. The thread and the turn are found for you."
_HINTS = ("a statement, a topic or a question", "the wrong claim, in a few words")


def labelled(label: str, style: str, text: Content) -> Content:
    return cell(line(label, style), LABEL_WIDTH) + text


def exchange(asked: str | None, reply: str | None) -> list[Content]:
    """What was said in the turn that is asked about."""
    said = (("user", colour("user"), asked), ("agent", colour("assistant"), reply))
    return [labelled(who, style, line(text)) for who, style, text in said if text]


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
        self._exchange = Static(id="exchange") if draft.thread else Static(_FOR_AN_OWNER, id="complaint")

    def compose(self) -> ComposeResult:
        turn = f"turn {self._draft.turn}" if self._draft.turn else "last turn"
        about = (self._draft.thread.id, turn) if self._draft.thread else (self._draft.owner,)
        with self.frame(dotted("What went wrong?", *about)):
            yield self._exchange
            yield self._kinds
            yield self._box
            yield Static(Content.styled(_KEYS, QUIET))

    def on_mount(self) -> None:
        self._choose(wrong=self._draft.wrong)
        if thread := self._draft.thread:
            Loader(self, self._unreadable).load(
                None, lambda: self._read_exchange(thread), self._exchange.update
            )

    def action_switch(self) -> None:
        self._choose(wrong=not self._draft.wrong)

    def on_choices_picked(self, event: Choices.Picked) -> None:
        self._choose(wrong=bool(event.index))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(replace(self._draft, text=event.value.strip()))

    def _choose(self, *, wrong: bool) -> None:
        self._draft = replace(self._draft, wrong=wrong)
        self._kinds.activate(wrong)
        self._box.placeholder = _HINTS[wrong]

    def _read_exchange(self, thread: Thread) -> Content:
        context = self._workspace.threads.context(thread, self._draft.turn)
        asked = next((part.text for part in reversed(context.parts) if part.kind == "user"), None)
        return stacked(*exchange(asked, context.reply))

    def _unreadable(self, error: TierscopeError) -> None:
        self._exchange.update(block(str(error), "$error"))
