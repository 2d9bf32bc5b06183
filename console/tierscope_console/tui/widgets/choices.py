"""A row of names of which one is active."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.containers import Horizontal
from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.widgets import Label


class Choices(Horizontal):
    @dataclass
    class Picked(Message):
        choices: "Choices"
        index: int

        @property
        def control(self) -> "Choices":
            return self.choices

    def __init__(self, labels: Sequence[str], *, id: str) -> None:
        self._choices = [_Choice(label, markup=False) for label in labels]
        super().__init__(*self._choices, id=id)

    def activate(self, index: int) -> None:
        for at, choice in enumerate(self._choices):
            choice.set_class(at == index, "-active")

    def relabel(self, labels: Sequence[str | Content]) -> None:
        for choice, label in zip(self._choices, labels, strict=True):
            if choice.content != label or type(choice.content) is not type(label):
                choice.update(label)

    def on_click(self, event: Click) -> None:
        if isinstance(event.widget, _Choice):
            self.post_message(self.Picked(self, self._choices.index(event.widget)))


class _Choice(Label):
    ALLOW_SELECT = False
