"""`tierscope beliefs`: entropy by turn."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import option
from tierscope_console.cli.output.tables import Column, Row, snapshot_cell, table
from tierscope_console.views.text import QUIET
from tierscope_console.views.threads import GATE_COLOURS, NOTABLE_JUMP_BITS

if TYPE_CHECKING:
    from tierscope import Belief

_BAR = 12


def run(
    call: Call,
    thread: options.ThreadId,
    channel: Annotated[
        str | None, option("--channel", "KEY", "The state key or dotted path, if several fit.")
    ] = None,
) -> None:
    """Show a probability map's entropy by turn, its gate, and where it is confident but stale."""
    rows = call.workspace.threads.beliefs(thread, channel)
    call.answer(rows, table(_rows(rows)))


def _rows(rows: "list[Belief]") -> Iterator[Row]:
    most = math.log2(max(2, *(len(row.probabilities) for row in rows)))
    for row in rows:
        style = GATE_COLOURS[row.gate]
        jump = (f"{row.jump:+.2f}", "bold" if abs(row.jump) >= NOTABLE_JUMP_BITS else QUIET)
        stale = f"stale for {row.turns_since_evidence} turns"
        yield {
            Column("turn", number=True): row.turn,
            Column("snapshot", QUIET): snapshot_cell(row.snapshot),
            Column("bits", number=True): f"{row.entropy:.2f}",
            Column("entropy"): ("█" * round(_BAR * row.entropy / most) or "▏", style),
            Column("jump", number=True): jump if row.jump else None,
            Column("gate"): (row.gate, style),
            Column("p", number=True): f"{row.probability:.2f}",
            Column("top", shrinks=True): row.top,
            Column("note", "bold $error"): stale if row.stale else None,
        }
