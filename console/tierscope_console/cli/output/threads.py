"""Threads, snapshots and messages as lines of text."""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from difflib import unified_diff
from itertools import islice
from typing import TYPE_CHECKING

from tierscope_console.cli.output.tables import Column, Row, fields, match_cell, snapshot_cell, time_cell
from tierscope_console.cli.output.terminal import block, details, paint, phrase, section
from tierscope_console.views.owners import marked_owner
from tierscope_console.views.plans import common_start
from tierscope_console.views.text import QUIET, Span, colour, value_text
from tierscope_console.views.threads import change_counts, node_name, snapshot_marks, state_values
from tierscope_console.views.units import age, timestamp
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Message, Snapshot, Thread, ThreadState
    from tierscope_core.history import History
    from tierscope_core.threads import SearchHit, ThreadDiff, Write

_PREVIEW = 120
_LONGEST_MESSAGE = 10_000
_LONGEST_VALUE = 2_000
_LEAD_IN = 80


def thread_rows(threads: Sequence["Thread"], now: datetime) -> Iterator[Row]:
    several_sources = len({thread.source for thread in threads}) > 1
    for thread in threads:
        yield {
            Column("thread", "$primary"): thread.id,
            Column("owner", shrinks=True): marked_owner(thread),
            Column("snapshots", number=True): thread.snapshots,
            Column("age", number=True): age(thread.updated_at, now),
            Column("updated", QUIET): time_cell(thread.updated_at),
            **({Column("source", QUIET, shrinks=True): thread.source} if several_sources else {}),
            Column("preview"): thread.preview,
        }


def history_rows(history: "History", folded: Container[str]) -> Iterator[Row]:
    latest: dict[str, str] = {}
    for snapshot in history.snapshots:
        forked = snapshot.parent if snapshot.parent != latest.get(snapshot.ns, snapshot.parent) else None
        latest[snapshot.ns] = snapshot.id
        if snapshot.id in folded:
            continue
        marks = snapshot_marks(snapshot)
        style = colour(marks[0]) if marks else ""
        if forked:
            marks.append(f"branch from {snapshot_cell(forked)}")
        if snapshot.id == history.head:
            marks.insert(0, "head")
        change = (f"[{', '.join(marks)}] " if marks else "") + _change(history, snapshot)
        yield {
            Column("snapshot", "$primary"): snapshot_cell(snapshot.id),
            Column("step", number=True): snapshot.step,
            Column("turn", number=True): snapshot.turn,
            Column("created", QUIET): time_cell(snapshot.created_at),
            Column("node", shrinks=True): node_name(snapshot),
            Column("change"): (change, style),
        }


def _change(history: "History", snapshot: "Snapshot") -> str:
    if snapshot.unreadable:
        return snapshot.unreadable
    change = history.change(snapshot.id)
    words = [count.text for count in change_counts(change)]
    if newest := (change.added or change.changed)[-1:]:
        words.append(f"{newest[0].role}: {inert(newest[0].full_text, one_line=True, limit=_PREVIEW)}")
    return " ".join(words)


def hit_rows(hits: Sequence["SearchHit"], wanted: str) -> Iterator[Row]:
    several_sources = len({hit.source for hit in hits}) > 1
    for hit in hits:
        yield {
            Column("thread", "$primary"): hit.thread,
            Column("snapshot", QUIET): snapshot_cell(hit.snapshot),
            Column("turn", number=True): hit.turn,
            Column("role"): (hit.role, colour(hit.role)),
            Column("status"): (hit.status, QUIET if hit.status == "present" else "$warning"),
            **({Column("source", QUIET, shrinks=True): hit.source} if several_sources else {}),
            Column("text"): match_cell(hit.text, wanted),
        }


def state_lines(state: "ThreadState", thread: "Thread") -> Iterator[str]:
    where = details(
        f"snapshot {snapshot_cell(state.id)}",
        state.ns and f"in {state.ns}",
        state.step is not None and f"step {state.step}",
        state.created_at and timestamp(state.created_at),
        not state.unreadable and counted(len(state.messages), "message"),
    )
    yield f"{phrase(state.thread, 'bold')}  {phrase(where, QUIET)}"
    if thread.owner_origin == "inferred":
        yield from fields([("owner", [marked_owner(thread), Span(thread.owner_reason or "", QUIET)])])
    for message in state.messages:
        yield ""
        yield from _message_lines(message)
    values = [
        (kind, key, _cut(value_text(value, key), _LONGEST_VALUE))
        for kind, key, value in state_values(state.state)
    ]
    yield from section("State", fields(((key, text) for kind, key, text in values if kind == "state"), "  "))
    files = (line for kind, path, text in values if kind == "file" for line in _file_lines(path, text))
    yield from section("Files", files)
    pending = (line for write in state.pending_writes for line in _write_lines(write))
    yield from section("Pending writes (not part of the state above)", pending)
    interrupts = (line for item in state.interrupts for line in _block(value_text(item), "$warning"))
    yield from section("Interrupts", interrupts)
    yield from section("Errors", (line for error in state.errors for line in _block(error, "$error")))
    yield from section("Next", block(", ".join(state.next)))
    yield from section("Notes", (line for note in state.notes for line in block(note, QUIET)))


def diff_lines(diff: "ThreadDiff") -> Iterator[str]:
    span = f"{snapshot_cell(diff.a) or 'nothing'} → {snapshot_cell(diff.b)}"
    counts = f"{len(diff.added)} added, {len(diff.removed)} removed, {len(diff.changed)} changed"
    yield f"{phrase(diff.thread, 'bold')}  {phrase(details(span, counts), QUIET)}"
    for sign, style, messages in (("-", "$error", diff.removed), ("+", "$success", diff.added)):
        for message in messages:
            yield from ("", f"{paint(sign, style)} {_heading(message)}")
            yield from _block(_body(message), style, f"{sign}   ")
    for before, after in zip(diff.changed_from, diff.changed, strict=True):
        yield from ("", f"{paint('~', '$warning')} {_heading(after)}")
        yield from _changed_lines(_body(before), _body(after))
    for key, sides in diff.state.items():
        yield from ("", f"{paint('~', '$warning')} {paint('state', 'bold')}  {phrase(key)}")
        texts = {side: value_text(value, key) for side, value in sides.items()}
        yield from _changed_lines(texts.get("before", ""), texts.get("after", ""))


def _changed_lines(before: str, after: str) -> Iterator[str]:
    """Long lines are cut after they are compared, and near their first difference, so that it shows."""
    old, new = inert(before), inert(after)
    alike = old[: common_start(old, new)].rpartition("\n")[2]
    skipped = alike[:-_LEAD_IN] if len(alike) > _LONGEST_VALUE // 2 else ""
    lines = islice(unified_diff(old.splitlines(), new.splitlines()), 3, None)
    room = 2 * _LONGEST_MESSAGE
    for line in lines:
        sign, text = line[0], line[1:]
        if room < 0:
            yield paint("    … There are more changes. --json has them all.", QUIET)
            return
        if sign == "@":
            yield paint("    …", QUIET)
            continue
        if skipped and text.startswith(skipped):
            text = "…" + text.removeprefix(skipped)
        text = _cut(text, _LONGEST_VALUE)
        room -= len(text) + 1
        yield paint(f"{sign}   {text}", {"-": "$error", "+": "$success"}.get(sign, QUIET))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{inert(text, limit=limit)} ({len(text):,} characters in all; --json has them)"


def _block(text: str, style: str, prefix: str = "  ") -> list[str]:
    return block(_cut(text, _LONGEST_MESSAGE), style, prefix)


def _message_lines(message: "Message") -> Iterator[str]:
    yield _heading(message)
    yield from _block(message.reasoning and f"(reasoning) {message.reasoning}", QUIET)
    yield from _block(_body(message), "$error" if message.failed else "")


def _heading(message: "Message") -> str:
    about = details(
        message.name,
        message.summary and "summary",
        message.failed and "failed",
        message.pinned and "pinned",
        message.id,
    )
    return f"{paint(message.role, 'bold ' + colour(message.role))}  {phrase(about, QUIET)}".rstrip()


def _body(message: "Message") -> str:
    calls = [f"→ {call.name}({value_text(call.args)})" for call in message.tool_calls]
    attachments = [f"({kind})" for kind in message.attachments]
    return "\n".join(filter(None, [message.text, *attachments, *calls]))


def _file_lines(path: str, text: str) -> list[str]:
    return ["  " + phrase(path, QUIET), *block(text, prefix="    ")]


def _write_lines(write: "Write") -> Iterator[str]:
    yield "  " + phrase(f"{write.node or 'a node'} → {write.channel}", QUIET)
    said = "\n".join(f"{message.role}: {_body(message)}" for message in write.messages)
    value = said or value_text(write.value, write.channel)
    yield from block(_cut(value, _LONGEST_VALUE), prefix="    ")
