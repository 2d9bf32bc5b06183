"""What memory did, as lines of text: by turn, and for one fact."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from tierscope_console.cli.output.tables import Column, Row, table, time_cell
from tierscope_console.cli.output.terminal import block, dotted, paint, phrase, width, wrapped
from tierscope_console.views.memory import HistoryRow, changed_texts, history_rows, operation_phrases
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import short_id, timestamp
from tierscope_core.safety.display import inert

if TYPE_CHECKING:
    from tierscope import MemoryOperation, TurnMemory

_MARGIN = 10
_LONGEST_QUOTE = 400
_MOST_RESULTS = 10


def turn_lines(turns: Sequence["TurnMemory"]) -> Iterator[str]:
    for at, turn in enumerate(turns):
        if at:
            yield ""
        yield f"{paint(f'turn {turn.turn}', 'bold')}  {paint(timestamp(turn.at), QUIET)}"
        yield from _said("user", colour("user"), turn.user)
        for operation in turn.memory:
            yield from _operation_lines(operation)
        yield from _said("agent", colour("assistant"), turn.reply)


def history_lines(writes: Sequence["MemoryOperation"]) -> Iterator[str]:
    """Each text stands whole under its write, since two versions may differ only at their ends."""
    if writes:
        yield f"{phrase(writes[-1].fact or '', 'bold')}  {phrase(writes[-1].collection or '', QUIET)}"
    rows = history_rows(writes)
    lines = table(map(_history_row, rows))
    yield from islice(lines, 1)
    for row, line in zip(rows, lines, strict=True):
        yield line
        yield from block(row.text.rstrip(), "" if row.version else QUIET, " " * _MARGIN)


def _history_row(row: HistoryRow) -> Row:
    write = row.operation
    return {
        Column("version", "bold", number=True): row.version,
        Column("op"): row.what,
        Column("at", QUIET): time_cell(write.at) if write else None,
        Column("thread", "$primary", shrinks=True): write.thread if write else None,
        Column("turn", number=True): write.turn if write else None,
        Column("origin", QUIET): write.origin if write else None,
        Column("tool"): write.tool if write else None,
    }


def _said(who: str, style: str, text: str | None) -> Iterator[str]:
    for at, line in enumerate(_quoted(text or "")):
        yield line if at else _label(who, style) + line[_MARGIN:]


def _operation_lines(operation: "MemoryOperation") -> Iterator[str]:
    about = dotted(operation_phrases(operation, whole_ids=not width()), QUIET)
    yield _label(operation.op, colour(operation.op)) + about
    for result in operation.results[:_MOST_RESULTS]:
        fact = result.fact and f"[fact {short_id(result.fact) if width() else result.fact}] "
        yield from _quoted(f"{fact or ''}{result.text}")
    if (more := len(operation.results) - _MOST_RESULTS) > 0:
        yield from wrapped(f"and {more:,} more; --json lists all", _MARGIN, QUIET)
    for sign, text in changed_texts(operation):
        yield from _quoted(f"{sign} {text}", "$success" if sign == "+" else "$error")


def _label(word: str, style: str) -> str:
    return paint(f"  {word}".ljust(_MARGIN), f"bold {style}")


def _quoted(text: str, style: str = "") -> list[str]:
    return wrapped(inert(text, one_line=True, limit=_LONGEST_QUOTE), _MARGIN, style)
