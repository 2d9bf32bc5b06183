"""Threads, snapshots and messages as lines of text."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import unified_diff
from itertools import islice, takewhile
from operator import eq

from tierscope_console import wording
from tierscope_console.cli.tables import (
    Cell,
    Column,
    excerpt,
    fields,
    snapshot_cell,
    table,
    time_cell,
    value_text,
)
from tierscope_console.cli.terminal import block, details, paint, phrase
from tierscope_core.history import History
from tierscope_core.messages import Message
from tierscope_core.safety.display import inert
from tierscope_core.safety.secrets import mask, mask_values
from tierscope_core.threads import SearchHit, Snapshot, Thread, ThreadDiff, ThreadState, Write

_ROLE_STYLES = {"system": "magenta", "user": "cyan", "assistant": "green", "tool": "yellow"}
_PREVIEW = 120
_LONGEST_MESSAGE = 10_000
_LONGEST_VALUE = 2_000
_LEAD_IN = 80


def thread_table(threads: Sequence[Thread], now: datetime) -> Iterator[str]:
    columns = [
        Column("thread", "cyan"),
        Column("owner", shrinks=True),
        Column("snapshots", number=True),
        Column("age", number=True),
        Column("updated", "dim"),
    ]
    if len({thread.source for thread in threads}) > 1:
        columns.append(Column("source", "dim"))
    rows = (
        (t.id, t.owner, t.snapshots, wording.age(t.updated_at, now), time_cell(t.updated_at), t.source)
        for t in threads
    )
    return table(columns, (row[: len(columns)] for row in rows))


def history_table(history: History) -> Iterator[str]:
    columns = [
        Column("snapshot", "cyan"),
        Column("step", number=True),
        Column("turn", number=True),
        Column("created", "dim"),
        Column("node", shrinks=True),
        Column("change"),
    ]
    return table(columns, _history_rows(history))


def _history_rows(history: History) -> Iterator[Sequence[Cell]]:
    latest: dict[str, str] = {}
    for snapshot in history.snapshots:
        forked = snapshot.parent if snapshot.parent != latest.get(snapshot.ns, snapshot.parent) else None
        latest[snapshot.ns] = snapshot.id
        marks = wording.snapshot_marks(snapshot)
        if forked:
            marks.append(f"branch from {snapshot_cell(forked)}")
        if snapshot.id == history.head:
            marks.insert(0, "head")
        # A namespace is `node:task-id`, with `|` between nested graphs.
        graphs = [level.partition(":")[0] for level in snapshot.ns.split("|") if level]
        node = "/".join([*graphs, ",".join(snapshot.nodes) or snapshot.trigger or "-"])
        change = (f"[{', '.join(marks)}] " if marks else "") + _change(history, snapshot)
        yield (
            snapshot_cell(snapshot.id),
            snapshot.step,
            snapshot.turn,
            time_cell(snapshot.created_at),
            node,
            (change, _snapshot_style(snapshot)),
        )


def _change(history: History, snapshot: Snapshot) -> str:
    if snapshot.unreadable:
        return snapshot.unreadable
    change = history.change(snapshot.id)
    counts = [("-", change.removed), ("~", change.changed), ("+", change.added)]
    words = [f"{sign}{len(messages)}" for sign, messages in counts if messages]
    if newest := (change.added or change.changed)[-1:]:
        words.append(f"{newest[0].role}: {inert(newest[0].full_text, one_line=True, limit=_PREVIEW)}")
    return " ".join(words)


def _snapshot_style(snapshot: Snapshot) -> str:
    if snapshot.unreadable or snapshot.failed:
        return "red"
    if snapshot.interrupted or snapshot.compacted:
        return "yellow"
    return "dim" if snapshot.abandoned else ""


def hit_table(hits: Sequence[SearchHit], wanted: str) -> Iterator[str]:
    columns = [
        Column("thread", "cyan"),
        Column("snapshot", "dim"),
        Column("turn", number=True),
        Column("role"),
        Column("status"),
        Column("text"),
    ]
    rows = (
        (
            hit.thread,
            snapshot_cell(hit.snapshot),
            hit.turn,
            (hit.role, _ROLE_STYLES[hit.role]),
            (hit.status, "dim" if hit.status == "present" else "yellow"),
            excerpt(_around(hit.text, wanted), wanted),
        )
        for hit in hits
    )
    return table(columns, rows)


def state_lines(state: ThreadState) -> Iterator[str]:
    where = details(
        f"snapshot {snapshot_cell(state.id)}",
        state.ns and f"in {state.ns}",
        state.step is not None and f"step {state.step}",
        state.created_at and wording.timestamp(state.created_at),
        not state.unreadable and wording.counted(len(state.messages), "message"),
    )
    yield f"{phrase(state.thread, 'bold')}  {phrase(where, 'dim')}"
    for message in state.messages:
        yield ""
        yield from _message_lines(message)
    values = [
        (key, _cut(value_text(value), _LONGEST_VALUE)) for key, value in mask_values(state.state).items()
    ]
    yield from _section("State", [*fields(values, "  ")])
    pending = [line for write in state.pending_writes for line in _write_lines(write)]
    yield from _section("Pending writes (not part of the state above)", pending)
    yield from _section(
        "Interrupts", [line for item in state.interrupts for line in _block(value_text(item), "yellow")]
    )
    yield from _section("Errors", [line for error in state.errors for line in _block(error, "red")])
    yield from _section("Next", block(", ".join(state.next)))
    yield from _section("Notes", [line for note in state.notes for line in block(note, "dim")])


def diff_lines(diff: ThreadDiff) -> Iterator[str]:
    span = f"{snapshot_cell(diff.a) or 'nothing'} → {snapshot_cell(diff.b)}"
    counts = f"{len(diff.added)} added, {len(diff.removed)} removed, {len(diff.changed)} changed"
    yield f"{phrase(diff.thread, 'bold')}  {phrase(details(span, counts), 'dim')}"
    for sign, style, messages in (("-", "red", diff.removed), ("+", "green", diff.added)):
        for message in messages:
            yield from ("", f"{paint(sign, style)} {_heading(message)}")
            yield from _block(_body(message), style, f"{sign}   ")
    for before, after in zip(diff.changed_from, diff.changed, strict=True):
        yield from ("", f"{paint('~', 'yellow')} {_heading(after)}")
        yield from _changed_lines(_body(before), _body(after))
    for key, sides in diff.state.items():
        yield from ("", f"{paint('~', 'yellow')} {paint('state', 'bold')}  {phrase(key)}")
        # Masked under its own key, which may be what says that it is a secret.
        texts = {side: value_text(mask_values({key: value})[key]) for side, value in sides.items()}
        yield from _changed_lines(texts.get("before", ""), texts.get("after", ""))


def _changed_lines(before: str, after: str) -> Iterator[str]:
    """Long lines are cut after they are compared, and near their first difference, so that it shows."""
    old, new = inert(before), inert(after)
    same = sum(takewhile(bool, map(eq, old, new)))
    alike = old[:same].rpartition("\n")[2]
    skipped = alike[:-_LEAD_IN] if len(alike) > _LONGEST_VALUE // 2 else ""
    lines = islice(unified_diff(old.splitlines(), new.splitlines()), 3, None)
    room = 2 * _LONGEST_MESSAGE
    for line in lines:
        sign, text = line[0], line[1:]
        if room < 0:
            yield paint("    … There are more changes. --json has them all.", "dim")
            return
        if sign == "@":
            yield paint("    …", "dim")
            continue
        if skipped and text.startswith(skipped):
            text = "…" + text.removeprefix(skipped)
        text = _cut(text, _LONGEST_VALUE)
        room -= len(text) + 1
        yield paint(f"{sign}   {text}", {"-": "red", "+": "green"}.get(sign, "dim"))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{inert(text, limit=limit)} ({len(text):,} characters in all; --json has them)"


def _block(text: str, style: str, prefix: str = "  ") -> list[str]:
    return block(_cut(text, _LONGEST_MESSAGE), style, prefix)


def _around(text: str, wanted: str) -> str:
    """The part of a huge text that holds the match. Masking comes first: half a secret is not known."""
    if len(text) <= _LONGEST_MESSAGE:
        return text
    masked = mask(text)
    start = max(masked.lower().find(wanted.lower()) - _LEAD_IN, 0)
    return "…" * bool(start) + inert(masked[start:], limit=_LONGEST_VALUE)


def _message_lines(message: Message) -> Iterator[str]:
    yield _heading(message)
    yield from _block(message.reasoning and f"(reasoning) {message.reasoning}", "dim")
    yield from _block(_body(message), "red" if message.failed else "")


def _heading(message: Message) -> str:
    about = details(
        message.name,
        message.summary and "summary",
        message.failed and "failed",
        message.pinned and "pinned",
        message.id,
    )
    return f"{paint(message.role, 'bold ' + _ROLE_STYLES[message.role])}  {phrase(about, 'dim')}".rstrip()


def _body(message: Message) -> str:
    calls = [f"→ {call.name}({value_text(call.args)})" for call in message.tool_calls]
    attachments = [f"({kind})" for kind in message.attachments]
    return "\n".join(filter(None, [message.text, *attachments, *calls]))


def _write_lines(write: Write) -> Iterator[str]:
    yield "  " + phrase(f"{write.node or 'a node'} → {write.channel}", "dim")
    said = "\n".join(f"{message.role}: {_body(message)}" for message in write.messages)
    value = said or value_text(mask_values({write.channel: write.value})[write.channel])
    yield from block(_cut(value, _LONGEST_VALUE), prefix="    ")


def _section(title: str, lines: Sequence[str]) -> Sequence[str]:
    return ["", paint(title, "bold"), *lines] if lines else []
