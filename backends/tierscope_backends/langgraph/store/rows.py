"""The rows of `store` and `store_vectors`, in a form that can be written back exactly."""

import json
import random
import struct
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, msgpack, structs

from tierscope_core.errors import Unreadable
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Database
from tierscope_core.kit.json_sieves import JsonSieves, text_is_before
from tierscope_core.kit.sql import TRUE, Sql, all_of, any_of, has, listed, sql
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.safety.nesting import too_deep
from tierscope_core.util.forks import forked_map, usable_cores

if TYPE_CHECKING:
    import sqlalchemy as sa

FactName = tuple[str, str]
"""An item's prefix and key."""
Cell = Any
"""A column's value as stored. An undo must put back the same type too, such as text or bytes."""
Read = Callable[[str, Mapping[str, object]], Sequence[Any]]

_BATCH = 100
_SCAN_BATCH = 2000
_MOST_SIFTED = 10_000
_MOST_DRAWN = 50_000
_SPAN = 25_000
_SPANS_WORTH_A_FORK = 4


class StoreVector(Struct, frozen=True):
    field_name: str
    embedding: Cell
    created_at: Cell
    updated_at: Cell

    def numbers(self) -> list[float]:
        if isinstance(self.embedding, bytes):
            return list(struct.unpack_from(f"<{len(self.embedding) // 4}f", self.embedding))
        try:
            return list(map(float, json.loads(self.embedding or "[]")))
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise Unreadable(
                f'A vector of "{self.field_name}" in the table store_vectors is damaged. '
                "Put its item again with the agent's library."
            ) from None


class StoreItem(Struct, frozen=True):
    prefix: str
    key: str
    value: Cell
    created_at: Cell
    updated_at: Cell
    expires_at: Cell = None
    ttl_minutes: Cell = None
    vectors: tuple[StoreVector, ...] = ()

    def decoded(self) -> dict[str, Any] | None:
        """None if the value is not a JSON object, or is nested past the limit."""
        try:
            value = _parsed(self.value)
        except (ValueError, TypeError, RecursionError):
            return None
        return value if isinstance(value, dict) and not too_deep(value, self.value) else None


class StoreTables:
    """It reads with plain SQL, since importing SQLAlchemy would take as long as a first page does."""

    def __init__(self, database: Database) -> None:
        self.postgres = database.dialect == "postgres"
        self.has_ttl = "expires_at" in database.columns["store"]
        self.has_vectors = "store_vectors" in database.columns
        self.sieves = JsonSieves(database, "store.value")  # json_each has a value too
        self._read = database.rows
        self._names = StoreItem.__struct_fields__[: 7 if self.has_ttl else 5]
        self._select = f"SELECT {self._columns(self._names)} FROM store"

    def scan(self, *where: Sql) -> Iterator[StoreItem]:
        """Without vectors, and in short reads along the primary key."""
        rest = TRUE
        while True:
            items = self._items("WHERE {} ORDER BY prefix, key LIMIT {}", all_of(rest, *where), _SCAN_BATCH)
            yield from items
            if len(items) < _SCAN_BATCH:
                return
            rest = sql("(prefix, key) > ({}, {})", items[-1].prefix, items[-1].key)

    def sifted(self, *sieves: Sql) -> Iterator[StoreItem]:
        """Like `scan`, for conditions that few items meet. A pass in stored order is far quicker."""

        def passing(span: Sql) -> list[StoreItem]:
            return self._items("WHERE {} LIMIT {}", all_of(span, *sieves), _MOST_SIFTED + 1)

        def packed(span: Sql) -> bytes:
            return msgpack.encode([structs.astuple(item) for item in passing(span)])

        found: dict[FactName, StoreItem] = {}
        *spans, last = list(self._spans()) or [TRUE]
        # Not threads, which would wait for each other at SQLite's allocator.
        workers = usable_cores() if len(spans) >= _SPANS_WORTH_A_FORK else 1
        with closing(forked_map(packed, spans, workers)) as parts:
            decoded = (starmap(StoreItem, msgpack.decode(part)) for part in parts)
            # The last is read last, for an item that has moved there from a part that was not read yet.
            for items in chain(decoded, map(passing, [last])):
                found |= {(item.prefix, item.key): item for item in items}
                if len(found) > _MOST_SIFTED:
                    return self.scan(*sieves)
        return map(found.__getitem__, sorted(found))

    def last_put(self, sieve: Sql) -> Iterator[StoreItem]:
        """Like `sifted`, but the newest rows come first, for a caller that stops early."""
        # In SQLite each put makes a new row.
        order = Sql("created_at DESC, prefix, key" if self.postgres else "rowid DESC")
        for span in reversed(list(self._spans())):
            start, size = 0, _SCAN_BATCH
            while True:
                items = self._items(
                    "WHERE {} ORDER BY {} LIMIT {} OFFSET {}", all_of(span, sieve), order, size, start
                )
                yield from items
                if len(items) < size:
                    break
                start, size = start + size, min(4 * size, _SPAN)

    def sample(self, size: int, total: int, where: Sql) -> list[StoreItem]:
        """About `size` of the `total` items that meet the condition, drawn from all over the table."""
        if self.postgres:
            percent = min(100.0, 100 * size / total)
            return self._items("TABLESAMPLE BERNOULLI ({}) REPEATABLE (0) WHERE {}", percent, where)
        [(low, high)] = self._rows("SELECT (SELECT min(rowid) FROM store), (SELECT max(rowid) FROM store)")
        rowids = range(low or 0, (high or 0) + 1)
        drawn = random.Random(0).sample(rowids, min(len(rowids), len(rowids) * size // total, _MOST_DRAWN))
        return self._items(
            "NOT INDEXED WHERE {}", all_of(Sql(f"rowid {LISTED}", (json.dumps(drawn),)), where)
        )

    def count(self, where: Sql) -> int:
        # SQLite counts a whole table without reading its rows only if there is no condition.
        return int(
            self._rows("SELECT count(*) FROM store {}", Sql("") if where is TRUE else sql("WHERE {}", where))[
                0
            ][0]
        )

    def counts(self) -> list[tuple[str, int]]:
        """By namespace."""
        return sorted(map(tuple, self._rows("SELECT prefix, count(*) FROM store GROUP BY prefix")))

    def prefixes(self) -> list[str]:
        return [prefix for (prefix,) in self._rows("SELECT DISTINCT prefix FROM store")]

    def outnumber(self, count: int) -> bool:
        return bool(self._rows("SELECT 1 FROM store LIMIT 1 OFFSET {}", count))

    def within(self, *prefixes: str | None) -> Sql:
        """The items of these namespaces. None stands for all."""
        return TRUE if None in prefixes else sql("prefix IN ({})", listed(prefixes))

    def labelled(self, label: str) -> Sql:
        """At least the items whose namespace has this label."""
        return all_of(has(Sql("prefix"), label), has(Sql("'.' || prefix || '.'"), f".{label}."))

    def put_from(self, moment: datetime) -> Sql:
        """At least the items whose row dates from this time or a later one."""
        if self.postgres:
            return sql("created_at >= {}", moment)
        # The plus keeps the column's type from turning the other side into a number.
        return sql("NOT {}", text_is_before(Sql("+created_at"), moment, in_utc=True))

    def each_of(self, names: Iterable[FactName], read: Read | None = None) -> Iterator[StoreItem]:
        """In the order given, without vectors, and without those that are gone."""
        for batch in batched(names, _BATCH):
            rows = (read or self._read)(*sql(f"{self._select} WHERE {{}}", _among(batch)).bound())
            items = {(item.prefix, item.key): item for item in self._as_items(rows)}
            yield from (items[name] for name in batch if name in items)

    def named(self, names: Iterable[FactName], read: Read | None = None) -> dict[FactName, StoreItem]:
        """With their vectors."""
        found: dict[FactName, StoreItem] = {}
        columns = self._columns(StoreVector.__struct_fields__)
        vectors = f"SELECT prefix, key, {columns} FROM store_vectors WHERE {{}}"
        for batch in batched(sorted(set(names)), _BATCH):
            held: dict[FactName, list[StoreVector]] = {}
            rows = (read or self._read)(*sql(vectors, _among(batch)).bound()) if self.has_vectors else ()
            for prefix, key, *row in rows:
                held.setdefault((prefix, key), []).append(StoreVector(*map(_plain, row)))
            for item in self.each_of(batch, read):
                found[item.prefix, item.key] = with_vectors(item, held.get((item.prefix, item.key), ()))
        return found

    def indexed(self, prefix: str | None, limit: int) -> list[StoreItem]:
        """A few items that have vectors. SQLite keeps the vectors of deleted items, which do not count."""
        if not self.has_vectors:
            return []
        names = self._rows(
            "SELECT v.prefix, v.key FROM store_vectors v JOIN store s USING (prefix, key)"
            " WHERE {} ORDER BY 1, 2 LIMIT {}",
            TRUE if prefix is None else sql("v.prefix = {}", prefix),
            limit,
        )
        return list(self.named(map(tuple, names)).values())

    def field_names(self) -> list[str]:
        rows = self._rows("SELECT DISTINCT field_name FROM store_vectors") if self.has_vectors else []
        return [name for (name,) in rows]

    def put(
        self,
        connection: "sa.Connection",
        items: Mapping[FactName, StoreItem | None],
        existing: Container[FactName],
    ) -> None:
        """None removes an item. The agent waits meanwhile, so each statement takes all its rows at once."""
        import sqlalchemy as sa

        where = "WHERE prefix = :prefix AND key = :key"
        keys = {name: {"prefix": name[0], "key": name[1]} for name in items}
        kept = {name: item for name, item in items.items() if item}
        rows = {
            name: {column: getattr(item, column) for column in self._names} for name, item in kept.items()
        }
        vectors = [keys[name] | structs.asdict(v) for name, item in kept.items() for v in item.vectors]
        assignments = ", ".join(f"{column} = :{column}" for column in self._names[2:])
        for statement, values in (
            (f"DELETE FROM store_vectors {where}", list(keys.values()) if self.has_vectors else []),
            (f"DELETE FROM store {where}", [keys[name] for name in items if name not in kept]),
            (f"UPDATE store SET {assignments} {where}", [rows[name] for name in rows if name in existing]),
            (_insert("store", self._names), [rows[name] for name in rows if name not in existing]),
            (_insert("store_vectors", ("prefix", "key", *StoreVector.__struct_fields__)), vectors),
        ):
            if values:
                connection.execute(sa.text(statement), values)

    def time(self, moment: datetime, *, exact: bool = False) -> str:
        """As the library spells it: SQLite compares these as text."""
        moment = moment.astimezone(UTC)
        if self.postgres:
            return moment.isoformat()
        return moment.isoformat(" ") if exact else f"{moment:%Y-%m-%d %H:%M:%S}"

    def packed(self, numbers: Sequence[float]) -> bytes | str:
        return json.dumps(list(numbers)) if self.postgres else struct.pack(f"<{len(numbers)}f", *numbers)

    def _spans(self) -> Iterator[Sql]:
        """Parts of the table in stored order. The agent may have to wait while SQLite reads one."""
        if self.postgres:
            yield TRUE
            return
        [(low,)] = self._rows("SELECT min(rowid) FROM store")
        while low is not None:
            [(after,)] = self._rows("SELECT min(rowid) FROM store WHERE rowid >= {}", low + _SPAN)
            # An item that is put again meanwhile moves to the end.
            yield sql("rowid BETWEEN {} AND {}", low, after - 1) if after else sql("rowid >= {}", low)
            low = after

    def _rows(self, template: str, *parts: object) -> Sequence[Any]:
        return self._read(*sql(template, *parts).bound())

    def _items(self, clauses: str, *parts: object) -> list[StoreItem]:
        return self._as_items(self._rows(f"{self._select} {clauses}", *parts))

    def _as_items(self, rows: Sequence[Any]) -> list[StoreItem]:
        return list(starmap(StoreItem, (map(_plain, row) for row in rows) if self.postgres else rows))

    def _columns(self, names: Sequence[str]) -> str:
        as_text = ("value", "embedding") if self.postgres else ()
        return ", ".join(f"CAST({name} AS text)" if name in as_text else name for name in names)


def _among(names: Sequence[FactName]) -> Sql:
    """Both databases look each of these up by the key."""
    return any_of(*(sql("prefix = {} AND key = {}", *name) for name in names))


def with_vectors(item: StoreItem, vectors: Iterable[StoreVector]) -> StoreItem:
    return structs.replace(item, vectors=tuple(sorted(vectors, key=lambda vector: vector.field_name)))


def _insert(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"


def _parsed(text: Cell) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:  # it is several times as quick, but refuses a NaN or a lone surrogate
        return json.loads(text)


def _plain(value: Any) -> Any:
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
