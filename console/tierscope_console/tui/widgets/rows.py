"""The one list for everything that grows with the store. Only the lines on screen are drawn."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from tierscope import TierscopeError
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import block, cell
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import out_of

T = TypeVar("T")

Fetch = Callable[[int, int], tuple[Sequence[T], int]]
"""From an offset and a limit to those rows, and how many there are in all. It runs in a thread."""

PAGE = 200
PAGES_KEPT = 16
SCROLL_MARGIN = 3
LINES_KEPT = 400


@dataclass
class _RowMessage(Message):
    rows: "RowList[Any]"

    @property
    def control(self) -> "RowList[Any]":
        return self.rows


class RowList(ScrollView, Generic[T], can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "Down", show=False, tooltip="Next row"),
        Binding("k,up", "move(-1)", "Up", show=False, tooltip="Previous row"),
        Binding("pagedown", "page(1)", "Page down", show=False, tooltip="A screen down"),
        Binding("pageup", "page(-1)", "Page up", show=False, tooltip="A screen up"),
        Binding("g,home", "first", "First", show=False, tooltip="First row"),
        Binding("G,end", "last", "Last", show=False, tooltip="Last row"),
        Binding("enter", "choose", "Open", show=False, tooltip="Open the row in full"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row-list--cursor"}
    ALLOW_SELECT = False

    ROW_HEIGHT: ClassVar[int] = 1
    WRAPS: ClassVar[bool] = False
    """Whether rows may take several lines. They are measured as they come near the view."""
    MOST_WRAPPED: ClassVar[int] = PAGE
    """A longer list gives each row one line."""

    @dataclass
    class Moved(_RowMessage):
        """Another row is under the cursor, or the row was read again."""

        by_user: bool

    class Chosen(_RowMessage):
        """The user pressed enter on a row, or clicked it twice."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.cursor = 0
        self.total = 0
        self.notice = Content()
        """Stands in for the rows when there are none."""
        self.problem: str | None = None
        self._rows: Sequence[T] = ()
        self._fetch: Fetch[T] | None = None
        self._query: Hashable = None
        self._pages: LRUCache[int, Sequence[T]] = LRUCache(PAGES_KEPT)
        self._asked: tuple[int, ...] = ()
        self._drawn: LRUCache[int, list[Content]] = LRUCache(2 * PAGE)
        self._painted: LRUCache[Hashable, Strip] = LRUCache(LINES_KEPT)
        self._heights: list[int] = []
        """The heights of wrapping rows. They are measured near the view, and guessed elsewhere."""
        self._starts: list[int] | None = None
        self._fitted_to = Size()
        self._opener = Loader(self, self.show_error)
        self._pager = Loader(self, self.show_error)

    def draw(self, row: T, width: int) -> list[Content]:
        raise NotImplementedError

    def identify(self, row: T) -> Hashable:
        """A key that finds the row again after a paged list is reloaded."""
        raise NotImplementedError

    def fit(self) -> None:
        """Called when the rows' height may have changed, for a list that takes no more room than it needs."""

    @property
    def current(self) -> T | None:
        return self.row(self.cursor)

    @property
    def position(self) -> str:
        return out_of(self.cursor + 1, self.total)

    @property
    def wrapping(self) -> bool:
        return self.WRAPS and self.total <= self.MOST_WRAPPED

    @property
    def row_width(self) -> int:
        # The gutter, the scrollbar and the gap before it take one cell each.
        return max(self.size.width - 3, 1)

    def row(self, index: int) -> T | None:
        """None if there is no such row, or its page has not arrived."""
        rows, at = (
            (self._pages.get(index // PAGE) or (), index % PAGE) if self._fetch else (self._rows, index)
        )
        return rows[at] if 0 <= at < len(rows) else None

    def index_of(self, identity: Hashable) -> int | None:
        """Where a row stands, among the pages at hand."""
        for number in list(self._pages.keys()):
            for at, row in enumerate(self._pages[number]):
                if self.identify(row) == identity:
                    return number * PAGE + at
        return None

    def show(self, rows: Sequence[T], cursor: int = 0, *, empty: str = "") -> None:
        self._opener.cancel()
        self._pager.cancel()
        self._fetch, self._rows, self.notice = None, rows, block(empty, QUIET)
        self._replace(len(rows), cursor)

    def show_notice(self, text: str, style: str = "") -> None:
        self.show(())
        self.notice = block(text, style or QUIET)

    def show_error(self, error: TierscopeError) -> None:
        self.show_notice(str(error), "$error")
        self.problem = str(error)

    def show_first(self, query: Hashable, rows: Sequence[T], fetch: Fetch[T]) -> None:
        """Show the start of what `show_pages` will read for the same `query`."""
        self._fetch, self._query, self._pages[0] = fetch, query, rows
        self._replace(len(rows), 0)

    def show_pages(self, query: Hashable, fetch: Fetch[T], *, empty: str) -> None:
        """Read rows as they come into view. With the same `query` as before, the place is kept."""
        same = self._fetch is not None and query == self._query
        numbers = self._pages_in_view() if same else (0,)
        if not self.total and not same:
            self.notice = block("Reading…", QUIET)
            self.refresh()

        def opened(pages: dict[int, tuple[Sequence[T], int]]) -> None:
            same = self._fetch is not None and query == self._query
            cursor = self.cursor if same else 0
            held = self.current if same else None
            self._pager.cancel()
            self._pages.clear()
            self._fetch, self._query, self._asked, self.notice = fetch, query, (), block(empty, QUIET)
            for number, (rows, _) in pages.items():
                self._pages[number] = rows
            if held is not None and (found := self.index_of(self.identify(held))) is not None:
                cursor = found
            self._replace(max(total for _, total in pages.values()), cursor)

        self._opener.load(query, lambda: _read(fetch, numbers), opened)

    def redraw(self) -> None:
        self._forget_lines()
        self._measure_view()

    def move_to(self, index: int, *, by_user: bool = False) -> None:
        before, self.cursor = self.cursor, max(0, min(index, self.total - 1))
        self._reveal()
        if self.cursor != before:
            for each in (before, self.cursor):
                self.refresh_lines(self._top(each), self._top(each + 1) - self._top(each))
            self.post_message(self.Moved(self, by_user))

    def render_line(self, y: int) -> Strip:
        gutter, style = Content(), self.visual_style
        if not self.total:
            content = self._notice_line(y)
        elif (index := self._index_at(y + self.scroll_offset.y)) >= self.total:
            content = Content()
        else:
            lines, at = self._lines(index), y + self.scroll_offset.y - self._top(index)
            content, gutter = lines[at] if at < len(lines) else Content(), Content(" ")
            if index == self.cursor:
                style = self.get_visual_style("row-list--cursor")
                gutter = Content.styled("▌", "$primary" if self.has_focus else QUIET)
        content, width = gutter + content, self.size.width
        # Scrolling and stepping show mostly the same lines in other places.
        key = (content.plain, *content.spans, style, width, self.app.theme)
        if (strip := self._painted.get(key)) is None:
            strips = Visual.to_strips(self, cell(content, width), width, 1, style, apply_selection=False)
            strip = self._painted[key] = strips[0] if strips else Strip.blank(width, style.rich_style)
        return strip

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual sends no resize event when a scroll and a new layout fall into one frame.
        if self.size != self._fitted_to:
            self.call_later(self.on_resize)
        return super().render_lines(crop)

    def on_resize(self) -> None:
        self._fitted_to = self.size
        self._forget_lines()
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        # The first click may have scrolled another row under the pointer.
        if event.chain == 2:
            self.action_choose()
        elif (index := self._index_at(offset.y + self.scroll_offset.y)) < self.total:
            self.move_to(index, by_user=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._measure_view()
        self._ask_for_pages()

    def watch_show_vertical_scrollbar(self, shown: bool) -> None:
        # Textual moves the thumb only while the bar is shown, and a list may scroll before that.
        if shown:
            self.vertical_scrollbar.position = self.scroll_y

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by, by_user=True)

    def action_page(self, direction: int) -> None:
        target = self._index_at(max(0, self._top(self.cursor) + direction * self.size.height))
        self.move_to(target + direction * (target == self.cursor), by_user=True)

    def action_first(self) -> None:
        self.move_to(0, by_user=True)

    def action_last(self) -> None:
        self.move_to(self.total - 1, by_user=True)

    def action_choose(self) -> None:
        if self.current is not None:
            self.post_message(self.Chosen(self))

    def _replace(self, total: int, cursor: int) -> None:
        before, self.total, self.problem = self.cursor, total, None
        self.cursor = max(0, min(cursor, total - 1))
        self._forget_lines()
        # Someone who scrolled away with the mouse is not pulled back by a reload.
        if self.cursor != before or not self.cursor:
            self._reveal()
            self.call_after_refresh(self._reveal)
        self._measure_view()
        self._ask_for_pages()
        self.post_message(self.Moved(self, False))

    def _reveal(self) -> None:
        if self.total and self.size.height:
            self._measure(self.cursor, above=self.size.height)
            top = self._top(self.cursor)
            # Keep what lies just beyond the cursor in view.
            margin = min(SCROLL_MARGIN, self.size.height // 4)
            region = Region(0, top - margin, 1, self._top(self.cursor + 1) - top + 2 * margin)
            self.scroll_to_region(region, animate=False, force=True, immediate=True, x_axis=False)
            self._ask_for_pages()

    def _forget_lines(self) -> None:
        self._drawn.clear()
        self._heights = (self._heights + [1] * self.total)[: self.total] if self.wrapping else []
        self._stack_rows()

    def _stack_rows(self) -> None:
        self._starts = [0, *accumulate(self._heights)] if self._heights else None
        self.virtual_size = Size(self.row_width, self._top(self.total))
        self.fit()
        self.refresh()

    def _measure_view(self) -> None:
        self._measure(self._index_at(self.scroll_offset.y), above=SCROLL_MARGIN)

    def _measure(self, index: int, *, above: int) -> None:
        """Learn the heights of a screenful of rows from `index` on, and of `above` lines before it."""
        if not (self._heights and self.size.width):
            return
        index, changed = min(index, self.total - 1), False
        below = self.app.size.height + len(self._lines(index))
        for indexes, reach in ((range(index, self.total), below), (range(index - 1, -1, -1), above)):
            for at in indexes:
                height = len(self._lines(at))
                changed |= height != self._heights[at]
                self._heights[at], reach = height, reach - height
                if reach <= 0:
                    break
        if changed:
            first = self._index_at(self.scroll_offset.y)
            hidden = self.scroll_offset.y - self._top(first)
            self._stack_rows()
            self.scroll_to(y=self._top(first) + hidden, animate=False, force=True)

    def _pages_in_view(self) -> tuple[int, ...]:
        top = self.scroll_offset.y
        indexes = (self.cursor, self._index_at(top), self._index_at(top + self.size.height))
        return tuple(sorted({max(0, min(index, self.total - 1)) // PAGE for index in indexes}))

    def _ask_for_pages(self) -> None:
        if (fetch := self._fetch) is None:
            return
        missing = tuple(number for number in self._pages_in_view() if number not in self._pages)
        if missing and missing != self._asked:
            self._asked = missing
            self._pager.load((fetch, missing), lambda: _read(fetch, missing), self._add_pages)

    def _add_pages(self, pages: dict[int, tuple[Sequence[T], int]]) -> None:
        self._asked = ()
        for number, (rows, total) in pages.items():
            self._pages[number] = rows
            self.total = max(self.total, total)
        self.redraw()
        self.post_message(self.Moved(self, self.cursor // PAGE in pages))

    def _lines(self, index: int) -> list[Content]:
        if (lines := self._drawn.get(index)) is None:
            if (row := self.row(index)) is None:
                return [Content.styled("…", QUIET)] * self.ROW_HEIGHT
            lines = self._drawn[index] = self.draw(row, self.row_width)
        return lines

    def _top(self, index: int) -> int:
        return self._starts[min(index, self.total)] if self._starts else index * self.ROW_HEIGHT

    def _index_at(self, y: int) -> int:
        return bisect_right(self._starts, y) - 1 if self._starts else y // self.ROW_HEIGHT

    def _notice_line(self, y: int) -> Content:
        width = max(min(self.size.width - 2, 72), 2)
        lines = [each.rstrip() for each in self.notice.wrap(width)]
        at = y - max(0, (self.size.height - len(lines)) // 3)
        if not 0 <= at < len(lines):
            return Content()
        return lines[at].pad_left(max(0, (self.size.width - lines[at].cell_length) // 2))


def _read(fetch: Fetch[T], numbers: Sequence[int]) -> dict[int, tuple[Sequence[T], int]]:
    return {number: fetch(number * PAGE, PAGE) for number in numbers}
