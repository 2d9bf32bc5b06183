"""A row of names of which one is active."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Horizontal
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
        super().__init__(id=id)
        self._choices = [_Choice(label, markup=False) for label in labels]

    def compose(self) -> ComposeResult:
        yield from self._choices

    def activate(self, index: int) -> None:
        for at, choice in enumerate(self._choices):
            choice.set_class(at == index, "-active")

    def relabel(self, labels: Sequence[str]) -> None:
        for choice, label in zip(self._choices, labels, strict=True):
            if choice.content != label:
                choice.update(label)

    def pick(self, choice: "_Choice") -> None:
        self.post_message(self.Picked(self, self._choices.index(choice)))


class _Choice(Label):
    ALLOW_SELECT = False

    def on_click(self) -> None:
        self.query_ancestor(Choices).pick(self)
