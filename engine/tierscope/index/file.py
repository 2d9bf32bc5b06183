"""One store's part of the index: a SQLite file with a full-text table over terms."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from tierscope_core.sqlite_files import explained

FORMAT_VERSION = 2
"""Raise it when the tables or the terms change. A file of another version is built anew."""

_BUSY_SECONDS = 120
_SCHEMA = (
    "CREATE TABLE units (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY, unit TEXT NOT NULL, kind TEXT NOT NULL, owner TEXT, at REAL, opening TEXT
    )""",
    "CREATE INDEX by_opening ON passages (opening) WHERE opening IS NOT NULL",
    "CREATE INDEX by_unit ON passages (unit)",
    "CREATE INDEX by_owner ON passages (kind, owner, at)",
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, folded TEXT NOT NULL, data BLOB NOT NULL)",
    """CREATE VIRTUAL TABLE words USING fts5(terms, tokenize="ascii tokenchars '@.:_+-'")""",
)


class Entry(NamedTuple):
    kind: str
    owner: str | None
    at: datetime | None
    folded: str
    terms: Sequence[str]
    data: bytes
    opening: str | None = None
    """What it is looked up by: a message's id, or the first terms of a fact."""


class Among(NamedTuple):
    """Narrows a look-up. A passage of unknown date passes `before`."""

    kinds: Sequence[str]
    owners: Sequence[str | None] | None = None
    before: datetime | None = None
    unit: str | None = None

    def sql(self) -> tuple[str, list[Any]]:
        conditions, values = [f"kind IN ({_marks(self.kinds)})"], list[Any](self.kinds)
        if self.owners is not None:
            conditions.append(f"({' OR '.join(['owner IS ?'] * len(self.owners)) or 0})")
            values += self.owners
        if self.before:
            conditions.append("(at IS NULL OR at <= ?)")
            values.append(self.before.timestamp())
        if self.unit is not None:
            conditions.append("unit = ?")
            values.append(self.unit)
        return " AND ".join(conditions), values


def index_path(home: Path, identity: str) -> Path:
    return home / f"index-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]}.db"


class IndexFile:
    """A unit is a thread or a fact: what is replaced as a whole when its stamp changes."""

    def __init__(self, path: Path | None) -> None:
        """With no path it is kept in memory."""
        self._path = path
        self._lock = threading.RLock()
        if path:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        self._connection = sqlite3.connect(
            path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        if self._all("PRAGMA user_version") != [(FORMAT_VERSION,)]:
            self.clear()

    def clear(self) -> None:
        """Leave no byte of what it held."""
        with self._writing() as connection:
            for table in ("units", "passages", "contents", "words"):
                connection.execute(f"DROP TABLE IF EXISTS {table}")
            for statement in (*_SCHEMA, f"PRAGMA user_version={FORMAT_VERSION}"):
                connection.execute(statement)
        self._all("VACUUM")

    def stamps(self, prefix: str) -> dict[str, str]:
        return dict(
            self._all(
                "SELECT name, stamp FROM units WHERE name >= ?1 AND name < ?1 || char(1114111)", [prefix]
            )
        )

    def replace(self, units: Iterable[tuple[str, str | None, Sequence[Entry]]]) -> None:
        """Put each unit's entries in place of its old ones. A stamp of None removes the unit."""
        with self._writing() as connection:
            run = connection.execute
            for name, stamp, entries in units:
                if run("DELETE FROM units WHERE name = ?", [name]).rowcount:
                    for table in ("words", "contents", "passages"):
                        run(
                            f"DELETE FROM {table} WHERE rowid IN (SELECT id FROM passages WHERE unit = ?)",
                            [name],
                        )
                if stamp is not None:
                    run("INSERT INTO units VALUES (?, ?)", [name, stamp])
                for entry in entries:
                    row = [name, entry.kind, entry.owner, entry.at and entry.at.timestamp(), entry.opening]
                    number = run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                    run("INSERT INTO contents VALUES (?, ?, ?)", [number, entry.folded, entry.data])
                    run("INSERT INTO words (rowid, terms) VALUES (?, ?)", [number, " ".join(entry.terms)])

    def ranked(self, terms: Iterable[str], among: Among, limit: int) -> list[tuple[float, bytes]]:
        """The passages that hold any of the terms, the best first by BM25."""
        condition, values = among.sql()
        expression = " OR ".join(map(_quoted, dict.fromkeys(terms)))
        query = f"""
            SELECT score, data FROM (
                SELECT id, bm25(words) AS score FROM words CROSS JOIN passages ON id = words.rowid
                WHERE words MATCH ? AND {condition} ORDER BY score, at LIMIT ?
            ) JOIN contents USING (id) ORDER BY score"""
        return self._all(query, [expression, *values, limit]) if expression else []

    def opening_with(self, openings: Iterable[str], among: Among, inside: str | None = None) -> list[bytes]:
        """`inside` keeps the passages whose folded text is part of it."""
        condition, values = among.sql()
        query = f"""
            SELECT data FROM json_each(?1) CROSS JOIN passages INDEXED BY by_opening ON opening = value
            CROSS JOIN contents ON contents.id = passages.id
            WHERE opening IS NOT NULL AND (?2 IS NULL OR instr(?2, folded)) AND {condition}
            ORDER BY passages.id"""
        return [row[0] for row in self._all(query, [json.dumps(list(openings)), inside, *values])]

    def latest(self, among: Among, limit: int) -> list[tuple[float, str]]:
        """The time and the unit of the newest passages."""
        condition, values = among.sql()
        query = f"SELECT at, unit FROM passages WHERE {condition} AND at NOT NULL ORDER BY at DESC LIMIT ?"
        return self._all(query, [*values, limit])

    def count(self, among: Among, term: str | None = None) -> int:
        condition, values = among.sql()
        query = f"SELECT count(*) FROM passages WHERE {condition}"
        if term is not None:
            query = (
                "SELECT count(*) FROM words CROSS JOIN passages ON id = words.rowid"
                f" WHERE {condition} AND words MATCH ?"
            )
            values.append(_quoted(term))
        return int(self._all(query, values)[0][0])

    def scan(self, among: Among, holding: str = "") -> Iterator[bytes]:
        """Stream passages in the order in which they were added. `holding` is part of the folded text."""
        condition, values = among.sql()
        ids = [row[0] for row in self._all(f"SELECT id FROM passages WHERE {condition} ORDER BY id", values)]
        for start in range(0, len(ids), 900):
            batch = ids[start : start + 900]
            query = (
                f"SELECT data FROM contents WHERE id IN ({_marks(batch)}) AND instr(folded, ?) ORDER BY id"
            )
            yield from (row[0] for row in self._all(query, [*batch, holding]))

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _all(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._lock, explained(self._path or Path("index")):
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self._path or Path("index")), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
