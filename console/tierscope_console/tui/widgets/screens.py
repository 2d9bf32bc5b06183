"""What every screen has in common, and the dialogs that lie over the tabs."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import Offset
from textual.screen import ModalScreen, Screen
from textual.widget import Widget
from textual.widgets import Button, Input, Static

from tierscope_console.tui.text import line, set_titles, stacked
from tierscope_console.tui.widgets.fields import FieldList, Line, joined
from tierscope_core.safety.display import inert

T = TypeVar("T")

_WIDTHS = [(0, "-tiny"), (64, "-narrow"), (120, "-wide"), (150, "-vast")]
_HEIGHTS = [(0, "-short"), (34, "-tall")]
READER_LIMIT = 40_000


class SteadyScreen(Screen[T]):
    """Ignores input that arrives for something that has just been closed."""

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        # A double click or a repeated key would also close what lies beneath.
        return super().dismiss(result) if self.is_active else AwaitComplete()

    def get_widget_and_offset_at(self, x: int, y: int) -> tuple[Widget | None, Offset | None]:
        # A toast that has gone is found here until the next layout.
        widget, offset = super().get_widget_and_offset_at(x, y)
        return (widget, offset) if widget is not None and widget.is_attached else (None, None)


class SizedScreen(SteadyScreen[T]):
    """Its classes tell the styles how much room there is."""

    HORIZONTAL_BREAKPOINTS = _WIDTHS
    VERTICAL_BREAKPOINTS = _HEIGHTS

    def __init__(self, name: str | None = None, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(name, id, classes)
        # Set these now. If the first resize set them, every widget would be styled and painted twice.
        for size, breakpoints in zip(self.app.size, (_WIDTHS, _HEIGHTS), strict=True):
            self.add_class(max(each for each in breakpoints if each[0] <= size)[1], update=False)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        # No other screen changes a style, and working them all out again would slow each dialog.
        event.refresh_styles = False


class Dialog(ModalScreen[T], SizedScreen[T]):
    CONFIRMS: ClassVar[bool] = False
    """Whether it must be seen first: keys that were pressed before it opened are dropped."""

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.opened_at = events.Event().time

    def frame(self, title: Content | str, subtitle: str = "", *, final: bool = False) -> Vertical:
        """The box around a dialog's content. `final` gives it the colour of a warning."""
        box = Vertical(classes="dialog -final" if final else "dialog")
        set_titles(box, title, subtitle)
        return box

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        """A button's name is its action. Textual's `action=` would run on whichever screen is on top."""
        await self.run_action(event.button.name or "")


class Palette(CommandPalette, SteadyScreen[None]):
    pass


class ScrollPane(VerticalScroll):
    """A text that scrolls with the keys of the lists."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]


def long_text(text: str, language: str | None, limit: int) -> Content:
    from textual.highlight import highlight

    shown = inert(text, limit=limit)
    content = highlight(shown, language=language) if language else Content(shown)
    if len(text) <= limit:
        return content
    cut = line(f"The first {limit:,} of {len(text):,} characters. y copies all.", "$warning")
    return stacked(cut, content)


class TextDialog(Dialog[bool]):
    """Shows one text. It answers True if the user wants it copied."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter,question_mark", "dismiss(False)", "Close"),
        Binding("y", "dismiss(True)", "Copy"),
    ]

    def __init__(self, title: str, lines: Sequence[Line], *, copies: bool = False) -> None:
        super().__init__()
        self._heading, self._lines, self._copies = title, lines, copies
        self.content = joined(lines)

    def compose(self) -> ComposeResult:
        with ScrollPane(classes="dialog") as page:
            page.border_title = line(self._heading)
            page.border_subtitle = "y copies · " * self._copies + "esc closes"
            yield FieldList(self._lines)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(False)


class PromptDialog(Dialog[str]):
    """Asks for one line. It answers "" if the user backs out."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss('')", "Cancel")]

    def __init__(self, title: str, hint: str, value: str = "") -> None:
        super().__init__()
        self._heading, self._hint, self._value = title, hint, value

    def compose(self) -> ComposeResult:
        with self.frame(line(self._heading)):
            yield Input(self._value, compact=True, max_length=200)
            yield Static(self._hint, classes="hint", markup=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
