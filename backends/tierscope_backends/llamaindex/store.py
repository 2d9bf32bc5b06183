"""The tables of LlamaIndex's `Memory`. Each session is a thread."""

import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import structs

from tierscope_backends.llamaindex.messages import chat_message
from tierscope_core.backend import Store
from tierscope_core.kit.batches import batched
from tierscope_core.kit.cuts import EMPTIED, ESTIMATED, sliding_cuts, with_cuts
from tierscope_core.kit.databases import Database
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.kit.loose_json import mapping
from tierscope_core.kit.tables import Row, Tables, json_in
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.metadata.thread_owner import thread_owner
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadQuery, ThreadState, preview_of
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

_DEFAULT_TABLE = "llama_index_memory"
_ARCHIVED = "archived"
_SESSIONS_IN_A_QUERY = 100


class LlamaIndexMemory(Store):
    kind = "llamaindex"
    why_read_only = "Change the session through LlamaIndex's own Memory."

    def __init__(self, database: Database, names: Sequence[str], settings: Settings) -> None:
        self.location, self._database = database.location, database
        self._tables = Tables(database, dict.fromkeys(names, ("id",)))
        warn_once = cache(lambda problem: self.warn(problem))
        self.threads = _Sessions(self._tables, settings, warn_once)

    @property
    def identity(self) -> str:
        return self._database.identity

    def version(self) -> Hashable:
        return self._database.version()

    def details(self) -> dict[str, object]:
        return {"tables": ", ".join(self._tables.keys)}

    def gaps(self) -> list[str]:
        return [
            _left_out(self.location, table, row)
            for table in self._tables.keys
            for row in self._tables.scan(table)
            if chat_message(json_in(row["data"]), "") is None
        ]

    def close(self) -> None:
        self._database.close()


class _Session(NamedTuple):
    id: str
    table: str
    rows: int
    archived: int
    started: Any
    updated_at: datetime | None
    last_row: Any
    first_question: Any


class _Records(NamedTuple):
    table: str
    rows: list[Row]


class _Sessions(LinearThreads[_Records]):
    is_ordered = True

    def __init__(self, tables: Tables, settings: Settings, report: Callable[[str], None]) -> None:
        self._tables, self._settings, self._report = tables, settings, report
        self._database = tables.database
        self._loaded = _Records("", [])
        names = list(tables.keys)
        self._unprefixed = names[0] if len(names) == 1 else _DEFAULT_TABLE

    def all_threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return self._described(self._all_sessions())

    def find(self, fragment: str) -> list[Thread]:
        exact = self._sessions(*self._place(fragment))
        return list(self._described(exact or [s for s in self._all_sessions() if fits(s.id, fragment)]))

    def load(self, thread: str) -> _Records:
        table, key = self._place(thread)
        rows = self._rows(table, [key])
        # The library archives the oldest messages, so this keeps its order.
        records = _Records(table, sorted(rows, key=lambda row: row["status"] != _ARCHIVED))
        if records != (loaded := self._loaded):
            loaded = self._loaded = records
        return loaded

    def entries(self, records: _Records) -> Iterator[LogEntry]:
        entries = [self._entry(records.table, row) for row in records.rows]
        archived = sum(row["status"] == _ARCHIVED for row in records.rows)
        return with_cuts(entries, sliding_cuts(entries, archived, _characters, before_reply=True))

    def state(self, thread: str, snapshot: str) -> ThreadState:
        state = super().state(thread, snapshot)
        is_cut = any(row["status"] == _ARCHIVED for row in self.load(thread).rows[:1])
        return structs.replace(state, notes=(*state.notes, ESTIMATED)) if is_cut else state

    def revision(self) -> str | None:
        return self._database.revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        places = [self._place(thread.id) for thread in threads]
        sums = dict.fromkeys(places, 0)
        for table, its in grouped(places, lambda place: place[0]).items():
            for keys in batched((key for _, key in its), _SESSIONS_IN_A_QUERY):
                for row in self._rows(table, keys):
                    place = table, str(row["key"])
                    sums[place] = zlib.crc32(repr(row).encode(), sums[place])
        return [str(sums[place]) for place in places]

    def _place(self, thread: str) -> tuple[str, str]:
        """The table and the session id."""
        table, slash, key = thread.partition("/")
        is_prefixed = slash and table in self._tables and table != self._unprefixed
        return (table, key) if is_prefixed else (self._unprefixed, thread)

    def _rows(self, table: str, keys: Sequence[str]) -> list[Row]:
        if table not in self._tables:
            return []
        its = self._tables[table].c
        return self._tables.rows(table, its["key"].in_(keys), order=(its.timestamp, its.id))

    def _all_sessions(self) -> list[_Session]:
        found = (session for table in self._tables.keys for session in self._sessions(table))
        return sorted(found, key=lambda s: -s.updated_at.timestamp() if s.updated_at else float("inf"))

    def _sessions(self, table: str, key: str | None = None) -> list[_Session]:
        if table not in self._tables:
            return []
        its = self._tables[table].c
        query = sa.select(
            its["key"],
            sa.func.count(),
            sa.func.count(sa.case((its.status == _ARCHIVED, 1))),
            sa.func.min(its.timestamp),
            sa.func.max(its.timestamp),
            sa.func.max(its.id),
            sa.func.min(sa.case((sa.func.lower(its.role) == "user", its.id))),
        ).group_by(its["key"])
        found = self._database.fetch(query if key is None else query.where(its["key"] == key))
        prefix = "" if table == self._unprefixed else f"{table}/"
        return [
            _Session(f"{prefix}{name}", table, rows, archived, started, stored_time(ended), last, first)
            for name, rows, archived, started, ended, last, first in found
        ]

    def _described(self, sessions: Sequence[_Session]) -> Iterator[Thread]:
        for some in batched(sessions, _SESSIONS_IN_A_QUERY):
            questions = {
                (table, str(row["id"])): self._entry(table, row)
                for table, its in grouped(some, lambda session: session.table).items()
                for row in self._tables.rows(
                    table, self._tables[table].c.id.in_([s.first_question for s in its if s.first_question])
                )
            }
            for session in some:
                first = questions.get((session.table, str(session.first_question)))
                is_emptied = session.archived == session.rows
                yield Thread(
                    id=session.id,
                    source=self._database.location,
                    owner=thread_owner(
                        self._place(session.id)[1], first.metadata if first else {}, self._settings.owner
                    ),
                    snapshots=session.rows + is_emptied,
                    created_at=stored_time(session.started),
                    updated_at=session.updated_at,
                    head=EMPTIED if is_emptied else str(session.last_row),
                    preview=preview_of(first.messages) if first else None,
                )

    def _entry(self, table: str, row: Row) -> LogEntry:
        id, data, at = str(row["id"]), json_in(row["data"]), stored_time(row["timestamp"])
        if (message := chat_message(data, id)) is None:
            self._report(_left_out(self._database.location, table, row))
            return LogEntry(id, (), at, unreadable=f"row {id} of {table} is no message")
        extra = {k: v for k, v in mapping(data.get("additional_kwargs")).items() if k != "tool_calls"}
        return LogEntry(id, (message,), at, owner_in(extra, self._settings.owner.metadata_key), extra)


def _characters(entry: LogEntry) -> int:
    return 1 + sum(len(message.full_text) for message in entry.messages)


def _left_out(location: str, table: str, row: Row) -> str:
    return f"{location}: row {row['id']} of {table}, in session {row['key']}, is no message. It is left out."
