"""Aligned columns, one record a line. A terminal gets what fits; a pipe gets everything."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from tierscope_console.cli import terminal
from tierscope_core.safety.display import inert
from tierscope_core.safety.secrets import mask, mask_values
from tierscope_core.util.ids import short_snapshot
from tierscope_core.util.times import iso_moment

_GAP = "  "
_MOST_PADDING = 60
_NARROWEST = 8
_PROSE_WANTS = 30
_LEAD_IN = 8

Cell = str | int | tuple[str, str] | None
"""A value, or a text with its style."""


class Column(NamedTuple):
    title: str
    style: str = ""
    number: bool = False
    shrinks: bool = False
    """May be cut on a narrow terminal. Ids never are; the last column always is."""


def table(columns: Sequence[Column], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    room = terminal.width()
    body = [[_cell(cell, column, room) for cell, column in zip(row, columns, strict=True)] for row in rows]
    if not body:
        return
    body.insert(0, [(column.title.upper(), "bold") for column in columns])
    widths = [min(_MOST_PADDING, max(_cells(row[at][0]) for row in body)) for at in range(len(columns))]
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


def fields(pairs: Iterable[tuple[str, str | None]], indent: str = "") -> Iterator[str]:
    """Names and their values, uncut. Those without a value are left out."""
    shown = [(inert(name, one_line=True), value) for name, value in pairs if value is not None]
    size = min(_MOST_PADDING, max((_cells(name) for name, _ in shown), default=0))
    for name, value in shown:
        margin = indent + " " * size + _GAP
        text = inert(value).replace("\n", "\n" + margin)
        yield f"{indent}{terminal.paint(name, 'dim')}{' ' * (size - _cells(name))}{_GAP}{text}"


def mapping(title: str, values: dict[str, Any] | None) -> Iterator[str]:
    """A titled section of stored keys and values, with secrets masked."""
    if values:
        yield from ("", terminal.paint(title, "bold"))
        yield from fields(((key, value_text(value)) for key, value in mask_values(values).items()), "  ")


def value_text(value: Any) -> str:
    masked = mask_values(value)
    return (
        masked if masked and isinstance(masked, str) else json.dumps(masked, ensure_ascii=False, default=str)
    )


def excerpt(text: str, wanted: str) -> str:
    """On a terminal, start near the match, so that cutting the line does not hide it."""
    if not terminal.width():
        return text
    # Masked first: a secret that has lost its start is no longer recognised.
    masked = mask(text)
    start = masked.lower().find(wanted.lower()) - _LEAD_IN
    return "…" + masked[start:] if start > _LEAD_IN else masked


def time_cell(moment: datetime | None) -> str | None:
    """One word, which `--since` takes back."""
    return iso_moment(moment) if moment else None


def snapshot_cell(snapshot_id: str | None) -> str | None:
    return short_snapshot(snapshot_id) if snapshot_id and terminal.width() else snapshot_id


def _cell(cell: Cell, column: Column, room: int | None) -> tuple[str, str]:
    if cell is None or cell == "":
        return "-", "dim"
    text, style = cell if isinstance(cell, tuple) else (str(cell), column.style)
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
