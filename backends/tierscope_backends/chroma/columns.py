"""Read one kind of value, such as the owner, for every row, without building a fact for each."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, TypeVar

from tierscope_backends.chroma.rows import (
    ARRAYS_TABLE,
    DOCUMENT_KEY,
    IDS_PER_READ,
    VALUE,
    VALUE_COLUMNS,
    has_value_indexes,
    rows_in_chunks,
    value_tables,
)
from tierscope_backends.chroma.time_column import TimeColumn
from tierscope_backends.mem0.layout import LEMMAS_KEY
from tierscope_core.facts import same_value
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import Conventions, Reader, Role
from tierscope_core.util.times import stored_time

Column = TypeVar("Column", bound=MutableMapping[int, Any])

_VALUES_TABLE = "embedding_metadata"


class MetadataColumns:
    """Each method maps rowids to values, without the rows that have none. Valid until the store changes."""

    def __init__(self, database: SqliteFile, conventions: Conventions) -> None:
        self._database = database
        self._conventions = conventions

    def names(self, role: Role) -> dict[int, str]:
        """For a role whose values repeat, such as the owner. Each distinct value is parsed only once."""
        readers = self.readers(role)
        return self._first_usable({key: _remembering(read) for key, read in readers.items()}, dict[int, str])

    def mentions(self, role: Role, name: str, limit: int) -> list[int] | None:
        """The rows with this name under any key of the role, from the value indexes.

        Returns None if there are more than `limit`, or no such indexes.
        """
        if not has_value_indexes(self._database):
            return None
        # A name may be stored as a number, which these columns compare with its digits.
        given, found = name.encode(errors="surrogatepass"), set[int]()
        for key, column in product(self.readers(role), VALUE_COLUMNS):
            select = f"SELECT id FROM {_VALUES_TABLE} WHERE key = ? AND {column} = CAST(? AS TEXT) LIMIT ?"
            found.update(rowid for (rowid,) in self._database.rows(select, key, given, limit + 1))
        return sorted(found) if len(found) <= limit else None

    def created(self, needed: Sequence[int]) -> TimeColumn:
        created = self._first_usable(self.readers("created"), TimeColumn)
        if not all(map(created.__contains__, needed)):
            read = _remembering(stored_time)
            for rows in rows_in_chunks(self._database, "embeddings", "id, created_at"):
                created.update(
                    (rowid, moment) for rowid, text in rows if rowid not in created and (moment := read(text))
                )
        return created

    def expiry(self) -> TimeColumn:
        """An expiry depends on several keys, so these are read together for each row that has one."""
        own = [*self.readers("expires"), *self.readers("ttl")]
        rowids = sorted({rowid for rows in self._values(_VALUES_TABLE, own) for rowid, _, _ in rows})
        keys = json.dumps([*own, *self.readers("created"), LEMMAS_KEY])
        listed, read_time, expiry = (
            "IN (SELECT value FROM json_each(?))",
            _remembering(stored_time),
            TimeColumn(),
        )
        # A list or `true` is an unreadable expiry, which differs from having none.
        tables = {_VALUES_TABLE: f"coalesce({VALUE}, iif(bool_value, 'a flag', NULL))"}
        tables |= {ARRAYS_TABLE: "'a list'"} if self._list_keys else {}
        for some in map(json.dumps, batched(rowids, IDS_PER_READ)):
            metadata: dict[int, dict[str, Any]] = defaultdict(dict)
            for table, value_of in tables.items():
                select = f"SELECT id, key, {value_of} FROM {table} WHERE id {listed} AND +key {listed}"
                for rowid, key, value in self._database.rows(select, some, keys):
                    metadata[rowid][key] = value
            select = f"SELECT id, created_at FROM embeddings WHERE id {listed}"
            for rowid, inserted_at in self._database.rows(select, some):
                if moment := self._conventions.expiry(metadata[rowid], read_time(inserted_at)).at:
                    expiry[rowid] = moment
        return expiry

    def text_holds(self, part: str) -> dict[int, bool]:
        folded = part.casefold()

        def holds(value: object) -> bool | None:
            return folded in value.casefold() if isinstance(value, str) else None

        keys = list(self.readers("text"))
        first = [key for key in keys if self._conventions.outranks_document(key)]
        return self._first_usable(dict.fromkeys([*first, DOCUMENT_KEY, *keys], holds), dict[int, bool])

    def has_value(self, key: str, wanted: object) -> dict[int, bool]:
        # As bytes, because sqlite3 refuses the lone surrogates that a mistyped argument can hold.
        named = ("key = CAST(? AS TEXT)", key.encode(errors="surrogatepass"))
        return {
            rowid: True
            for table in (value_tables(self._database) if key != DOCUMENT_KEY else ())
            for rows in rows_in_chunks(self._database, table, f"id, {VALUE}, bool_value", *named)
            for rowid, value, flag in rows
            if same_value(bool(flag) if value is None and flag is not None else value, wanted)
        }

    def readers(self, role: Role) -> dict[str, Reader]:
        return dict(self._conventions.readers(role, self._keys | self._list_keys))

    def _first_usable(self, readers: dict[str, Reader], empty: Callable[[], Column]) -> Column:
        by_key = {key: empty() for key in readers}
        for rows in self._values(_VALUES_TABLE, [key for key in readers if key in self._keys]):
            for rowid, key, value in rows:
                if (meaning := readers[key](value)) is not None:
                    by_key[key][rowid] = meaning
        lists: dict[tuple[int, str], list[Any]] = {}
        for rows in self._values(ARRAYS_TABLE, [key for key in readers if key in self._list_keys]):
            for rowid, key, value in rows:
                lists.setdefault((rowid, key), []).append(value)
        for (rowid, key), items in lists.items():
            if (meaning := readers[key](items)) is not None:
                by_key[key][rowid] = meaning

        column = by_key.popitem()[1] if by_key else empty()
        while by_key:
            column.update(by_key.popitem()[1])
        return column

    def _values(self, table: str, keys: list[str]) -> Iterator[list[Any]]:
        if keys:
            wanted = f"key IN ({', '.join('?' * len(keys))})"
            yield from rows_in_chunks(self._database, table, f"id, key, {VALUE}", wanted, *keys)

    @cached_property
    def _keys(self) -> set[str]:
        if has_value_indexes(self._database):
            return self._indexed_keys(_VALUES_TABLE)
        return {
            key for rows in rows_in_chunks(self._database, _VALUES_TABLE, "DISTINCT key") for (key,) in rows
        }

    @cached_property
    def _list_keys(self) -> set[str]:
        return self._indexed_keys(ARRAYS_TABLE) if self._database.has(ARRAYS_TABLE) else set()

    def _indexed_keys(self, table: str) -> set[str]:
        """List the keys by skipping through the value indexes. Booleans have no index, and are not needed."""
        keys = set()
        for column in VALUE_COLUMNS:
            following = f"SELECT min(key) FROM {table} WHERE {column} IS NOT NULL AND key >"
            hops = self._database.rows(
                f"WITH RECURSIVE hops(found) AS (SELECT ({following}= '')"
                f" UNION ALL SELECT ({following} found) FROM hops WHERE found IS NOT NULL)"
                " SELECT found FROM hops WHERE found IS NOT NULL"
            )
            keys |= {key for (key,) in hops}
        return keys


def _remembering(read: Reader) -> Reader:
    cached = lru_cache(maxsize=50_000, typed=True)(read)
    return lambda value: read(value) if isinstance(value, list) else cached(value)
