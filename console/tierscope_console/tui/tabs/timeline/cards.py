"""A turn as a few lines: what the user said, what memory read and wrote, and what the agent answered."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from tierscope import MemoryOperation, Message
from tierscope_console.tui.tabs.timeline.turns import ThreadMemory, TurnRow
from tierscope_console.tui.text import cell, dotted, line, spread
from tierscope_console.views.memory import change_in_brief, memory_marks
from tierscope_console.views.text import NO_TEXT, QUIET, colour
from tierscope_console.views.threads import graph_names, snapshot_marks
from tierscope_core.util.plurals import counted

MOST_OPERATIONS = 4
_LABEL_WIDTH = 7
_TIME_FROM_WIDTH = 80

_Line = tuple[Content, Content]
"""A glyph for the margin, and what follows it."""


def heading(row: TurnRow, width: int, digits: int, *, is_open: bool, marked: bool = False) -> Content:
    number = Content.assemble(("▾ " if is_open else "▸ ", QUIET), (f"{row.number:>{digits}} ", "bold"))
    said = Content.styled("⚑ marked " * marked, "bold $accent") + _spoken(row.turn.message, width)
    at = row.rows[0].snapshot.created_at if row.rows else None
    when = line(f"{at:%b %d %H:%M:%S}" if at and width >= _TIME_FROM_WIDTH else "", QUIET)
    return spread(number + _labelled("user", colour("user"), said), when, width)


def body(row: TurnRow, memory: ThreadMemory, width: int, digits: int) -> list[Content]:
    """The lines under the heading of a folded turn."""
    room = width - digits - 3 - _LABEL_WIDTH
    lines = [*_operations(memory.of(row), room), *_events(row), *_answer(row, room), *_branches(row, memory)]
    return [cell(glyph.pad_left(digits + 1) + " " + text, width) for glyph, text in lines]


def _operations(operations: Sequence[MemoryOperation], room: int) -> Iterator[_Line]:
    shown = operations
    if len(operations) > MOST_OPERATIONS:
        shown = sorted(operations, key=lambda each: each.op == "read")[: MOST_OPERATIONS - 1]
    for each in (each for each in operations if each in shown):
        text = _got(each, room) if each.op == "read" else Content.assemble(*change_in_brief(each, room))
        yield line("◆", colour(each.op)), _labelled(each.op, colour(each.op), text)
    if rest := [each for each in operations if each not in shown]:
        yield line("◆", QUIET), dotted(line(f"and {len(rest):,} more", QUIET), *memory_marks(rest))


def _got(read: MemoryOperation, room: int) -> Content:
    facts = [line(each.text, limit=max(room, 2)) for each in read.results[:MOST_OPERATIONS]]
    count = line(f"{counted(len(read.results), 'fact')}:", QUIET) if len(facts) > 1 else None
    got = dotted(*facts) or line("no known fact", "$warning")
    asked = line(f'for "{read.query}"', QUIET) if read.query else None
    return Content(" ").join(filter(None, [count, got, asked]))


def _events(row: TurnRow) -> Iterator[_Line]:
    standing = [each for each in row.rows if not each.snapshot.abandoned]
    if graphs := dict.fromkeys("/".join(graph_names(each.snapshot)) for each in standing if each.depth):
        yield line("◇", "$teal"), Content.styled("subgraph ", "$teal") + line(", ".join(graphs))
    removed = sum(len(each.change.removed) for each in standing)
    marks = dict.fromkeys(mark for each in standing for mark in snapshot_marks(each.snapshot))
    for mark in marks:
        detail = f" removed {counted(removed, 'message')}" if mark == "compaction" else ""
        yield line("!", f"bold {colour(mark)}"), Content.assemble((mark, f"bold {colour(mark)}"), detail)
    if edited := sum(len(each.change.changed) for each in standing):
        yield (
            line("~", "bold $warning"),
            Content.assemble(("edited ", "$warning"), counted(edited, "message")),
        )


def _answer(row: TurnRow, room: int) -> Iterator[_Line]:
    reply = row.reply or (row.turn.replies[-1][1] if row.turn.replies else None)
    said = _spoken(reply, room) if reply else line("no reply", QUIET)
    yield Content(" "), _labelled("agent", colour("assistant"), said)


def _branches(row: TurnRow, memory: ThreadMemory) -> Iterator[_Line]:
    left = [each for each in row.rows if each.snapshot.abandoned]
    if not left:
        return
    count = sum(each.branches_off and not each.snapshot.ns for each in left)
    said = [message for each in left for message in each.change.added if message.text]
    first = min(said, key=lambda message: not message.starts_turn, default=None)
    # A write stays in memory when its branch is left.
    marks = memory_marks([operation for each in left for operation in memory.of(each)])
    yield (
        line("○", QUIET),
        dotted(
            line(f"{count:,} abandoned branches" if count > 1 else "abandoned branch", "$warning"),
            *(line(f"◆ {word}", style) for word, style in marks),
            line(first.text, QUIET) if first else None,
        ),
    )


def _labelled(label: str, style: str, text: Content) -> Content:
    return Content.styled(label.ljust(_LABEL_WIDTH), style) + text


def _spoken(message: Message | None, room: int) -> Content:
    if message and message.text.strip():
        return line(message.text, limit=max(room, 2))
    return line((message and (message.full_text or ", ".join(message.attachments))) or NO_TEXT, QUIET)
