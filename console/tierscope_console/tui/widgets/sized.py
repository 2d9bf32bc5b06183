"""Classes that tell the styles how much room a screen has."""

from typing import TypeVar

from textual import events
from textual.screen import Screen

T = TypeVar("T")

_WIDTHS = [(0, "-tiny"), (64, "-narrow"), (120, "-wide"), (150, "-vast")]
_HEIGHTS = [(0, "-short"), (34, "-tall")]


class SizedScreen(Screen[T]):
    HORIZONTAL_BREAKPOINTS = _WIDTHS
    VERTICAL_BREAKPOINTS = _HEIGHTS

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        # Left to the first resize, these would have every widget styled and painted twice.
        for size, breakpoints in zip(self.app.size, (_WIDTHS, _HEIGHTS), strict=True):
            self.add_class(max(each for each in breakpoints if each[0] <= size)[1], update=False)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        # No other screen changes a style, and working them all out again would slow each dialog.
        event.refresh_styles = False
