"""What Mem0's history holds of a text or an owner, and how it is erased."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tierscope_backends.mem0.history import BUSY_SECONDS, HOW_TO_NAME, HistoryFile, read
from tierscope_backends.mem0.owners import HistoryOwners, HistoryRow, KnownMemories, Ownership, message_scope
from tierscope_core.forgetting import BLANK, Forgetting, Leftover
from tierscope_core.kit.sqlite import LISTED, table_columns, tables_holding
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.plans import Effect
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted

_TEXT_COLUMNS = {
    "history": ("old_memory", "new_memory", "actor_id"),
    "messages": ("session_scope", "content", "name"),
}
_IDS_NAMED = 5
_UNREACHED = "mem0-history"


class HistoryTraces(Struct, kw_only=True):
    """Memories are given by their ids, and messages by their rowids."""

    memories: list[str] = []
    messages: list[int] = []
    unowned_memories: list[str] = []
    unowned_messages: list[int] = []
    clues: list[list[int]] = []
    """The owner's messages, by scope, whose times suggest that a memory of unknown owner is theirs."""


def traces_of_text(file: Path, forgetting: Forgetting) -> HistoryTraces:
    def holding(table: str, *others: str) -> list[HistoryRow]:
        columns = (*_TEXT_COLUMNS[table], *others)
        return [row for row in _rows(file, table) if forgetting.found_in([*map(row.get, columns)])]

    return HistoryTraces(
        memories=list(dict.fromkeys(event["memory_id"] for event in holding("history", "memory_id"))),
        messages=[message["rowid"] for message in holding("messages")],
    )


def traces_of_owner(
    file: Path, owner: str, judge: Callable[[HistoryRow], Ownership], memories: KnownMemories
) -> HistoryTraces:
    events, messages = _rows(file, "history"), _rows(file, "messages")
    owners = HistoryOwners(owner, judge, memories, messages)
    verdicts = owners.of_memories(events)
    worded = {e["memory_id"] for e in events if _has_words(e["old_memory"]) or _has_words(e["new_memory"])}
    theirs = [message for message in messages if owners.of_message(message)]
    return HistoryTraces(
        memories=[id for id, verdict in verdicts.items() if verdict],
        messages=[message["rowid"] for message in theirs],
        unowned_memories=[id for id, verdict in verdicts.items() if verdict is None and id in worded],
        unowned_messages=[
            m["rowid"] for m in messages if owners.of_message(m) is None and _has_words(m["content"])
        ],
        clues=[
            [message["rowid"] for message in saved]
            for scope, saved in grouped(theirs, message_scope).items()
            if scope in owners.suspected
        ],
    )


def erase(file: Path, forgetting: Forgetting, traces: HistoryTraces) -> None:
    whole = [id for id in traces.memories if forgetting.owner is not None or forgetting.found_in(id)]
    blanked = [
        (f"UPDATE {table} SET {column} = ? WHERE id = ?", [forgetting.blanked(str(row[column])), row["id"]])
        for table, columns in (_TEXT_COLUMNS.items() if forgetting.text else ())
        for row in _rows(file, table)
        for column in columns
        if forgetting.found_in(row.get(column))
    ]
    history = SqliteFile(file, BUSY_SECONDS)
    with history.transaction() as connection:
        connection.execute(f"DELETE FROM history WHERE memory_id {LISTED}", [json.dumps(whole)])
        for statement, values in blanked:
            connection.execute(statement, values)
        # These are blanked but kept. Without their times, the memory would seem to be another person's.
        for rowids in traces.clues:
            connection.execute(
                f"UPDATE messages SET session_scope = ?, content = NULL, name = NULL WHERE rowid {LISTED}",
                [f"{BLANK} {rowids[0]}", json.dumps(rowids)],
            )
        if forgetting.owner is not None and (dropped := set(traces.messages).difference(*traces.clues)):
            connection.execute(f"DELETE FROM messages WHERE rowid {LISTED}", [json.dumps([*dropped])])
    history.vacuum()


def effects(file: Path, forgetting: Forgetting, traces: HistoryTraces) -> Iterator[Effect]:
    found: dict[str, Sequence[str | None]] = {
        "Mem0 history": traces.memories,
        "Mem0 message": [None] * len(traces.messages),
    }
    for what, ids in found.items():
        for id in ids:
            yield Effect(
                action="change" if forgetting.text else "remove",
                what=what,
                id=id,
                where=str(file),
                owner=forgetting.owner,
            )


def leftovers(file: Path, forgetting: Forgetting, traces: HistoryTraces) -> list[str]:
    found = _counted(traces.memories, traces.messages)
    others = tables_holding(file, forgetting, skip=_TEXT_COLUMNS.__contains__)
    return [f"{file}: {found}", *others] if found else others


def doubts(history: HistoryFile, forgetting: Forgetting, traces: HistoryTraces) -> Iterator[Leftover]:
    if history.guessed and (places := leftovers(history.path, forgetting, traces)):
        yield Leftover(
            name=_UNREACHED,
            reason=f"{'; '.join(places)}. That file was only guessed to be this store's history.",
            way_out=f"If this store is no copy, forget again with -s {history.path} added to the sources.",
            certain=True,
        )
    if unowned := _counted(ids := traces.unowned_memories, traces.unowned_messages):
        listed = f" ({', '.join(ids[:_IDS_NAMED])}{', …' * (len(ids) > _IDS_NAMED)})" if ids else ""
        yield Leftover(
            name="mem0-unowned",
            reason=f"{history.path} holds {unowned}, and nothing tells whose that is{listed}.",
            way_out="Read it with sqlite3, and erase what is theirs with forget --text, by words or id.",
        )


def not_found(store: str) -> Leftover:
    return Leftover(
        name=_UNREACHED,
        reason=f"Mem0's history.db for {store} was not found. It keeps every wording of every memory.",
        way_out=f"{HOW_TO_NAME}, and forget again.",
    )


def _counted(memories: list[str], messages: list[int]) -> str:
    histories = f"the history of {len(memories):,} {'memory' if len(memories) == 1 else 'memories'}"
    return " and ".join([histories] * bool(memories) + [counted(len(messages), "message")] * bool(messages))


def _has_words(text: object) -> bool:
    return any(map(str.isalnum, str(text or "").replace(BLANK, "")))


def _rows(file: Path, table: str) -> list[HistoryRow]:
    """Mem0 0.1 has no messages."""
    return (
        [*read(file, f"SELECT rowid, * FROM {table} ORDER BY rowid")] if table in table_columns(file) else []
    )
