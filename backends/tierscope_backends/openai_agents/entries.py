"""A session as a tree of snapshots: one for each row. A reply arrives with the last of its rows."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import accumulate
from typing import Any

from msgspec import structs

from tierscope_backends.openai_agents.items import conversation, decode, kind_of
from tierscope_backends.openai_agents.rows import MAIN, Session, Slot
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.linear_threads import LogEntry
from tierscope_core.kit.tables import json_in
from tierscope_core.messages import Message
from tierscope_core.util.times import stored_time

_COUNTS = ("requests", "input_tokens", "output_tokens", "total_tokens")


def session_entries(session: Session, zone: tzinfo | None) -> list[LogEntry]:
    """Oldest first, and the end of the branch that was written last is the head."""
    branches = session.branches()
    usage = _usage_by_last_row(session, branches)
    found: dict[tuple[str | None, str, int], LogEntry] = {}
    ages: dict[str, str] = {}
    head = None
    for name, slots in branches.items():
        parent = None
        notes = _notes(name, [*branches])
        newest = accumulate((slot.id for slot in slots), max)
        for entry, age in zip(_branch_entries(slots, usage, zone), newest, strict=True):
            # Branches share snapshots only while they agree. After a compaction, a row can be two of them.
            key = parent, entry.id, len(entry.messages)
            if key not in found:
                id = f"{entry.id}@{len(found)}" if entry.id in ages else entry.id
                metadata = entry.metadata | ({"branch": name} if name else {})
                found[key] = structs.replace(entry, id=id, parent=parent, metadata=metadata, notes=notes)
                ages[id] = age
            parent = found[key].id
        head = head or parent
    return sorted(found.values(), key=lambda entry: (entry.id == head, ages[entry.id]))


def _branch_entries(
    slots: list[Slot], usage: dict[str, dict[str, Any]], zone: tzinfo | None
) -> Iterator[LogEntry]:
    items, ids = [decode(slot.row["message_data"]) for slot in slots], [slot.id for slot in slots]
    arriving: dict[int, list[Message]] = {}
    end = 0
    for message, places in conversation(items, ids):
        end = max(end, places[-1])
        arriving.setdefault(end, []).append(_with_usage(message, usage.get(ids[end])))
    for at, (slot, item) in enumerate(zip(slots, items, strict=True)):
        messages, time = tuple(arriving.get(at, ())), stored_time(slot.row["created_at"], zone)
        if isinstance(item, str):
            yield LogEntry(ids[at], (), time, unreadable=item)
            continue
        metadata = {"item_id": item["id"]} if item.get("id") else {}
        yield LogEntry(
            ids[at],
            messages,
            time,
            metadata=metadata | ({"turn_usage": usage[ids[at]]} if ids[at] in usage else {}),
            trigger="input" if item.get("role") == "user" else "loop",
            nodes=(kind_of(item),),
        )


def _usage_by_last_row(session: Session, branches: dict[str | None, list[Slot]]) -> dict[str, dict[str, Any]]:
    ends = {
        (name, slot.link["user_turn_number"]): slot.id
        for name, slots in branches.items()
        for slot in slots
        if slot.link
    }
    return {
        ends[turn]: {key: row.get(key) for key in _COUNTS}
        | {"prompt_tokens_details": json_in(row.get("input_tokens_details"))}
        for row in session.usage
        if (turn := (row["branch_id"], row["user_turn_number"])) in ends
    }


def _with_usage(message: Message, counts: dict[str, Any] | None) -> Message:
    """The SDK saves the sum over a turn's requests, which is the size of a request only if there was one."""
    if not (counts and message.role == "assistant" and counts["requests"] == 1 and counts["input_tokens"]):
        return message
    counted = read_message({"role": "assistant", "content": "", "usage": counts})
    return structs.replace(message, usage=counted and counted.usage)


def _notes(name: str | None, names: list[str | None]) -> tuple[str, ...]:
    if name is None:
        return ("This row is on no branch, so AdvancedSQLiteSession does not read it.",) * (len(names) > 1)
    others = ", ".join(other for other in names if other not in (name, None))
    if name != names[0]:
        return (f"This is on the branch {name}.",)
    if not others and name == MAIN:
        return ()
    restart = "" if name == MAIN else f" A session that is opened anew starts on {MAIN}."
    return (
        f"This is on the branch {name}, which was written last.{others and f' Others: {others}.'}{restart}",
    )
