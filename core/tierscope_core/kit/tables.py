"""A library's rows exactly as stored, in SQLite or PostgreSQL, so that an undo can put them back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Database, Fetch
from tierscope_core.safety.nesting import too_deep
from tierscope_core.util.times import stored_time

Row = dict[str, Any]
"""By column. From PostgreSQL every value is a text, as the server spells it and will read it again."""
Key = tuple[Any, ...]

_PAGE = 1000


class Tables:
    def __init__(self, database: Database, keys: Mapping[str, Sequence[str]]) -> None:
        """`keys` has the primary key of each table. One that the database lacks is left out."""
        self.database = database
        self.keys = {name: tuple(key) for name, key in keys.items() if name in database.columns}
        self._tables = {
            name: sa.table(name, *map(sa.column, sorted(database.columns[name]))) for name in self.keys
        }

    def __contains__(self, table: str) -> bool:
        return table in self.keys

    def __getitem__(self, table: str) -> sa.TableClause:
        """For a query of your own, such as a count."""
        return self._tables[table]

    def key(self, table: str, row: Row) -> Key:
        return tuple(row[column] for column in self.keys[table])

    def rows(
        self,
        table: str,
        *where: sa.ColumnElement[bool],
        order: Sequence[Any] = (),
        limit: int | None = None,
        fetch: Fetch | None = None,
        **equal: Any,
    ) -> list[Row]:
        """By default in the order of the key. `fetch` reads within a transaction."""
        its = self[table]
        is_text = self.database.dialect == "postgres"
        query = sa.select(*(sa.cast(c, sa.Text).label(f"{c.name}_") if is_text else c for c in its.c))
        query = query.where(*where, *(its.c[column] == _bound(value) for column, value in equal.items()))
        query = query.order_by(*(order or (its.c[column] for column in self.keys[table]))).limit(limit)
        names = its.c.keys()
        return [dict(zip(names, row, strict=True)) for row in (fetch or self.database.fetch)(query)]

    def scan(self, table: str, *where: sa.ColumnElement[bool], **equal: Any) -> Iterator[Row]:
        """Every row that fits, a page at a time, with no lock held in between."""
        columns, after = self._key_columns(table), list[sa.ColumnElement[bool]]()
        while page := self.rows(table, *where, *after, limit=_PAGE, **equal):
            yield from page
            if len(page) < _PAGE:
                return
            after = [columns > sa.tuple_(*map(_bound, self.key(table, page[-1])))]

    def named(self, table: str, keys: Sequence[Key], fetch: Fetch | None = None) -> dict[Key, Row]:
        """The rows that have these keys."""
        its, found = self[table], []
        for some in batched(keys, 100):
            # SQLite does not use an index for a list of tuples.
            fits = (sa.and_(*self._is(its, table, key)) for key in some)
            found += self.rows(table, sa.or_(*fits), fetch=fetch)
        return {self.key(table, row): row for row in found}

    def put(self, connection: sa.Connection, table: str, before: Row | None, after: Row | None) -> None:
        """A row that stays is updated, since a delete might cascade."""
        its = self[table]
        values = {column: _bound(value) for column, value in (after or {}).items()}
        if before is None:
            connection.execute(sa.insert(its).values(values))
            return
        where = self._is(its, table, self.key(table, before))
        changed = {
            column: value for column, value in values.items() if after and after[column] != before[column]
        }
        connection.execute(
            sa.update(its).where(*where).values(changed) if after else sa.delete(its).where(*where)
        )

    def same(self, one: Row | None, other: Row | None) -> bool:
        """PostgreSQL spells JSON and times its own way, so there they are compared by what they mean."""
        if one is None or other is None or one == other or self.database.dialect == "sqlite":
            return one == other
        return all(_means_the_same(value, other.get(column)) for column, value in one.items())

    def _key_columns(self, table: str) -> sa.Tuple:
        return sa.tuple_(*(self[table].c[column] for column in self.keys[table]))

    def _is(self, its: sa.TableClause, table: str, key: Key) -> list[sa.ColumnElement[bool]]:
        return [its.c[column] == _bound(value) for column, value in zip(self.keys[table], key, strict=True)]


def json_in(cell: Any) -> Any:
    """What a cell of JSON holds. None if it is empty or is no JSON."""
    try:
        value = json.loads(cell)
    except (TypeError, ValueError, RecursionError):
        return None
    return None if too_deep(value, str(cell)) else value


def _bound(value: Any) -> sa.ColumnElement[Any]:
    """With no type, so that PostgreSQL reads a text as whatever its column is."""
    return sa.null() if value is None else sa.bindparam(None, value, type_=_Untyped())


class _Untyped(sa.types.UserDefinedType[Any]):
    cache_ok = True


def _means_the_same(one: Any, other: Any) -> bool:
    if one == other or one is None or other is None:
        return bool(one == other)
    if (parsed := json_in(str(one))) is not None:
        return bool(parsed == json_in(str(other)))
    return stored_time(one) is not None and stored_time(one) == stored_time(other)
