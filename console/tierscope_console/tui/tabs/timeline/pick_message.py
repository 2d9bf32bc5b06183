"""The dialog that asks which message of a turn a write is meant for."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.screens import Dialog


class MessageDialog(Dialog[Entry | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss(None)", "Cancel")]

    def __init__(self, title: str, messages: Sequence[Entry]) -> None:
        super().__init__()
        self._messages = messages
        self.entries = EntryList(classes="dialog")
        self.entries.border_title = title
        self.entries.border_subtitle = "enter chooses · esc cancels"

    def compose(self) -> ComposeResult:
        yield self.entries

    def on_mount(self) -> None:
        self.entries.show(self._messages, len(self._messages) - 1)

    def on_row_list_chosen(self) -> None:
        self.dismiss(self.entries.current)
