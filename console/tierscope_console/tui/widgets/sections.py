"""A list under headings. A long section shows only its start, so that it does not bury the next."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from textual.content import Content

from tierscope_console.tui.text import line, wrapped
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import QUIET

T = TypeVar("T")

FEW = 4
INDENT = 2
_MOST_NOTE_LINES = 4


@dataclass(frozen=True)
class Section(Generic[T]):
    key: Hashable
    heading: Content
    items: Sequence[T]
    note: Content | None = None
    folds: bool = True


@dataclass(frozen=True)
class Row(Generic[T]):
    section: Section[T]
    at: int | Literal["heading", "more"]

    @property
    def item(self) -> T | None:
        return self.section.items[self.at] if isinstance(self.at, int) else None


class SectionList(RowList[Row[T]]):
    """It posts `Chosen` only for items. Enter on any other row folds or unfolds its section."""

    WRAPS = True
    MOST_WRAPPED = 100_000

    def __init__(self, *, classes: str) -> None:
        super().__init__(classes=classes)
        self._sections: Sequence[Section[T]] = ()
        self._unfolded: set[Hashable] = set()
        self._place: Hashable = None
        """Where the user went. It outlasts a section that is being read again."""

    def draw_item(self, item: T, previous: T | None, width: int) -> list[Content]:
        raise NotImplementedError

    @property
    def item(self) -> T | None:
        return self.current.item if self.current else None

    def identify(self, row: Row[T]) -> Hashable:
        return row.section.key, row.at

    def reset(self) -> None:
        self._unfolded, self._place = set(), None

    def show_sections(self, sections: Sequence[Section[T]], *, empty: str = "") -> None:
        self._sections = sections
        rows = [row for section in sections for row in self._rows_of(section)]
        first = next((at for at, row in enumerate(rows) if row.item is not None), 0)
        cursor = next((at for at, row in enumerate(rows) if self.identify(row) == self._place), first)
        self.show(rows, cursor, empty=empty)

    def move_to(self, index: int, *, by_user: bool = False) -> None:
        super().move_to(index, by_user=by_user)
        self._place = self.current and self.identify(self.current)

    def action_choose(self) -> None:
        if (row := self.current) is None:
            return
        self._place = self.identify(row)
        if row.item is not None:
            super().action_choose()
            return
        self._unfolded ^= {row.section.key}
        if row.at == "more":
            self._place = row.section.key, FEW
        self.show_sections(self._sections)

    def draw(self, row: Row[T], width: int) -> list[Content]:
        section, room = row.section, max(width - INDENT, 2)
        if row.at == "heading":
            gap = [Content()] * (section is not self._sections[0])
            note = wrapped(section.note, room, _MOST_NOTE_LINES) if section.note else []
            heading = wrapped(section.heading, max(width, 2), 3)
            return [*gap, *heading, *(each.pad_left(INDENT) for each in note)]
        if row.at == "more":
            lines = [line(f"… {len(section.items) - FEW:,} more · enter shows them", QUIET)]
        else:
            lines = self.draw_item(section.items[row.at], section.items[row.at - 1] if row.at else None, room)
        return [each.pad_left(INDENT) for each in lines]

    def _rows_of(self, section: Section[T]) -> Iterator[Row[T]]:
        folded = section.folds and section.key not in self._unfolded and len(section.items) > FEW + 1
        yield Row(section, "heading")
        yield from (Row(section, at) for at in range(FEW if folded else len(section.items)))
        if folded:
            yield Row(section, "more")
