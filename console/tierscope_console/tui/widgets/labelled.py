"""Lines of a label and a value, where a long value wraps under itself and not under the label."""

from collections.abc import Sequence

from textual.content import Content
from textual.widgets import Static

from tierscope_console.tui.text import stacked

Line = Content | tuple[Content, Content]


class Labelled(Static):
    def __init__(self, lines: Sequence[Line] = ()) -> None:
        super().__init__(joined(lines))
        self._lines = lines
        self._kept: tuple[int, Content] | None = None

    def show(self, lines: Sequence[Line]) -> None:
        self._lines, self._kept = lines, None
        self.update(joined(lines))

    def render(self) -> Content:
        return self._laid_out(self.size.width)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._laid_out(width).get_height({}, max(width, 2))

    def _laid_out(self, width: int) -> Content:
        if self._kept is None or self._kept[0] != width:
            self._kept = width, stacked(*(_hung(line, width) for line in self._lines))
        return self._kept[1]


def joined(lines: Sequence[Line]) -> Content:
    return stacked(*(line if isinstance(line, Content) else line[0] + line[1] for line in lines))


def _hung(line: Line, width: int) -> Content:
    if isinstance(line, Content):
        return line
    label, value = line
    room = width - label.cell_length
    if value.cell_length <= room or room < label.cell_length:
        return label + value
    first, *rest = (each.rstrip() for each in value.wrap(room) or [value])
    return stacked(label + first, *(each.pad_left(label.cell_length) for each in rest))
