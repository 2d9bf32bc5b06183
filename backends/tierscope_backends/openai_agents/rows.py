"""The rows of sessions, and the branches that they form."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from tierscope_backends.openai_agents.layout import (
    ADVANCED_KEYS,
    STRUCTURE,
    USAGE,
    advanced_tables,
    table_pairs,
)
from tierscope_core.kit.databases import Database
from tierscope_core.kit.tables import Row, Tables
from tierscope_core.settings import Settings
from tierscope_core.util.groups import grouped

MAIN = "main"


class Pair(NamedTuple):
    """The tables of one group of sessions. A database may have several."""

    messages: str
    sessions: str
    advanced: tuple[str, ...]
    prefix: str
    """What the ids of its threads start with, since another pair may have the same session ids."""

    @property
    def tables(self) -> tuple[str, ...]:
        """Children first. In an undo, a branch's reservation is then back before the SDK's trigger runs."""
        return *self.advanced, self.messages, self.sessions


class Slot(NamedTuple):
    """One place in a branch."""

    row: Row
    link: Row | None = None
    """Its row in `message_structure`."""

    @property
    def id(self) -> str:
        return item_id(self.row["id"])


class Session(NamedTuple):
    rows: list[Row]
    links: list[Row]
    usage: list[Row]

    def branches(self) -> dict[str | None, list[Slot]]:
        """The one that was written last comes first. None has the rows that are on no branch."""
        rows = {row["id"]: row for row in self.rows}
        links = sorted((link for link in self.links if link["message_id"] in rows), key=_sequence)
        found: dict[str | None, list[Slot]] = {
            name: [Slot(rows[link["message_id"]], link) for link in its]
            for name, its in grouped(links, lambda link: str(link["branch_id"])).items()
        }

        def recency(name: str | None) -> tuple[str, int, bool]:
            return max(slot.id for slot in found[name]), len(found[name]), name == MAIN

        found = {name: found[name] for name in sorted(found, key=recency, reverse=True)}
        linked = {link["message_id"] for link in links}
        loose = [Slot(row) for row in self.rows if row["id"] not in linked]
        return found | {None: loose} if loose else found


class SessionRows:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self._owner_pattern = database, settings.owner.thread_pattern
        pairs, advanced = table_pairs(database.columns), tuple(advanced_tables(database.columns))
        first = next(iter(pairs))
        branched = (self._branched_table() if advanced and len(pairs) > 1 else first).lower()
        self.pairs = [
            Pair(
                name,
                sessions,
                advanced if name.lower() == branched else (),
                "" if name == first else f"{name}/",
            )
            for name, sessions in pairs.items()
        ]
        keys = dict.fromkeys(pairs, ("id",)) | dict.fromkeys(pairs.values(), ("session_id",))
        self.tables = Tables(database, {table: ADVANCED_KEYS[table] for table in advanced} | keys)

    def locate(self, thread: str) -> tuple[Pair, str]:
        """A thread's tables, and its session id there."""
        pair = next(pair for pair in reversed(self.pairs) if thread.startswith(pair.prefix))
        return pair, thread.removeprefix(pair.prefix)

    def owner(self, session: str) -> str | None:
        match = re.search(self._owner_pattern, session) if self._owner_pattern else None
        return match and match[min(1, match.re.groups)]

    def sessions(self, threads: Sequence[str]) -> dict[str, Session]:
        found = {}
        for pair, its in grouped(threads, lambda thread: self.locate(thread)[0]).items():
            ids = [thread.removeprefix(pair.prefix) for thread in its]
            # Links come first, so that each one's message is read even if the agent writes in between.
            links, usage, rows = (self._by_session(pair, t, ids) for t in (STRUCTURE, USAGE, pair.messages))
            for id in ids:
                found[pair.prefix + id] = Session(rows.get(id, []), links.get(id, []), usage.get(id, []))
        return found

    def _by_session(self, pair: Pair, table: str, ids: Sequence[str]) -> dict[str, list[Row]]:
        if table not in pair.tables:
            return {}
        rows = self.tables.rows(table, self.tables[table].c.session_id.in_(ids))
        return grouped(rows, lambda row: str(row["session_id"]))

    def _branched_table(self) -> str:
        """The advanced tables serve the one pair that their foreign key names. Only SQLite has them."""
        query = f"""SELECT "table" FROM pragma_foreign_key_list('{STRUCTURE}') WHERE "from" = 'message_id'"""
        found = self.database.fetch(sa.text(query)) if self.database.dialect == "sqlite" else ()
        return str(found[0][0]) if found else ""


def item_id(row_id: Any) -> str:
    """Padded, since ids may be shortened: the id of a removed row 12 must not name row 120."""
    return str(row_id).zfill(8)


def _sequence(link: Row) -> tuple[int, str]:
    return len(number := str(link["sequence_number"])), number
