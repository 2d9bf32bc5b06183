"""The rows of `store` and `store_vectors`, in a form that can be written back exactly."""

import json
import struct
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, structs

from tierscope_core.errors import Unreadable
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Database, Fetch
from tierscope_core.kit.json_sieves import JsonSieves, Sieve
from tierscope_core.safety.nesting import too_deep

FactName = tuple[str, str]
"""An item's prefix and key."""
Cell = Any
"""A column's value as stored. An undo must put back the same type too, such as text or bytes."""

PREFIX, KEY = sa.column("prefix", sa.Text), sa.column("key", sa.Text)
ITEMS, VECTORS = sa.table("store"), sa.table("store_vectors")
_BATCH = 100
_SCAN_BATCH = 2000
_ROWID = sa.column("rowid", sa.Integer)
_SPAN = 100_000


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
            value = json.loads(self.value)
        except (ValueError, TypeError, RecursionError):
            return None
        return value if isinstance(value, dict) and not too_deep(value, self.value) else None


class StoreTables:
    def __init__(self, database: Database) -> None:
        self.postgres = database.dialect == "postgres"
        self.has_ttl = "expires_at" in database.columns["store"]
        self.has_vectors = "store_vectors" in database.columns
        self.sieves = JsonSieves(database, "store.value")  # json_each has a value too
        self._fetch = database.fetch
        self._names = StoreItem.__struct_fields__[: 7 if self.has_ttl else 5]
        self._items = sa.select(*map(self._column, self._names)).select_from(ITEMS)

    def scan(self, *where: sa.ColumnElement[bool]) -> Iterator[StoreItem]:
        """Without vectors, and in short reads along the primary key."""
        first = query = self._items.where(*where).order_by(PREFIX, KEY).limit(_SCAN_BATCH)
        while True:
            rows = self._fetch(query)
            yield from (StoreItem(*map(_plain, row)) for row in rows)
            if len(rows) < _SCAN_BATCH:
                return
            query = first.where(sa.tuple_(PREFIX, KEY) > tuple(rows[-1][:2]))

    def sifted(self, *sieves: Sieve) -> Iterator[StoreItem]:
        """Like `scan`, for conditions that few items meet. One pass in stored order is far quicker."""
        rows: dict[FactName, Any] = {}
        for span in self.spans():
            query = self._items.where(span, *sieves).limit(_SCAN_BATCH + 1)
            rows |= {(row[0], row[1]): row for row in self._fetch(query)}
            if len(rows) > _SCAN_BATCH:
                return self.scan(*sieves)
        return (StoreItem(*map(_plain, rows[name])) for name in sorted(rows))

    def last_put(self, sieve: Sieve) -> Iterator[StoreItem]:
        """Like `sifted`, but the newest rows come first, for a caller that stops early."""
        # In SQLite each put makes a new row.
        order = [sa.column("created_at").desc(), PREFIX, KEY] if self.postgres else [_ROWID.desc()]
        for span in reversed(list(self.spans())):
            query, start, size = self._items.where(span, sieve).order_by(*order), 0, _SCAN_BATCH
            while True:
                rows = self._fetch(query.offset(start).limit(size))
                yield from (StoreItem(*map(_plain, row)) for row in rows)
                if len(rows) < size:
                    break
                start, size = start + size, min(4 * size, _SPAN)

    def spans(self) -> Iterator[Sieve]:
        """Parts of the table in stored order. The agent may have to wait while SQLite reads one."""
        if self.postgres:
            yield sa.true()
            return
        following = sa.select(sa.func.min(_ROWID)).select_from(ITEMS)
        [(low,)] = self._fetch(following)
        while low is not None:
            yield _ROWID.between(low, low + _SPAN - 1)
            [(low,)] = self._fetch(following.where(low + _SPAN <= _ROWID))

    def outnumber(self, count: int) -> bool:
        return bool(self._fetch(sa.select(1).select_from(ITEMS).offset(count).limit(1)))

    def labelled(self, label: str) -> Sieve:
        """At least the items whose namespace has this label."""
        if not label.isprintable():
            return sa.true()
        position = sa.func.strpos if self.postgres else sa.func.instr
        return (position(PREFIX, label) > 0) & (position("." + PREFIX + ".", f".{label}.") > 0)

    def named(self, names: Iterable[FactName], fetch: Fetch | None = None) -> dict[FactName, StoreItem]:
        """With their vectors."""
        fetch = fetch or self._fetch
        found: dict[FactName, StoreItem] = {}
        vectors = sa.select(PREFIX, KEY, *map(self._column, StoreVector.__struct_fields__)).select_from(
            VECTORS
        )
        for batch in map(set, batched(sorted(set(names)), _BATCH)):
            # Several namespaces at once, since each user has one. Both databases look these up by the key.
            where = PREFIX.in_({prefix for prefix, _ in batch}), KEY.in_({key for _, key in batch})
            held: dict[FactName, list[StoreVector]] = {}
            for prefix, key, *row in fetch(vectors.where(*where)) if self.has_vectors else ():
                held.setdefault((prefix, key), []).append(StoreVector(*map(_plain, row)))
            for row in fetch(self._items.where(*where)):
                if (name := (row[0], row[1])) in batch:
                    found[name] = with_vectors(StoreItem(*map(_plain, row)), held.get(name, ()))
        return found

    def indexed(self, prefix: str | None, limit: int) -> list[StoreItem]:
        """A few items that have vectors. SQLite keeps the vectors of deleted items, which do not count."""
        if not self.has_vectors:
            return []
        query = sa.text(
            "SELECT v.prefix, v.key FROM store_vectors v JOIN store s USING (prefix, key)"
            f" {'' if prefix is None else 'WHERE v.prefix = :prefix'} ORDER BY 1, 2 LIMIT {limit}"
        )
        names = self._fetch(query if prefix is None else query.bindparams(prefix=prefix))
        return list(self.named(map(tuple, names)).values())

    def field_names(self) -> list[str]:
        query = sa.select(sa.column("field_name", sa.Text)).select_from(VECTORS).distinct()
        return [name for (name,) in self._fetch(query)] if self.has_vectors else []

    def put(
        self,
        connection: sa.Connection,
        items: Mapping[FactName, StoreItem | None],
        existing: Container[FactName],
    ) -> None:
        """None removes an item. The agent waits meanwhile, so each statement takes all its rows at once."""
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

    def _column(self, name: str) -> sa.ColumnElement[Any]:
        column: sa.ColumnElement[Any] = sa.column(name)
        return sa.cast(column, sa.Text) if self.postgres and name in ("value", "embedding") else column


def with_vectors(item: StoreItem, vectors: Iterable[StoreVector]) -> StoreItem:
    return structs.replace(item, vectors=tuple(sorted(vectors, key=lambda vector: vector.field_name)))


def _insert(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"


def _plain(value: Any) -> Any:
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
