"""`tierscope beliefs`: entropy by turn."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import option
from tierscope_console.cli.output.tables import Cell, Column, snapshot_cell, table
from tierscope_console.views.text import QUIET
from tierscope_console.views.threads import GATE_COLOURS, NOTABLE_JUMP_BITS

if TYPE_CHECKING:
    from tierscope import Belief

_BAR = 12
_COLUMNS = (
    Column("turn", number=True),
    Column("snapshot", QUIET),
    Column("bits", number=True),
    Column("entropy"),
    Column("jump", number=True),
    Column("gate"),
    Column("p", number=True),
    Column("top", shrinks=True),
    Column("note"),
)


def run(
    call: Call,
    thread: options.ThreadId,
    channel: Annotated[
        str | None, option("--channel", "KEY", "The state key or dotted path, if several fit.")
    ] = None,
) -> None:
    """Show a probability map's entropy by turn, its gate, and where it is confident but stale."""
    rows = call.workspace.threads.beliefs(thread, channel)
    call.answer(rows, table(_COLUMNS, _cells(rows)))


def _cells(rows: "list[Belief]") -> Iterator[list[Cell]]:
    most = math.log2(max(2, *(len(row.probabilities) for row in rows)))
    for row in rows:
        style = GATE_COLOURS[row.gate]
        yield [
            row.turn,
            snapshot_cell(row.snapshot),
            f"{row.entropy:.2f}",
            ("█" * round(_BAR * row.entropy / most) or "▏", style),
            (f"{row.jump:+.2f}", "bold" if abs(row.jump) >= NOTABLE_JUMP_BITS else QUIET)
            if row.jump
            else None,
            (row.gate, style),
            f"{row.probability:.2f}",
            row.top,
            (f"stale for {row.turns_since_evidence} turns", "bold $error") if row.stale else None,
        ]
