"""What every screen has in common."""

from typing import TypeVar

from textual import events
from textual.await_complete import AwaitComplete
from textual.geometry import Offset
from textual.screen import Screen
from textual.widget import Widget

T = TypeVar("T")

_WIDTHS = [(0, "-tiny"), (64, "-narrow"), (120, "-wide"), (150, "-vast")]
_HEIGHTS = [(0, "-short"), (34, "-tall")]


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
