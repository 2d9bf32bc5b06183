"""One store's part of the index: a SQLite file with a full-text table.

A passage is one message or fact. A unit is a thread or a fact, and is replaced whole when its stamp changes.
A result depends only on the passages that pass the filter, and never on the order in which they were added,
so an index that was kept up to date answers like one that was just built.
"""

import hashlib
import json
import math
import os
import sqlite3
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tierscope.index.database import IndexDatabase
from tierscope_core.kit.batches import batched

SKIMMED = "skimmed"
"""The kind of a passage that holds a whole thread's text for a quick search, and has no terms."""
SKIMMED_MARK = "~"
"""The stamp of such a thread starts with this."""

_NEEDS_PURGE = "unswept"
_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
_MATCHING_PASSAGES = (
    "json_each(?) term CROSS JOIN words ON words MATCH term.key"
    " CROSS JOIN passages ON passages.id = words.rowid"
)
# How much a passage's length counts against it: BM25 with its usual constants, for a term that stands once.
_LENGTH_PENALTY = 1.2 * 0.75 / (1 + 1.2 * 0.25)


class PassageRow(NamedTuple):
    kind: str
    owner: str | None
    at: datetime | None
    folded: str
    terms: Sequence[str]
    data: bytes
    opening: str | None = None
    """What it is looked up by: a message's id, a tool's name, or the first terms of a fact."""
    tag: str = ""
    """One more term, which is no part of its text."""

    def columns(self) -> tuple[object, ...]:
        owner, at = self.owner and storable(self.owner), self.at and self.at.timestamp()
        return self.kind, owner, at, self.opening, len(self.terms)


Units = Sequence[tuple[str, str | None, Sequence[PassageRow]]]


class PassageFilter(NamedTuple):
    """Narrows a look-up. A passage of unknown date passes `before`."""

    kinds: Sequence[str]
    owners: Sequence[str | None] | None = None
    before: datetime | None = None
    thread: str | None = None
    within: Sequence[str] | None = None
    """Only these units count."""

    @property
    def unit(self) -> str | None:
        return None if self.thread is None else thread_unit(self.thread)

    def sql(self) -> tuple[str, list[Any]]:
        # The plus stops SQLite from using the index on `kind`, which is slower for a single unit.
        conditions = [f"{'' if self.unit is None else '+'}kind IN ({', '.join('?' * len(self.kinds))})"]
        values = list[Any](self.kinds)
        if self.owners is not None:
            conditions.append(f"({' OR '.join(['owner IS ?'] * len(self.owners)) or 0})")
            values += [owner and storable(owner) for owner in self.owners]
        if self.before:
            conditions.append("(at IS NULL OR at <= ?)")
            values.append(self.before.timestamp())
        if self.unit is not None:
            conditions.append("unit = ?")
            values.append(self.unit)
        if self.within is not None:
            conditions.append(f"+unit {_IN_JSON_LIST}")
            values.append(json.dumps(self.within))
        return " AND ".join(conditions), values

    def matching(self, phrase: str) -> str:
        """A full-text query. Its tag lets SQLite skip everyone else's passages, however many they are."""
        if self.unit is not None:
            return f"{_quoted(phrase)} AND {_quoted(_tag(self.unit))}"
        if self.owners is not None and len(self.owners) == 1 and (owner := self.owners[0]):
            return f"{_quoted(phrase)} AND {_quoted(_tag(owner))}"
        return _quoted(phrase)


def index_path(home: Path, identity: str) -> Path:
    return home / f"index-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]}.db"


class IndexFile(IndexDatabase):
    def stamps(self, prefix: str) -> dict[str, str]:
        return dict(
            self.rows(
                "SELECT name, stamp FROM units WHERE name >= ?1 AND name < ?1 || char(1114111)", [prefix]
            )
        )

    def stamps_of(self, names: Iterable[str]) -> dict[str, str]:
        return dict(
            self.rows(f"SELECT name, stamp FROM units WHERE name {_IN_JSON_LIST}", [json.dumps([*names])])
        )

    def stamps_where(self, where: PassageFilter) -> list[tuple[str]]:
        condition, values = where.sql()
        query = f"SELECT stamp FROM passages CROSS JOIN units ON name = unit WHERE {condition} ORDER BY name"
        return self.rows(query, values)

    def replace(self, units: Units, generation: Hashable) -> None:
        """Put each unit's entries in place of its old ones. A stamp of None removes the unit."""
        if not units:
            return
        with self.writing(generation) as connection:
            _replace(connection, units)

    def put_skimmed(self, units: Sequence[tuple[str, str, PassageRow]], generation: Hashable) -> set[str]:
        """Leave out, and return, those that are indexed in full: another process may be using them."""
        if not units:
            return set()
        with self.writing(generation) as connection:
            held = self.stamps_of(name for name, _, _ in units)
            full = {name for name, stamp in held.items() if not is_skimmed(stamp)}
            skimmed = [(name, SKIMMED_MARK + stamp, [row]) for name, stamp, row in units if name not in full]
            _replace(connection, skimmed)
        return full

    def invalidate(self, names: Sequence[str], generation: Hashable) -> None:
        """Change the stamps of these units, so that the next update reads them again."""
        with self.writing(generation) as connection:
            connection.execute(
                f"UPDATE units SET stamp = '?' || stamp WHERE name {_IN_JSON_LIST}", [json.dumps(names)]
            )

    def purge_deleted_terms(self, generation: Hashable) -> None:
        """The full-text table keeps the terms of deleted rows until its segments are merged."""
        if self.stamps(_NEEDS_PURGE):
            with self.writing(generation) as connection:
                connection.execute("INSERT INTO words (words) VALUES ('optimize')")
                connection.execute("DELETE FROM units WHERE name = ?", [_NEEDS_PURGE])

    def ranked(self, terms: Iterable[str], where: PassageFilter, limit: int) -> list[tuple[float, bytes]]:
        """The passages that hold any of the terms, the best first by BM25."""
        condition, values = where.sql()
        if not (counts := {term: count for term, count in self.counts(where, terms).items() if count}):
            return []
        [(total, length)] = self.rows(
            f"SELECT count(*), total(length) FROM passages WHERE {condition}", values
        )
        # Whole numbers, so that a sum does not depend on its order.
        weights = {
            where.matching(term): round(1e6 * math.log((total + 1) / (count + 0.5)))
            for term, count in counts.items()
        }
        query = f"""
            SELECT score, data FROM (
                SELECT passages.id, at, unit, -sum(term.value) / (1 + ? * length) AS score
                FROM {_MATCHING_PASSAGES} WHERE {condition} GROUP BY passages.id
                ORDER BY score, at, unit, passages.id LIMIT ?
            ) JOIN contents USING (id) ORDER BY score, at, unit, id"""
        return self.rows(
            query, [_LENGTH_PENALTY * total / (length or 1), json.dumps(weights), *values, limit]
        )

    def opening_with(
        self, openings: Iterable[str], where: PassageFilter, inside: str | None = None
    ) -> list[bytes]:
        """`inside` keeps the passages whose folded text is part of it."""
        condition, values = where.sql()
        query = f"""
            SELECT data FROM json_each(?1) CROSS JOIN passages INDEXED BY by_opening ON opening = value
            CROSS JOIN contents ON contents.id = passages.id
            WHERE opening IS NOT NULL AND (?2 IS NULL OR instr(?2, folded)) AND {condition}
            ORDER BY unit, passages.id"""
        return [row[0] for row in self.rows(query, [json.dumps(list(openings)), inside, *values])]

    def with_phrase(self, terms: Sequence[str], where: PassageFilter, limit: int) -> list[bytes]:
        """The newest passages that have these terms side by side."""
        condition, values = where.sql()
        query = f"""
            SELECT data FROM (
                SELECT passages.id, at, unit FROM words CROSS JOIN passages ON passages.id = words.rowid
                WHERE words MATCH ? AND {condition} ORDER BY at DESC, unit LIMIT ?
            ) JOIN contents USING (id) ORDER BY at DESC, unit"""
        return [row[0] for row in self.rows(query, [where.matching(" ".join(terms)), *values, limit])]

    def newest(self, where: PassageFilter, limit: int, *, of_each_opening: bool = False) -> list[bytes]:
        """The last passages in order of time: `limit` in all, or that many of each opening."""
        condition, values = where.sql()
        query = f"""
            SELECT data FROM (
                SELECT id, at, unit, row_number() OVER (
                    {"PARTITION BY opening" if of_each_opening else ""} ORDER BY at DESC, unit DESC, id DESC
                ) AS place FROM passages WHERE {condition}
            ) JOIN contents USING (id) WHERE place <= ? ORDER BY at, unit, id"""
        return [row[0] for row in self.rows(query, [*values, limit])]

    def owners(self, kind: str) -> list[str]:
        query = "SELECT DISTINCT owner FROM passages WHERE kind = ? AND owner NOT NULL"
        return [row[0] for row in self.rows(query, [kind])]

    def latest(self, where: PassageFilter, limit: int) -> list[tuple[float, str]]:
        """The time and the unit of the newest passages."""
        condition, values = where.sql()
        query = f"""
            SELECT at, unit FROM passages WHERE {condition} AND at NOT NULL
            ORDER BY at DESC, unit DESC LIMIT ?"""
        return self.rows(query, [*values, limit])

    def lengths(self, where: PassageFilter) -> list[tuple[float, int]]:
        condition, values = where.sql()
        return self.rows(f"SELECT coalesce(at, 0), length FROM passages WHERE {condition}", values)

    def count(self, where: PassageFilter) -> int:
        condition, values = where.sql()
        return int(self.rows(f"SELECT count(*) FROM passages WHERE {condition}", values)[0][0])

    def counts(self, where: PassageFilter, terms: Iterable[str]) -> dict[str, int]:
        """How many passages hold each term."""
        condition, values = where.sql()
        query = f"""
            SELECT (
                SELECT count(*) FROM words CROSS JOIN passages ON passages.id = words.rowid
                WHERE {condition} AND words MATCH term.value
            ) FROM json_each(?) term"""
        wanted = list(dict.fromkeys(terms))
        rows = self.rows(query, [*values, json.dumps([*map(where.matching, wanted)])])
        return {term: count for term, (count,) in zip(wanted, rows, strict=True)}

    def scan(self, where: PassageFilter, containing: str = "") -> Iterator[bytes]:
        """Stream passages, unit by unit. `containing` is part of the folded text."""
        condition, values = where.sql()
        ids = [
            row[0]
            for row in self.rows(f"SELECT id FROM passages WHERE {condition} ORDER BY +unit, id", values)
        ]
        query = """
            SELECT data FROM json_each(?) listed CROSS JOIN contents ON contents.id = listed.value
            WHERE instr(folded, ?)"""
        for batch in batched(ids, 900):
            yield from (row[0] for row in self.rows(query, [json.dumps(batch), containing]))


def is_skimmed(stamp: str) -> bool:
    return stamp.lstrip("?").startswith(SKIMMED_MARK)


def thread_unit(thread: str) -> str:
    return "thread:" + storable(thread)


def storable(text: str) -> str:
    """sqlite3 refuses a lone surrogate, and its JSON functions stop at a NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _replace(connection: sqlite3.Connection, units: Units) -> None:
    names = [json.dumps([name for name, _, _ in units])]
    entries = [(name, entry) for name, _, its_entries in units for entry in its_entries]
    run, run_many = connection.execute, connection.executemany
    if run(f"DELETE FROM units WHERE name {_IN_JSON_LIST}", names).rowcount:
        old = f"WHERE rowid IN (SELECT id FROM passages WHERE unit {_IN_JSON_LIST})"
        worded = (
            f"SELECT folded FROM passages JOIN contents USING (id) WHERE unit {_IN_JSON_LIST} AND kind != ?"
        )
        gone = {folded for (folded,) in run(worded, [*names, SKIMMED])}
        if gone.difference(entry.folded for _, entry in entries):
            run("INSERT OR IGNORE INTO units VALUES (?, '')", [_NEEDS_PURGE])
        for table in ("words", "contents", "passages"):
            run(f"DELETE FROM {table} {old}", names)
    run_many("INSERT OR REPLACE INTO units VALUES (?, ?)", [u[:2] for u in units if u[1] is not None])
    [(first,)] = run("SELECT coalesce(max(id), 0) + 1 FROM passages")
    rows = [(number, name, entry) for number, (name, entry) in enumerate(entries, first)]
    run_many(
        "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", [(n, name, *e.columns()) for n, name, e in rows]
    )
    run_many("INSERT INTO contents VALUES (?, ?, ?)", [(n, e.folded, e.data) for n, _, e in rows])
    words = [
        (n, " ".join((*e.terms, e.tag or _tag(name), _tag(e.owner or ""))))
        for n, name, e in rows
        if e.terms or e.tag
    ]
    run_many("INSERT INTO words (rowid, terms) VALUES (?, ?)", words)


@lru_cache(maxsize=1024)
def _tag(name: str) -> str:
    """A term that stands for an owner or a unit, and that no text has."""
    return "of:" + hashlib.blake2b(storable(name).encode(), digest_size=6).hexdigest()


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
