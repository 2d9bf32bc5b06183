"""Aligned columns, one record a line. A terminal gets what fits; a pipe gets everything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from tierscope_console.cli.output import terminal
from tierscope_console.views.text import QUIET, Field, excerpt
from tierscope_core.safety.display import inert
from tierscope_core.util.ids import short_snapshot
from tierscope_core.util.times import iso_moment

_GAP = "  "
_MOST_PADDING = 60
_NARROWEST = 8
_PROSE_WANTS = 30
_LONGEST_MATCH = 10_000

Cell = str | int | tuple[str, str] | None
"""A value, or a text with its style."""


class Column(NamedTuple):
    title: str
    style: str = ""
    number: bool = False
    shrinks: bool = False
    """May be cut on a narrow terminal. Ids never are; the last column always is."""


Row = Mapping[Column, Cell]


def table(rows: Iterable[Row]) -> Iterator[str]:
    """Every row has the same columns."""
    return GrowingTable().lines(rows)


class GrowingTable:
    """A table that is printed in parts. Its columns widen where a later part needs it, and never narrow."""

    def __init__(self) -> None:
        self._widths: list[int] = []

    def lines(self, rows: Iterable[Row]) -> Iterator[str]:
        room, rest = terminal.width(), iter(rows)
        if (first := next(rest, None)) is None:
            return
        columns = list(first)
        body = [[_cell(row[column], column, room) for column in columns] for row in chain([first], rest)]
        if not self._widths:
            body.insert(0, [(column.title.upper(), "bold") for column in columns])
        needed = [min(_MOST_PADDING, max(_cells(row[at][0]) for row in body)) for at in range(len(columns))]
        self._widths = [*map(max, needed, self._widths or needed)]
        yield from _lines(columns, body, self._widths.copy(), room)


def _lines(
    columns: Sequence[Column], body: Sequence[Sequence[tuple[str, str]]], widths: list[int], room: int | None
) -> Iterator[str]:
    if room:
        _fit(columns, widths, room)
    for row in body:
        texts = []
        for (text, style), column, size in zip(row, columns, widths, strict=True):
            if room and (column.shrinks or column is columns[-1]):
                text = _cut(text, size)
            padding, text = " " * (size - _cells(text)), terminal.paint(text, style)
            texts.append(padding + text if column.number else text + padding)
        yield _GAP.join(texts).rstrip(" ")


def fields(pairs: Iterable[tuple[str, str | None] | Field], indent: str = "") -> Iterator[str]:
    """Labels and their values. Those without a value are left out."""
    painted = [
        (terminal.phrase(label), inert(value) if isinstance(value, str) else terminal.dotted(value))
        for label, value in pairs
        if value
    ]
    return aligned([(label, value) for label, value in painted if value], indent)


def aligned(safe_pairs: Sequence[tuple[str, str]], indent: str = "") -> Iterator[str]:
    """Like `fields`, for labels and values that are inert already."""
    size = min(_MOST_PADDING, max((_cells(label) for label, _ in safe_pairs), default=0))
    for label, value in safe_pairs:
        text = value.replace("\n", "\n" + indent + " " * size + _GAP)
        yield f"{indent}{terminal.paint(label, QUIET)}{' ' * (size - _cells(label))}{_GAP}{text}"


def match_cell(text: str, wanted: str) -> str:
    """A text that a search found. A pipe gets it whole, unless it is huge."""
    if room := terminal.width():
        return excerpt(text, wanted, lead_in=8, limit=room)
    return text if len(text) <= _LONGEST_MATCH else excerpt(text, wanted, lead_in=80, limit=2000)


def time_cell(moment: datetime | None) -> str | None:
    """A time as one word, which `--since` accepts."""
    return iso_moment(moment) if moment else None


def snapshot_cell(snapshot_id: str | None) -> str | None:
    return short_snapshot(snapshot_id) if snapshot_id and terminal.width() else snapshot_id


def _cell(cell: Cell, column: Column, room: int | None) -> tuple[str, str]:
    text, style = cell if isinstance(cell, tuple) else (str(cell), column.style)
    if cell is None or not text:
        return "-", QUIET
    if isinstance(cell, int):
        return text, style
    return inert(text, one_line=True, limit=room and room * 4), style


def _fit(columns: Sequence[Column], widths: list[int], room: int) -> None:
    def left_for_last() -> int:
        return room - sum(widths[:-1]) - len(_GAP) * (len(widths) - 1)

    while left_for_last() < min(widths[-1], _PROSE_WANTS):
        wide = [at for at, column in enumerate(columns[:-1]) if column.shrinks and widths[at] > _NARROWEST]
        if not wide:
            break
        widths[max(wide, key=widths.__getitem__)] -= 1
    if not columns[-1].number:
        # With too little room left, a line that wraps says more than one cut to nothing.
        widths[-1] = max(left_for_last(), min(widths[-1], 2 * _NARROWEST))


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, size: int) -> str:
    if _cells(text) <= size:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, size - 1) + "…"
