"""What happened to a fact: its writes as diffs, and the turns that read it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textual.content import Content

from tierscope import Effect, Fact, MemoryOperation, Workspace
from tierscope_console.tui.links import ToSnapshot
from tierscope_console.tui.tabs.facts.deleted import DeletedFact
from tierscope_console.tui.text import cell, dotted, line
from tierscope_console.tui.widgets.fields import Line
from tierscope_console.tui.writes.diff import diff_sides
from tierscope_console.views.memory import HistoryRow, change_in_brief, history_rows, operation_place
from tierscope_console.views.text import QUIET, Phrase, Span, colour
from tierscope_console.views.units import timestamp
from tierscope_core.progress import Progress
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import seconds

MOST_WRITES = 20
LABEL_WIDTH = 11


class FactHistory(NamedTuple):
    writes: Sequence[HistoryRow] = ()
    reads: Sequence[HistoryRow] = ()
    """Each has the version that it got."""
    current: int | None = None
    """The version that the store holds."""

    @property
    def versions(self) -> list[int]:
        return [row.version for row in self.writes if row.version]

    @property
    def events(self) -> list[HistoryRow]:
        """Oldest first. The writes keep their order, also where their times are unknown."""
        found, reads = list[HistoryRow](), [*reversed(self.reads)]
        for write in self.writes:
            while reads and _time(reads[-1]) < _time(write):
                found.append(reads.pop())
            found.append(write)
        return [*found, *reversed(reads)]

    def version_at(self, row: HistoryRow) -> int | None:
        """The version that a row wrote or read. For a delete, the one that it removed."""
        return row.version if row.version or is_read(row) else self.version_before(row)

    def version_before(self, write: HistoryRow) -> int | None:
        earlier = self.writes[: self.writes.index(write)]
        return next((each.version for each in reversed(earlier) if each.version), None)


def read_history(workspace: Workspace, fact: Fact, progress: Progress) -> FactHistory:
    is_gone, ledger = isinstance(fact, DeletedFact), workspace.ledger
    found = ledger.history(
        fact.id if is_gone else fact, collection=fact.collection or None, progress=progress
    )
    writes = history_rows(found) or [HistoryRow(1, Span("earlier", QUIET), fact.text or "", None)]
    reads = [_read_row(each, fact, writes) for each in ledger.reads(fact, progress=progress)]
    last = max((row.version or 0 for row in writes), default=0)
    return FactHistory(writes, reads, None if is_gone else last)


def is_read(row: HistoryRow) -> bool:
    return row.operation is not None and row.operation.op == "read"


def to_turn(row: HistoryRow) -> ToSnapshot | None:
    """To the step in which the agent made the call."""
    done = row.operation
    if done is None or done.thread is None:
        return None
    return ToSnapshot(done.thread, done.call.source if done.call else None, done.snapshot)


def as_effect(row: HistoryRow) -> Effect:
    before, after = (row.operation.before, row.operation.text) if row.operation else (None, row.text)
    return Effect(action="change", what="fact", where="", before=before, after=after)


def event_label(row: HistoryRow) -> Content:
    number = "" if is_read(row) else row.version or ""
    return cell(Content.assemble((f"{number:<2} ", "bold"), line(*row.what)), LABEL_WIDTH)


def event_place(row: HistoryRow, fact: Fact, *, timed: bool = True) -> Content:
    """Who, where and when."""
    if (done := row.operation) is None:
        return line("before the first known write", QUIET)
    owner = done.call.owner if done.call else None
    is_stranger = owner and fact.owner not in (owner, None)
    return dotted(
        *operation_place(done),
        Span(f"for another owner, {owner}", "bold $error") if is_stranger else None,
        Span(timestamp(done.at), QUIET) if done.at and timed else None,
    )


def history_summary(history: FactHistory) -> list[Phrase]:
    """The history itself may be out of sight, at the foot of the pane."""
    versions = len(history.versions)
    turns = len({(row.operation.thread, row.operation.turn) for row in history.reads if row.operation})
    return [
        f"{versions:,} versions" if versions > 1 else None,
        f"read in {counted(turns, 'turn')}" if turns else None,
    ]


def last_change(history: FactHistory, room: int) -> Content | None:
    updates = [
        row.operation for row in history.writes if row.version and row.operation and row.operation.before
    ]
    return Content.assemble(*change_in_brief(updates[-1], room)) if updates else None


def history_lines(history: FactHistory, fact: Fact) -> Iterator[Line]:
    """The newest first. Nothing, if all that is known is that the fact exists."""
    rows = history.writes
    if len(rows) < 2 and not any(row.operation and row.operation.tool for row in rows):
        return
    yield from (Content(), line("History", "bold"))
    for row in reversed(rows[-MOST_WRITES:]):
        yield event_label(row), event_place(row, fact)
        yield from ((sign.pad_left(3), text) for sign, text in diff_sides(as_effect(row)))
    if len(rows) > MOST_WRITES:
        yield line(f"and {len(rows) - MOST_WRITES:,} earlier writes", QUIET)


def _read_row(read: MemoryOperation, fact: Fact, writes: Sequence[HistoryRow]) -> HistoryRow:
    text = next((each.text for each in read.results if each.fact == fact.id), "")
    same = (row for row in reversed(writes) if row.text == text and _time(row) <= seconds(read.at))
    version = next((row.version for row in same if row.version), None)
    return HistoryRow(version, Span("read", colour("read")), text, read)


def _time(row: HistoryRow) -> float:
    return seconds(row.operation.at if row.operation else None)
