"""A thread's snapshots drawn as a tree: the conversation runs down the left, the rest hangs off it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content

from tierscope import MemoryOperation, Snapshot
from tierscope_console.tui.text import cell, line, spread
from tierscope_console.views.memory import memory_marks
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.threads import change_counts, node_name, snapshot_marks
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
        children[_hangs_from(history, snapshot)].append(snapshot)
    resumed = {snapshot.parent: snapshot.id for snapshot in history.snapshots if snapshot.ns}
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
                onward.id if onward else resumed.get(snapshot.id),
            )
            if onward:
                stack.append((onward, depth, False))
            stack += [
                (child, depth + 1, True) for child in reversed(children[snapshot.id]) if child is not onward
            ]
    return list(nodes.values())


def _hangs_from(history: History, snapshot: Snapshot) -> str | None:
    """A subgraph that keeps its history goes on from its last call, but each call is drawn where it ran."""
    above, caller = _above(history, snapshot), snapshot.called_from
    return caller if above and caller in history and history.snapshot(above).called_from != caller else above


def _above(history: History, snapshot: Snapshot) -> str | None:
    return next((each for each in (snapshot.parent, snapshot.called_from) if each in history), None)


def snapshot_line(
    row: TreeRow, width: int, operations: Sequence[MemoryOperation], *, is_head: bool, marked: bool
) -> Content:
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
    marks += [(f"◆ {word} ", f"bold {style}") for word, style in memory_marks(operations)]
    if is_head:
        marks.append(("head ", "bold $success"))
    if marked:
        marks.insert(0, ("⚑ marked ", "bold $accent"))
    left = Content.assemble(
        cell(title, max(title.cell_length, 22 if width >= 100 else 15)), " ", *marks, _gist(row.change)
    )
    right = [
        short_snapshot(snapshot.id) if width >= 120 else "",
        f"{snapshot.created_at:%b %d %H:%M:%S}" if snapshot.created_at and width >= 78 else "",
    ]
    return spread(left, line(" · ".join(filter(None, right)), QUIET), width)


def _gist(change: MessageDiff) -> Content:
    # The text of a single new message says enough without its count.
    parts = [line(*count) for count in change_counts(change) if count.text != "+1"]
    if change.added:
        message = change.added[-1]
        parts.append(line(message.text or message.full_text, colour(message.role), limit=200))
    return Content(" ").join(parts)
