"""A thread's snapshots drawn as a tree: the conversation runs down the left, the rest hangs off it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from textual.content import Content

from tierscope import MemoryOperation, Snapshot
from tierscope_console.tui.text import cell, line, spread
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.memory import memory_marks
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.threads import change_counts, idle_steps, node_name, snapshot_marks
from tierscope_core.history import History
from tierscope_core.messages import MessageDiff
from tierscope_core.util.ids import short_snapshot

DEEPEST = 6


@dataclass(frozen=True, slots=True)
class TreeRow:
    snapshot: Snapshot
    change: MessageDiff
    depth: int
    branches_off: bool
    above: str | None
    below: str | None
    """The snapshot that carries its line on."""


def lay_out(history: History) -> list[TreeRow]:
    """Each snapshot is followed by its subgraphs and abandoned branches, then by its own continuation."""
    lineage = set(history.lineage)
    children: defaultdict[str | None, list[Snapshot]] = defaultdict(list)
    for snapshot in history.snapshots:
        children[_above(history, snapshot)].append(snapshot)
    nodes: dict[str, TreeRow] = {}
    # Snapshots whose parents form a cycle hang from no root.
    for root in (*children[None], *history.snapshots):
        stack = [(root, 0, False)]
        while stack:
            snapshot, depth, branches_off = stack.pop()
            if snapshot.id in nodes:
                continue
            own = [child for child in children[snapshot.id] if child.ns == snapshot.ns]
            onward = next((child for child in own if child.id in lineage), own[-1] if own else None)
            nodes[snapshot.id] = TreeRow(
                snapshot,
                history.change(snapshot.id),
                depth,
                branches_off,
                _above(history, snapshot),
                onward.id if onward else None,
            )
            if onward:
                stack.append((onward, depth, False))
            stack += [
                (child, depth + 1, True) for child in reversed(children[snapshot.id]) if child is not onward
            ]
    return list(nodes.values())


def fold(history: History, rows: list[TreeRow], keep: Iterable[str] = ()) -> list[TreeRow]:
    """Leave out the steps that changed nothing, and join the rows on either side of them."""
    idle = idle_steps(history).difference(keep)
    above = {row.snapshot.id: row.above for row in rows if row.snapshot.id in idle}
    below = {row.snapshot.id: row.below for row in rows if row.snapshot.id in idle}
    return [
        replace(row, above=_past(above, row.above), below=_past(below, row.below))
        if row.above in idle or row.below in idle
        else row
        for row in rows
        if row.snapshot.id not in idle
    ]


def _past(folded: dict[str, str | None], snapshot: str | None) -> str | None:
    """Each link is followed once, so that parents which form a cycle end the walk."""
    while snapshot is not None and snapshot in folded:
        snapshot = folded.pop(snapshot)
    return snapshot


def _above(history: History, snapshot: Snapshot) -> str | None:
    return next((each for each in (snapshot.parent, snapshot.called_from) if each in history), None)


class SnapshotTree(RowList[TreeRow]):
    head: str | None = None
    marked: str | None = None
    memory: Mapping[str, Sequence[MemoryOperation]] = {}
    """The reads and writes of long-term memory, by snapshot."""

    def draw(self, row: TreeRow, width: int) -> list[Content]:
        snapshot = row.snapshot
        depth = min(row.depth, DEEPEST)
        lanes = "│ " * (depth - 1) + "├─" if row.branches_off else "│ " * depth
        glyph = ("○", QUIET) if snapshot.abandoned else ("◇", "$teal") if snapshot.ns else ("●", "$primary")
        title = Content.assemble(
            (lanes, QUIET), glyph, (f" {'' if snapshot.step is None else snapshot.step:>2} ", QUIET)
        ) + line(node_name(snapshot), QUIET if snapshot.abandoned else "", limit=40)
        marks = [
            (f"{mark} ", f"bold {colour(mark)}")
            for mark in snapshot_marks(snapshot)
            if mark != "abandoned" or row.branches_off or not row.depth
        ]
        marks += [
            (f"◆ {word} ", f"bold {style}") for word, style in memory_marks(self.memory.get(snapshot.id, ()))
        ]
        if snapshot.id == self.head:
            marks.append(("head ", "bold $success"))
        if snapshot.id == self.marked:
            marks.insert(0, ("⚑ marked ", "bold $accent"))
        left = Content.assemble(
            cell(title, max(title.cell_length, 22 if width >= 100 else 15)), " ", *marks, _gist(row.change)
        )
        right = [f"turn {snapshot.turn}" if snapshot.turn else ""]
        if width >= 80:
            right.append(f"{snapshot.created_at:%b %d %H:%M:%S}" if snapshot.created_at else "")
        if width >= 120:
            right.append(short_snapshot(snapshot.id))
        return [spread(left, line(" · ".join(filter(None, right)) if width >= 45 else "", QUIET), width)]


def _gist(change: MessageDiff) -> Content:
    # The text of a single new message says enough without its count.
    parts = [line(*count) for count in change_counts(change) if count.text != "+1"]
    if change.added:
        message = change.added[-1]
        parts.append(line(message.text or message.full_text, colour(message.role), limit=200))
    return Content(" ").join(parts)
