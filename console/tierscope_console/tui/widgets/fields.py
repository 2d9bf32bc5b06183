"""Lines of a label and a value, where a long value wraps under itself and not under the label."""

from collections.abc import Sequence

from textual.content import Content
from textual.widgets import Static

from tierscope_console.tui.text import hanging, stacked

Line = Content | tuple[Content, Content]


class WidthAware(Static):
    """Content that is laid out for the widget's width, and kept until that changes."""

    _kept: tuple[int, Content] | None = None

    def lay_out(self, width: int) -> Content:
        raise NotImplementedError

    def render(self) -> Content:
        return self._laid_out(self.size.width)

    def _laid_out(self, width: int) -> Content:
        if self._kept is None or self._kept[0] != width:
            self._kept = width, self.lay_out(width)
        return self._kept[1]


class FieldList(WidthAware):
    def __init__(self, lines: Sequence[Line] = ()) -> None:
        super().__init__(joined(lines))
        self._lines = lines

    def show(self, lines: Sequence[Line]) -> None:
        self._lines, self._kept = lines, None
        self.update(joined(lines))

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._laid_out(width).get_height({}, max(width, 2))

    def lay_out(self, width: int) -> Content:
        return stacked(*(_hung(line, width) for line in self._lines))


def joined(lines: Sequence[Line]) -> Content:
    return stacked(*(line if isinstance(line, Content) else line[0] + line[1] for line in lines))


def _hung(line: Line, width: int) -> Content:
    if isinstance(line, Content):
        return line
    label, value = line
    room = width - label.cell_length
    is_wrapped = value.cell_length > room >= label.cell_length
    return stacked(*hanging(label, value, width)) if is_wrapped else label + value
