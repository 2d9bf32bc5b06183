"""What the lower pane lists for one snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tierscope import MemoryOperation, Message, ThreadState
from tierscope_console.tui.links import ToFact, ToSnapshot
from tierscope_console.tui.tabs.timeline.turns import TurnRow
from tierscope_console.tui.widgets.entries import Entry, LazyEntries
from tierscope_console.views.memory import changed_texts, operation_phrases
from tierscope_console.views.text import colour, value_text
from tierscope_console.views.threads import state_values
from tierscope_console.views.units import timestamp
from tierscope_core.history import History
from tierscope_core.messages import MessageDiff
from tierscope_core.threads import SearchHit, ThreadDiff, Write
from tierscope_core.util.groups import grouped


def changes(state: ThreadState, diff: ThreadDiff, operations: Sequence[MemoryOperation]) -> Sequence[Entry]:
    if not (diff.added or diff.removed or diff.changed or diff.state):
        same = Entry(margin="=", label="no change", text="The snapshot still holds:")
        return contents(state, *_memory(operations), same)
    added = (_message(message, "+") for message in diff.added)
    return [*_alerts(state), *_losses(diff), *added, *_state_changes(diff), *_memory(operations)]


def turn_changes(
    history: History,
    row: TurnRow,
    state: ThreadState,
    diff: ThreadDiff | None,
    operations: Sequence[MemoryOperation],
) -> list[Entry]:
    """What was said, with memory's part where it happened. Then what else the turn changed or removed."""
    entries = [*_alerts(state)]
    by_result = grouped(operations, lambda each: each.call.message if each.call else None)
    for message in _said(history, row):
        # The tools' traffic would push the answer out of sight.
        most = 1 if message.role == "tool" else None if message.text.strip() else 2
        entries.append(replace(_message(message, "+"), most_lines=most))
        entries += _memory(by_result.pop(message.id, ()) if message.id else ())
    entries += _memory([each for rest in by_result.values() for each in rest])
    entries += _state_changes(diff) if diff else ()
    return [*entries, *(entry for change in _turn_steps(history, row) for entry in _losses(change))]


def turn_messages(history: History, row: TurnRow) -> list[Entry]:
    return [*map(_message, _said(history, row))]


def contents(state: ThreadState, *heading: Entry) -> Sequence[Entry]:
    first = [
        *_alerts(state),
        *heading,
        *([Entry(margin=" ", label="next", text=", ".join(state.next))] if state.next else []),
        *(_value(*each) for each in state_values(state.state)),
    ]
    return LazyEntries(
        len(first) + len(state.messages),
        lambda at: first[at] if at < len(first) else _message(state.messages[at - len(first)]),
    )


def writes(state: ThreadState, operations: Sequence[MemoryOperation]) -> list[Entry]:
    return [
        *_alerts(state),
        *(entry for write in state.made_by for entry in _write(write, pending=False)),
        *(entry for write in state.pending_writes for entry in _write(write, pending=True)),
        *_memory(operations),
        *([_value("metadata", "", state.metadata)] if state.metadata else []),
        Entry(margin=" ", label="snapshot", text=state.id),
        *([Entry(margin=" ", label="subgraph", text=state.ns)] if state.ns else []),
    ]


def unreadable(state: ThreadState, why: str) -> list[Entry]:
    return [*_alerts(state)] if state.unreadable else [_alert("unreadable", why), *_alerts(state)]


def found(hits: Sequence[SearchHit], *, name_threads: bool) -> list[Entry]:
    """A row for where each message came, and one for where it went."""
    entries = []
    for hit in hits:
        thread = [hit.thread] if name_threads else []
        branch = [hit.status] if hit.status in ("abandoned", "subgraph") else []
        lead = " · ".join([*thread, hit.role, *branch])
        row = partial(Entry, lead=lead, text=hit.text, message=hit.message)
        came = ToSnapshot(hit.thread, hit.source, hit.snapshot)
        label = f"came · {hit.turn}" if hit.turn else "came"
        entries.append(row(margin="+", label=label, style=colour(hit.role), target=came))
        if hit.removed_in:
            went = ToSnapshot(hit.thread, hit.source, hit.removed_in)
            entries.append(row(margin="−", label=hit.status, style="$error", target=went))
    return entries


def caption(state: ThreadState) -> str:
    waiting = f"next: {', '.join(state.next)}" if state.next else ""
    return " · ".join(filter(None, [waiting, timestamp(state.created_at)]))


def _turn_steps(history: History, row: TurnRow) -> list[MessageDiff]:
    own = (each for each in row.rows if each.snapshot.ns == history.conversation_ns)
    return [each.change for each in own if not each.snapshot.abandoned]


def _said(history: History, row: TurnRow) -> list[Message]:
    steps = _turn_steps(history, row) or [history.change(row.turn.first)]
    added = [message for change in steps for message in change.added]
    # One snapshot may bring several turns.
    others = {
        id(each)
        for each in history.change(row.turn.first).added
        if history.turn_of(each) not in (row.number, 0)
    }
    return [message for message in added if id(message) not in others]


def _losses(diff: ThreadDiff | MessageDiff) -> Iterator[Entry]:
    yield from (_message(message, "−") for message in diff.removed)
    for before, after in zip(diff.changed_from, diff.changed, strict=True):
        yield from (_message(before, "−", "before the edit"), _message(after, "+", "edited"))


def _state_changes(diff: ThreadDiff) -> Iterator[Entry]:
    signs = {"before": "−", "after": "+"}
    for key, sides in diff.state.items():
        yield from (_value("state", key, value, signs[side]) for side, value in sides.items())


def _memory(operations: Sequence[MemoryOperation]) -> Iterator[Entry]:
    """Each operation, followed by the facts that it got or the texts that it changed."""
    for each in operations:
        written = ToFact(each.fact, each.collection) if each.fact else None
        about = " · ".join(filter(None, operation_phrases(each)))
        yield Entry(margin="◆", label=each.op, style=colour(each.op), text=about, fact=written)
        row = partial(Entry, label="fact", style=colour("facts"))
        for result in each.results:
            yield row(margin=" ", text=result.text, fact=ToFact(result.fact) if result.fact else None)
        for sign, text in changed_texts(each):
            yield row(margin=sign.replace("-", "−"), text=text)


def _alerts(state: ThreadState) -> Iterator[Entry]:
    if state.unreadable:
        yield _alert("unreadable", state.unreadable)
    yield from (_alert("error", error) for error in state.errors)
    yield from (_alert("interrupt", value_text(value, indent=2)) for value in state.interrupts)
    yield from (Entry(margin=" ", label="note", text=note) for note in state.notes)


def _alert(mark: str, text: str) -> Entry:
    return Entry(margin="!", label=mark, style=colour(mark), text=text)


def _message(message: Message, sign: str = " ", remark: str = "") -> Entry:
    kind = "summary" if message.summary else message.role
    attachments = (f"({each})" for each in message.attachments)
    lead = " ".join(filter(None, [remark, message.name, "failed" if message.failed else "", *attachments]))
    return Entry(
        margin=sign, label=kind, style=colour(kind), lead=lead, text=message.full_text, message=message.id
    )


def _value(label: str, key: str, value: Any, sign: str = " ") -> Entry:
    return Entry(
        margin=sign,
        label=label,
        style="$secondary",
        lead=f"{key} =" if key else "",
        text=value_text(value, key, indent=2),
        is_json=not isinstance(value, str),
    )


def _write(write: Write, *, pending: bool) -> list[Entry]:
    label, style = ("pending", "$warning") if pending else ("wrote", "$success")
    lead = f"{write.node or 'input'} → {write.channel}"
    spoken = [message for message in write.messages if message.full_text]
    if not spoken or len(spoken) < len(write.messages):
        return [replace(_value(label, write.channel, write.value), style=style, lead=lead)]
    return [
        replace(_message(each), label=label, style=style, lead=f"{lead} · {each.role}") for each in spoken
    ]
