"""The dialog that asks for what a write needs."""

import re
from collections.abc import Mapping
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Checkbox, Input, Label, Static, TextArea
from textual.widgets.text_area import Edit, EditResult

from tierscope_console.tui.text import block, line
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.tui.writes.request import Form, FormField
from tierscope_core.safety.display import UNSAFE_BEYOND_ASCII

_CONTROL = re.compile(rf"[\x00-\x08\x0b-\x1f]|{UNSAFE_BEYOND_ASCII.pattern}")
_SPELLED = re.compile(r"<U\+([0-9A-F]{4})>")


class Editor(TextArea):
    def edit(self, edit: Edit) -> EditResult:
        # A paste can bring control characters, and terminals paste line ends as returns.
        edit.text = spell_controls(edit.text.replace("\r\n", "\n").replace("\r", "\n"))
        return super().edit(edit)


class Switch(Checkbox):
    """Unlike a `Checkbox`, it can be read without colour."""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "✓" if self.value else " "


class FormDialog(Dialog[dict[str, str] | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave", "Cancel"),
        Binding("ctrl+s", "submit", "Show the plan"),
    ]
    AUTO_FOCUS = "Editor, Input, Checkbox"

    def __init__(self, form: Form, typed: Mapping[str, str], problem: str) -> None:
        super().__init__(classes="writing")
        self._form, self._problem = form, problem
        self.boxes = {field.name: _box(field, typed[field.name]) for field in form.fields}
        self._keys = Label(classes="keys")
        self._warned_at: dict[str, str] | None = None

    def compose(self) -> ComposeResult:
        with self.frame(line(self._form.title)):
            with VerticalScroll(id="fields", can_focus=False):
                if self._problem:
                    yield Static(block(self._problem, "$error"), classes="lead")
                if self._form.about:
                    yield Static(block(self._form.about), classes="lead hint")
                for field in self._form.fields:
                    with Horizontal(classes="field"):
                        yield Label(line(field.label))
                        yield self.boxes[field.name]
                if any(editable(field.value) != field.value for field in self._form.fields):
                    yield Static("<U+…> stands for one character, and is saved as that.", classes="hint")
            with Horizontal(classes="buttons"):
                yield self._keys
                yield Button("Cancel", compact=True, name="leave")
                yield Button("Show the plan", "primary", compact=True, name="submit")

    def on_mount(self) -> None:
        self._keys.update("ctrl+s plan · tab next · esc cancel")
        if isinstance(editor := next(iter(self.boxes.values())), Editor):
            editor.move_cursor(editor.document.end)

    def action_leave(self) -> None:
        typed = self._typed()
        if typed == self._warned_at or all(typed[field.name] == field.value for field in self._form.fields):
            self.dismiss(None)
        else:
            self._warned_at = typed
            self._keys.update(line("esc again drops what you typed", "$warning"))

    @on(Input.Submitted)
    def action_submit(self) -> None:
        self.dismiss(self._typed())

    def _typed(self) -> dict[str, str]:
        return {name: _value(box) for name, box in self.boxes.items()}


def _box(field: FormField, value: str) -> Editor | Input | Checkbox:
    if field.kind == "switch":
        return Switch(line(field.hint), bool(value), compact=True)
    if field.kind == "text":
        return Editor(
            editable(value), placeholder=line(field.hint), compact=True, highlight_cursor_line=False
        )
    shown = editable(value).replace("\n", "<U+000A>").replace("\t", "<U+0009>")
    return Input(shown, field.hint, restrict=r"[^\x00-\x1f\x7f-\x9f]*", compact=True)


def _value(box: Editor | Input | Checkbox) -> str:
    if isinstance(box, Checkbox):
        return "on" * box.value
    return exact(box.text if isinstance(box, Editor) else box.value)


def spell_controls(text: str) -> str:
    return _CONTROL.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def editable(text: str) -> str:
    # Stored text that already reads like `<U+0041>` is escaped, so that saving does not convert it.
    return spell_controls(_SPELLED.sub(r"<U+003C>U+\1>", text))


def exact(edited: str) -> str:
    return _SPELLED.sub(lambda match: chr(int(match[1], 16)), edited)
