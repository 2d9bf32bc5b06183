"""The snapshot tree, cut into turns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tierscope import MemoryOperation, Message, Snapshot
from tierscope_console.tui.tabs.timeline.tree import TreeRow, lay_out
from tierscope_console.views.threads import idle_steps
from tierscope_core.history import History, Turn
from tierscope_core.util.groups import grouped


@dataclass(frozen=True, slots=True, eq=False)
class TurnRow:
    turn: Turn
    rows: Sequence[TreeRow]
    """Its snapshots, with the subgraphs and branches that hang off them. Empty if a later turn has them."""
    snapshot: Snapshot
    """The one at which it ends, or else the one that it shares with a later turn."""

    @property
    def number(self) -> int:
        return self.turn.number

    @property
    def reply(self) -> Message | None:
        """The last that has words."""
        return next((reply for _, reply in reversed(self.turn.replies) if reply.text.strip()), None)


Row = TurnRow | TreeRow


class Outline:
    """A thread's turns in order, among the snapshots that belong to none."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.idle = idle_steps(history)
        self.rows = {row.snapshot.id: row for row in lay_out(history)}
        self.turn_of = dict(_turn_numbers(history, self.rows))
        """By snapshot, in the tree's order. 0 stands for no turn."""
        held = grouped(self.rows.values(), lambda row: self.turn_of[row.snapshot.id])
        self.turns = [_turn_row(history, turn, held.get(turn.number, ())) for turn in history.turns]
        self.sections = [*self._sections()]

    def beside(self, snapshot: str, by: int, hidden: Callable[[str], bool]) -> str | None:
        """The nearest snapshot up or down its line that is not hidden."""
        # The count ends the walk where parents form a cycle.
        for _ in self.rows:
            row = self.rows[snapshot]
            if (found := row.below if by > 0 else row.above) is None or not hidden(found):
                return found
            snapshot = found
        return None

    def _sections(self) -> Iterator[Row]:
        done = 0
        for snapshot, number in self.turn_of.items():
            if not number:
                yield self.rows[snapshot]
            elif number > done:
                yield from self.turns[done:number]
                done = number
        yield from self.turns[done:]


class ThreadMemory:
    """What one thread read from and wrote to long-term memory."""

    def __init__(self, history: History | None = None, operations: Sequence[MemoryOperation] = ()) -> None:
        self.at = grouped(operations, lambda each: each.snapshot)
        standing = (
            each
            for each in operations
            if history and each.snapshot in history and not history.snapshot(each.snapshot or "").abandoned
        )
        self.in_turn = grouped(standing, lambda each: each.turn)

    def of(self, row: Row) -> Sequence[MemoryOperation]:
        found = self.in_turn.get(row.number) if isinstance(row, TurnRow) else self.at.get(row.snapshot.id)
        return found or ()


def _turn_numbers(history: History, rows: dict[str, TreeRow]) -> Iterator[tuple[str, int]]:
    trunk = [history.snapshot(key) for key in history.lineage if not rows[key].depth]
    numbers = {snapshot.id: snapshot.turn or 0 for snapshot in trunk}
    for snapshot, following in pairwise(trunk):
        # A run's input is saved just before the user's message, and is no part of the turn before.
        if snapshot.trigger == "input" and not rows[snapshot.id].change.added:
            numbers[snapshot.id] = following.turn or 0
    number = 0
    for key, row in rows.items():
        number = number if row.depth else numbers.get(key, 0)
        yield key, number


def _turn_row(history: History, turn: Turn, rows: Sequence[TreeRow]) -> TurnRow:
    end = next((row.snapshot for row in reversed(rows) if not row.depth), None)
    return TurnRow(turn, rows, end or history.snapshot(turn.first))
