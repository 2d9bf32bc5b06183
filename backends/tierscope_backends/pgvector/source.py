"""The tables of one schema as collections."""

import json
import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from tierscope_backends.mem0.layout import is_side_collection
from tierscope_backends.pgvector.layout import COLUMNS
from tierscope_backends.pgvector.payloads import as_jsonb, decoded
from tierscope_backends.vector_store.rows import Distance, RowSource, StoredCollection, VectorRow
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Database
from tierscope_core.kit.json_sieves import JsonSieves
from tierscope_core.kit.sql import Sql, all_of
from tierscope_core.util.plurals import counted

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MEM0_TYPES = {"id": "uuid", "vector": "vector", "payload": "jsonb"}
_ROWS_IN_A_READ, _VECTORS_IN_A_READ = 2000, 200
_ID: sa.ColumnElement[Any] = sa.column("id")
_ID_TEXT = sa.cast(_ID, sa.Text).label("id_text")
_PAYLOAD_TEXT = sa.cast(sa.column("payload"), sa.Text)
_CREATED = sa.literal_column("payload->>'created_at'", sa.Text)
_TABLES = sa.text("""
    SELECT c.relname, c.oid::text, max(a.atttypmod) FILTER (WHERE a.attname = 'vector' AND t.typname ~ 'vec'),
           json_object_agg(a.attname, t.typname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
    WHERE n.nspname = current_schema() AND c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND a.attnum > 0 AND NOT a.attisdropped
    GROUP BY 1, 2 HAVING bool_or(a.attname = 'payload') AND bool_or(a.attname = 'vector')""")


class TableSource(RowSource):
    product = "pgvector"

    def __init__(self, database: Database) -> None:
        self.database = database
        self.sieves = JsonSieves(database, "payload")
        self.types: dict[str, dict[str, str]] = {}
        """By table and column, as `catalog` last saw them."""

    def catalog(self) -> list[StoredCollection]:
        tables = [table for table in self.database.fetch(_TABLES) if table[3].keys() >= COLUMNS]
        self.types = {name: types for name, _, _, types in tables}
        # Mem0 makes a table when it first needs it, and a write can lock only the tables that are known.
        others = {name: names for name, names in self.database.columns.items() if not names >= COLUMNS}
        self.database.columns = others | {name: set(types) for name, types in self.types.items()}
        readable = {name: (oid, size) for name, oid, size, types in tables if _has_json(types)}

        def first_row(name: str) -> VectorRow | None:
            return next(iter(self._read(_select(name).limit(1))), None) if name in readable else None

        return [
            StoredCollection(
                name, oid, size if (size or 0) > 0 else None, not is_side_collection(name, first_row)
            )
            for name, (oid, size) in sorted(readable.items())
        ]

    def count(self, collection: StoredCollection) -> int:
        return int(self.database.fetch(_select(collection.name, sa.func.count()))[0][0])

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        queries = (
            _select(collection.name).where(some) for some in self._among(collection, ids, _ROWS_IN_A_READ)
        )
        return {row.id: row for query in queries for row in self._read(query)}

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        return _rows(self._scan(collection, _PAYLOAD_TEXT))

    def sifted(self, collection: StoredCollection, *sieves: Sql) -> Iterator[VectorRow]:
        """The rows that pass, the newest first. A pass in stored order is far quicker than by the key."""
        text, values = all_of(*sieves).bound()
        passing = (
            _select(collection.name, _ID_TEXT)
            .where(sa.text(text).bindparams(**values))
            .order_by(_CREATED.desc().nulls_last(), _ID)
        )
        done: set[str] = set()
        # Most callers need no more than the first read.
        for query in (passing.limit(_ROWS_IN_A_READ), passing):
            ids = [id for (id,) in self.database.fetch(query) if id not in done]
            for some in batched(ids, _ROWS_IN_A_READ):
                rows = self.named(collection, some)
                yield from (rows[id] for id in some if id in rows)
            if len(ids) < _ROWS_IN_A_READ:
                return
            done = set(ids)

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        """A table keeps no order of insertion."""
        return self._read(_select(collection.name).order_by(_CREATED.desc().nulls_last(), _ID).limit(limit))

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return self._read(_select(collection.name).order_by(_CREATED, _ID).limit(limit))

    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        found = {}
        query = _select(collection.name, _ID_TEXT, sa.cast(sa.column("vector"), sa.Text))
        for some in self._among(collection, ids, _VECTORS_IN_A_READ):
            for id, text in self.database.fetch(query.where(some)):
                with suppress(ValueError, TypeError):
                    found[id] = array("f", json.loads(text, parse_int=float)).tobytes()
        return found

    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        return "cosine", None

    def checked_value(self, key: str, value: Any) -> Any:
        as_jsonb(key, "A key")
        return as_jsonb(value, f'The value of "{key}"')

    def lacking_vectors(self, collection: StoredCollection, ids: Collection[str]) -> list[str]:
        query = _select(collection.name, _ID_TEXT).where(sa.column("vector").is_(None))
        among = self._among(collection, ids, _ROWS_IN_A_READ)
        return [id for some in among for (id,) in self.database.fetch(query.where(some))]

    def checksums(self, collection: StoredCollection) -> Iterator[Sequence[str]]:
        return self._scan(collection, sa.func.coalesce(sa.func.md5(_PAYLOAD_TEXT), ""))

    def creation_times(self, collection: StoredCollection) -> list[list[Any]]:
        """Each row's id and its `created_at`. One JSON text is several times as quick to fetch as rows."""
        lists = (sa.cast(sa.func.json_agg(column), sa.Text) for column in (_ID_TEXT, _CREATED))
        return [json.loads(text or "[]") for text in self.database.fetch(_select(collection.name, *lists))[0]]

    def gaps(self) -> Iterator[str]:
        location = self.database.location
        for found in self.catalog():
            if bad := [id for id, text in self._scan(found, _PAYLOAD_TEXT) if decoded(text) is None]:
                yield (
                    f"{location}: left out {counted(len(bad), 'row')} of {found.name}, such as {bad[0]}, "
                    "whose payload is no JSON object or is nested too deeply."
                )
        for name, types in self.types.items():
            if not _has_json(types):
                yield f"{location}: left out the table {name}, whose payload is no JSON."

    def _scan(self, collection: StoredCollection, column: sa.ColumnElement[Any]) -> Iterator[Any]:
        """Each id with this column, in short reads along the primary key."""
        first = query = _select(collection.name, _ID_TEXT, column).order_by(_ID).limit(_ROWS_IN_A_READ)
        while True:
            yield from (rows := self.database.fetch(query))
            if len(rows) < _ROWS_IN_A_READ:
                return
            query = first.where(sa.text("id > :last").bindparams(_untyped("last", rows[-1][0])))

    def _among(
        self, collection: StoredCollection, ids: Collection[str], size: int
    ) -> Iterator[sa.TextClause]:
        """The server raises an error for an id that its column could not hold, so those are left out."""
        if self.types.get(collection.name, MEM0_TYPES)["id"] == "uuid":
            clause, valid = "id = ANY(CAST(:ids AS uuid[]))", filter(UUID.fullmatch, ids)
        else:
            clause, valid = "CAST(id AS text) = ANY(CAST(:ids AS text[]))", filter(str.isprintable, ids)
        return (sa.text(clause).bindparams(_untyped("ids", some)) for some in batched(valid, size))

    def _read(self, query: sa.Executable) -> list[VectorRow]:
        return list(_rows(iter(self.database.fetch(query))))


def _has_json(types: dict[str, str]) -> bool:
    return types["payload"] in ("jsonb", "json")


def _untyped(name: str, value: object) -> sa.BindParameter[Any]:
    """The server then takes it as the type of the column that it is compared with."""
    return sa.bindparam(name, value, type_=sa.types.NullType())


def _select(table: str, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(*columns or (_ID_TEXT, _PAYLOAD_TEXT)).select_from(sa.table(table))


def _rows(records: Iterator[Any]) -> Iterator[VectorRow]:
    return (VectorRow(id, metadata=payload) for id, text in records if (payload := decoded(text)) is not None)
