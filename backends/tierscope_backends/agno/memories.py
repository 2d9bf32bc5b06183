"""User memories as facts. Each table of them is a collection."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from tierscope_backends.agno.cells import document, mapping, text
from tierscope_core.backend import FactReader
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, Provenance
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.kit.tables import Row, Tables, json_in
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

METADATA = ("user_id", "agent_id", "team_id", "topics", "feedback")
"""`input` is left out, or `forget` would delete a memory for other words of the message that it came from."""
_NO_TEXT = "The column memory holds no text."
_NO_BIRTH = "The row has no time of creation, so the age counts from its last change."


class MemoryReader(FactReader):
    def __init__(self, tables: Tables) -> None:
        self.tables, self._database = tables, tables.database
        self._pages = FactPages(self.scan, self._database.version, read_ahead=1000)

    def collections(self) -> list[Collection]:
        source = self._database.location
        return [Collection(name=name, source=source, facts=self._count(name)) for name in self.tables.keys]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        whose: dict[str, Any] = {} if query.owner is None else {"user_id": query.owner}
        for table in self._tables(query):
            yield from filter(query.matches, (self.fact(table, r) for r in self.tables.scan(table, **whose)))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        if limit is None or query != FactQuery(collection=query.collection):
            return self._pages.page(query, offset, limit)
        tables, end = self._tables(query), offset + limit
        newest = query.ordered(self.fact(table, row) for table in tables for row in self._newest(table, end))
        return FactPage(newest[offset:end], sum(map(self._count, tables)))

    def find(self, fragment: str) -> list[Fact]:
        if exact := [fact for table in self.tables.keys for fact in self.named(table, [fragment])]:
            return exact
        found: list[Fact] = []
        for table in self.tables.keys:
            ids = self._database.fetch(sa.select(self.tables[table].c.memory_id))
            found += self.named(table, [id for (id,) in ids if fits(str(id), fragment)])
        return found

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        return (self.fact(collection, row) for row in self.rows(collection, ids).values())

    def revision(self) -> str | None:
        return self._database.revision()

    def marks(self) -> Iterator[tuple[str, str, str]]:
        for table in self.tables.keys:
            for row in self.tables.scan(table):
                yield table, row["memory_id"], str(zlib.crc32(ascii(row).encode()))

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        times = ({"created_at": fact.created_at, "updated_at": fact.updated_at} for fact in facts)
        return [
            {"input": fact.provenance.quote} | {key: at and int(at.timestamp()) for key, at in its.items()}
            for fact, its in zip(facts, times, strict=True)
        ]

    def rows(self, table: str, ids: Sequence[str]) -> dict[str, Row]:
        found = self.tables.named(table, [(id,) for id in ids]) if table in self.tables else {}
        return {id: row for (id,), row in found.items()}

    def fact(self, table: str, row: Row) -> Fact:
        value, born, changed = json_in(row["memory"]), stored_time(row.get("created_at")), row["updated_at"]
        said = value if isinstance(value, str) else text(mapping(value).get("memory"))
        notes = [_NO_TEXT] * (said is None) + [_NO_BIRTH] * (born is None)
        held = row | {"topics": document(row["topics"])}
        return Fact(
            id=str(row["memory_id"]),
            collection=table,
            source=self._database.location,
            # A damaged cell is shown as it is, so that a search and `forget` still reach it.
            text=said if said is not None or row["memory"] == "null" else text(row["memory"]),
            owner=text(row["user_id"]),
            created_at=born or stored_time(changed),
            created_from="metadata" if born else "store" if changed else None,
            updated_at=stored_time(changed),
            metadata={key: held[key] for key in METADATA if held.get(key) is not None},
            provenance=Provenance(quote=text(row["input"])),
            notes=tuple(notes),
        )

    def _tables(self, query: FactQuery) -> list[str]:
        return [table for table in self.tables.keys if query.collection in (None, table)]

    def _count(self, table: str) -> int:
        return int(self._database.fetch(sa.select(sa.func.count()).select_from(self.tables[table]))[0][0])

    def _newest(self, table: str, count: int) -> list[Row]:
        its = self.tables[table].c
        born = sa.func.coalesce(its.get("created_at", its.updated_at), its.updated_at)
        id = (
            sa.cast(its.memory_id, sa.Text).collate("C")
            if self._database.dialect == "postgres"
            else its.memory_id
        )
        return self.tables.rows(table, order=(born.desc().nulls_last(), id), limit=count)
