"""`tierscope beliefs`: entropy by turn."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tierscope_console.cli import options
from tierscope_console.cli.common import Call
from tierscope_console.cli.tables import Cell, Column, snapshot_cell, table

if TYPE_CHECKING:
    from tierscope import Belief

_BAR = 12
_NOTABLE_JUMP = 0.5
_GATE_STYLES = {"no-model": "green", "compact": "cyan", "full": "yellow"}
_COLUMNS = (
    Column("turn", number=True),
    Column("snapshot", "dim"),
    Column("bits", number=True),
    Column("entropy"),
    Column("jump", number=True),
    Column("gate"),
    Column("p", number=True),
    Column("top", shrinks=True),
    Column("note"),
)


def show_beliefs(
    call: Call,
    thread: options.ThreadId,
    channel: Annotated[
        str | None,
        typer.Option("--channel", metavar="KEY", help="The state key or dotted path, if several fit."),
    ] = None,
) -> None:
    """Show a probability map's entropy by turn, its gate, and where it is confident but stale."""
    rows = call.workspace.threads.beliefs(thread, channel)
    call.answer(rows, table(_COLUMNS, _cells(rows)))


def _cells(rows: "list[Belief]") -> Iterator[list[Cell]]:
    most = math.log2(max(2, *(len(row.probabilities) for row in rows)))
    for row in rows:
        style = _GATE_STYLES[row.gate]
        yield [
            row.turn,
            snapshot_cell(row.snapshot),
            f"{row.entropy:.2f}",
            ("█" * round(_BAR * row.entropy / most) or "▏", style),
            (f"{row.jump:+.2f}", "bold" if abs(row.jump) >= _NOTABLE_JUMP else "dim") if row.jump else None,
            (row.gate, style),
            f"{row.probability:.2f}",
            row.top,
            (f"stale for {row.turns_since_evidence} turns", "bold red") if row.stale else None,
        ]
