"""The Timeline's upper pane: a thread's turns, each folded or open into its snapshots."""

import sys
from collections.abc import Iterator

from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region

from tierscope_console.tui.tabs.timeline import cards
from tierscope_console.tui.tabs.timeline.tree import TreeRow, snapshot_line
from tierscope_console.tui.tabs.timeline.turns import Outline, Row, ThreadMemory, TurnRow
from tierscope_console.tui.text import dotted, following, line, set_titles
from tierscope_console.tui.widgets.rows import PAGE, RowList
from tierscope_console.views.text import QUIET
from tierscope_core.util.plurals import counted

Place = int | str
"""A turn's number, or a snapshot's id."""


class TurnList(RowList[Row]):
    WRAPS = True
    MOST_WRAPPED = sys.maxsize

    def __init__(self, *, classes: str) -> None:
        super().__init__(classes=classes)
        self._hides_idle = True
        self._all_open = False
        self._laid_out: LRUCache[tuple[Place, bool, int], list[Content]] = LRUCache(PAGE)
        """Kept while turns open and fold, which would else draw the whole screen again."""
        self.reset()

    def reset(self) -> None:
        self.outline: Outline | None = None
        self.memory = ThreadMemory()
        self.marked: str | None = None
        self._toggled: set[int] = set()
        """The turns that differ from `_all_open`."""
        self._visited: int | None = None
        """The turn that a step or a jump opened. The next one that leaves it folds it again."""
        self._index: dict[Place, int] = {}

    @property
    def turn(self) -> TurnRow | None:
        """The turn that the cursor is on, or in."""
        if self.outline is None or (row := self.current) is None:
            return None
        if isinstance(row, TurnRow):
            return row
        number = self.outline.turn_of[row.snapshot.id]
        return self.outline.turns[number - 1] if number else None

    @property
    def follows(self) -> bool:
        if not (self.outline and (row := self.current)):
            return True
        is_last = not isinstance(row, TurnRow) or row is self.outline.turns[-1]
        return is_last and row.snapshot.id == self.outline.history.head

    def show_outline(self, outline: Outline) -> None:
        """The cursor keeps its place, or goes on with the head if it was there."""
        follows, held = self.follows, self.current
        self.outline = outline
        self.marked = self.marked if self.marked in outline.rows else None
        self._laid_out.clear()
        place = outline.history.head if follows or held is None else _place(held)
        if follows and isinstance(held, TurnRow) and held.number == len(outline.turns):
            place = held.number
        self._list(place)
        if follows:
            # The last turn may have grown past the foot of the pane.
            self.move_to(self.cursor)

    def show_memory(self, memory: ThreadMemory) -> None:
        self.memory = memory
        self._laid_out.clear()
        if row := self.current:
            self._list(_place(row))
            if self.follows:
                self.move_to(self.cursor)

    def toggle_mark(self) -> None:
        if row := self.current:
            self.marked = None if self.marked == row.snapshot.id else row.snapshot.id
            self.redraw()

    def redraw(self) -> None:
        self._laid_out.clear()
        super().redraw()

    def go_to(self, snapshot: str | None, *, opening: bool = True) -> None:
        """Without `opening`, a folded turn stands for its snapshots."""
        if not (self.outline and snapshot and snapshot in self.outline.rows):
            return
        number, before = self.outline.turn_of[snapshot], (self._visited, self._hides_idle)
        if number != self._visited:
            self._visited = number if opening and number and not self._is_open(number) else None
        self._hides_idle &= not (opening and self._is_hidden(snapshot))
        if (self._visited, self._hides_idle) != before:
            self._list(snapshot)
        self.move_to(self._nearest(snapshot))

    def go_to_head(self) -> None:
        if self.outline:
            self._visited = None
            self._list(self.outline.history.head)
            self.move_to(self.cursor)

    def step(self, by: int) -> None:
        if self.outline and (row := self.current):
            self.go_to(self.outline.beside(row.snapshot.id, by, self._is_hidden))

    def toggle_turn(self) -> None:
        if (turn := self.turn) is None:
            return
        if not turn.rows:
            self.go_to(turn.snapshot.id)
            return
        if turn.number == self._visited:
            self._visited = None
        else:
            self._toggled ^= {turn.number}
        self._list(turn.number)
        last = self._nearest(turn.rows[-1].snapshot.id)
        top = self._top(self.cursor)
        # As much of the turn as fits, with its heading.
        seen = Region(0, top, 1, min(self._top(last + 1) - top, self.size.height - 1))
        self.scroll_to_region(seen, animate=False, force=True, immediate=True, x_axis=False)

    def toggle_turns(self) -> None:
        """Fold them all if any is open."""
        if self.outline and (row := self.current):
            self._all_open = not any(turn.rows and self._is_open(turn.number) for turn in self.outline.turns)
            self._toggled, self._visited = set(), None
            self._list(_place(row))

    def toggle_idle(self) -> None:
        if row := self.current:
            self._hides_idle = not self._hides_idle
            # On a folded turn, nothing would be seen to change.
            if isinstance(row, TurnRow) and row.rows and not self._is_open(row.number):
                self.toggle_turn()
            else:
                self._list(_place(row))

    def draw(self, row: Row, width: int) -> list[Content]:
        key = (_place(row), isinstance(row, TurnRow) and self._is_open(row.number), width)
        if (lines := self._laid_out.get(key)) is None:
            lines = self._laid_out[key] = self._lay_out(row, width, is_open=key[1])
        return lines

    def on_row_list_moved(self) -> None:
        if self.outline and (row := self.current):
            key = "enter" if isinstance(row, TurnRow) else "space"
            turn = self.turn
            hint = f"{key} {'folds' if self._is_open(turn.number) else 'opens'}" if turn else ""
            set_titles(self, subtitle=dotted(line(hint, QUIET), following(self.follows)))

    def _lay_out(self, row: Row, width: int, *, is_open: bool) -> list[Content]:
        if (outline := self.outline) is None:
            # The rows of the thread before stay until this one's are read.
            return [Content()]
        if isinstance(row, TreeRow):
            key, indent = row.snapshot.id, 2 * bool(outline.turn_of[row.snapshot.id])
            is_head, marked = key == outline.history.head, key == self.marked
            drawn = snapshot_line(row, width - indent, self.memory.of(row), is_head=is_head, marked=marked)
            return [drawn.pad_left(indent)]
        digits = len(str(len(outline.turns)))
        marked = outline.turn_of.get(self.marked or "") == row.number
        heading = cards.heading(row, width, digits, is_open=is_open, marked=marked)
        return [heading] if is_open else [heading, *cards.body(row, self.memory, width, digits)]

    def _is_open(self, number: int) -> bool:
        if not (self.outline and self.outline.turns[number - 1].rows):
            return False
        return number == self._visited or self._all_open != (number in self._toggled)

    def _is_hidden(self, snapshot: str) -> bool:
        idle = self.outline is not None and snapshot in self.outline.idle
        return idle and self._hides_idle and snapshot not in self.memory.at

    def _unfolded(self, outline: Outline) -> Iterator[Row]:
        for section in outline.sections:
            yield section
            if isinstance(section, TurnRow) and self._is_open(section.number):
                yield from section.rows

    def _list(self, place: Place) -> None:
        if (outline := self.outline) is None:
            return
        every = [*self._unfolded(outline)]
        rows = [row for row in every if isinstance(row, TurnRow) or not self._is_hidden(row.snapshot.id)]
        self._index = {_place(row): at for at, row in enumerate(rows)}
        idle = len(every) - len(rows)
        title = dotted(
            outline.history.thread.id,
            counted(len(outline.turns), "turn"),
            counted(len(outline.rows), "snapshot"),
            f"{idle:,} folded, a shows all" if idle else None,
        )
        set_titles(self, title)
        self.show(rows, self._nearest(place))

    def _nearest(self, place: Place) -> int:
        """The row of a place, or else of the step before it, or of its turn, or of the head."""
        if place in self._index or (outline := self.outline) is None:
            return self._index.get(place, 0)
        snapshot = place if isinstance(place, str) and place in outline.rows else outline.history.head
        number = outline.turn_of.get(snapshot, 0)
        if snapshot in outline.rows and self._is_hidden(snapshot) and (not number or self._is_open(number)):
            snapshot = outline.beside(snapshot, -1, self._is_hidden) or snapshot
        return self._index.get(snapshot, self._index.get(number, 0))


def _place(row: Row) -> Place:
    return row.number if isinstance(row, TurnRow) else row.snapshot.id
