"""Read one kind of value, such as the owner, for every row, without building a fact for each."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, TypeVar

from tierscope_backends.chroma.rows import (
    ARRAYS_TABLE,
    DOCUMENT_KEY,
    IDS_PER_READ,
    VALUE,
    VALUE_COLUMNS,
    each_row,
    has_value_indexes,
    value_tables,
)
from tierscope_backends.mem0.layout import LEMMAS_KEY
from tierscope_core.facts import same_value
from tierscope_core.forgetting import BLANK
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import Conventions, Reader, Role
from tierscope_core.util.times import stored_time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NONE = -(2**63)
# Rowids come in runs, but deletions can leave wide gaps between them.
_ROWS_IN_A_PAGE = 64
_EMPTY_PAGE = array("q", [_NONE] * _ROWS_IN_A_PAGE)
Column = TypeVar("Column", bound=MutableMapping[int, Any])

_VALUES_TABLE = "embedding_metadata"


class TimeColumn(MutableMapping[int, datetime]):
    """A time for each row, in a twelfth of the memory that a dict of datetimes takes."""

    def __init__(self) -> None:
        self._pages: dict[int, array[int]] = {}

    def microseconds(self, rowid: int) -> int:
        """A sort key that is quicker and smaller than the time itself."""
        return self._pages.get(rowid // _ROWS_IN_A_PAGE, _EMPTY_PAGE)[rowid % _ROWS_IN_A_PAGE]

    def __contains__(self, rowid: object) -> bool:
        return isinstance(rowid, int) and self.microseconds(rowid) != _NONE

    def __getitem__(self, rowid: int) -> datetime:
        if (since_epoch := self.microseconds(rowid)) == _NONE:
            raise KeyError(rowid)
        return _EPOCH + since_epoch * _MICROSECOND

    def __setitem__(self, rowid: int, moment: datetime) -> None:
        number = rowid // _ROWS_IN_A_PAGE
        page = self._pages.get(number) or self._pages.setdefault(number, _EMPTY_PAGE[:])
        page[rowid % _ROWS_IN_A_PAGE] = (moment - _EPOCH) // _MICROSECOND

    def __delitem__(self, rowid: int) -> None:
        self._pages[rowid // _ROWS_IN_A_PAGE][rowid % _ROWS_IN_A_PAGE] = _NONE

    def __iter__(self) -> Iterator[int]:
        for number, page in self._pages.items():
            yield from (number * _ROWS_IN_A_PAGE + at for at, held in enumerate(page) if held != _NONE)

    def __len__(self) -> int:
        return sum(_ROWS_IN_A_PAGE - page.count(_NONE) for page in self._pages.values())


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
        """The rows with this name under any key of the role. None if there are more than `limit`."""
        # A name may be stored as a number, which these columns compare with its digits.
        given, found = name.encode(errors="surrogatepass"), set[int]()
        equal = [f"{column} = CAST(? AS TEXT)" for column in VALUE_COLUMNS]
        if has_value_indexes(self._database):
            for key, condition in product(self.readers(role), equal):
                select = f"SELECT id FROM {_VALUES_TABLE} WHERE key = ? AND {condition} LIMIT ?"
                found.update(rowid for (rowid,) in self._database.rows(select, key, given, limit + 1))
        else:
            anywhere = f"({' OR '.join(equal)})"
            rows = each_row(self._database, _VALUES_TABLE, "id, key", anywhere, *[given] * len(equal))
            found.update(rowid for rowid, key in rows if self._conventions.readers(role, [key]))
        return sorted(found) if len(found) <= limit else None

    def surely_all_owned(self) -> bool:
        """Whether the value index alone shows that one key names the owner of every row."""
        if not has_value_indexes(self._database):
            return False
        select = (
            f"SELECT count(*) = (SELECT count(*) FROM embeddings) FROM {_VALUES_TABLE}"
            " WHERE key = ? AND string_value BETWEEN '!' AND '~' AND NOT instr(string_value, ?)"
        )
        return any(self._database.rows(select, key, BLANK)[0][0] for key in self.readers("owner"))

    def created(self, needed: Sequence[int]) -> TimeColumn:
        created = self._first_usable(self.readers("created"), TimeColumn)
        if not all(map(created.__contains__, needed)):
            read = _remembering(stored_time)
            for rowid, text in each_row(self._database, "embeddings", "id, created_at"):
                if rowid not in created and (moment := read(text)):
                    created[rowid] = moment
        return created

    def expiry(self) -> TimeColumn:
        """An expiry depends on several keys, so these are read together for each row that has one."""
        own = [*self.readers("expires"), *self.readers("ttl")]
        rowids = sorted({rowid for rowid, _, _ in self._values(_VALUES_TABLE, own)})
        keys = json.dumps([*own, *self.readers("created"), LEMMAS_KEY])
        read_time, expiry = _remembering(stored_time), TimeColumn()
        # A list or `true` is an unreadable expiry, which differs from having none.
        tables = {_VALUES_TABLE: f"coalesce({VALUE}, iif(bool_value, 'a flag', NULL))"}
        tables |= {ARRAYS_TABLE: "'a list'"} if self._list_keys else {}
        for some in map(json.dumps, batched(rowids, IDS_PER_READ)):
            metadata: dict[int, dict[str, Any]] = defaultdict(dict)
            for table, value_of in tables.items():
                select = f"SELECT id, key, {value_of} FROM {table} WHERE id {LISTED} AND +key {LISTED}"
                for rowid, key, value in self._database.rows(select, some, keys):
                    metadata[rowid][key] = value
            select = f"SELECT id, created_at FROM embeddings WHERE id {LISTED}"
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
            for rowid, value, flag in each_row(self._database, table, f"id, {VALUE}, bool_value", *named)
            if same_value(bool(flag) if value is None and flag is not None else value, wanted)
        }

    def readers(self, role: Role) -> dict[str, Reader]:
        return dict(self._conventions.readers(role, self._keys | self._list_keys))

    def _first_usable(self, readers: dict[str, Reader], empty: Callable[[], Column]) -> Column:
        by_key = {key: empty() for key in readers}
        for rowid, key, value in self._values(_VALUES_TABLE, [key for key in readers if key in self._keys]):
            if (meaning := readers[key](value)) is not None:
                by_key[key][rowid] = meaning
        lists: dict[tuple[int, str], list[Any]] = {}
        for rowid, key, value in self._values(
            ARRAYS_TABLE, [key for key in readers if key in self._list_keys]
        ):
            lists.setdefault((rowid, key), []).append(value)
        for (rowid, key), items in lists.items():
            if (meaning := readers[key](items)) is not None:
                by_key[key][rowid] = meaning

        column = by_key.popitem()[1] if by_key else empty()
        while by_key:
            column.update(by_key.popitem()[1])
        return column

    def _values(self, table: str, keys: list[str]) -> Iterable[Any]:
        wanted = f"key IN ({', '.join('?' * len(keys))})"
        return each_row(self._database, table, f"id, key, {VALUE}", wanted, *keys) if keys else ()

    @cached_property
    def _keys(self) -> set[str]:
        if has_value_indexes(self._database):
            return self._indexed_keys(_VALUES_TABLE)
        return {key for (key,) in each_row(self._database, _VALUES_TABLE, "DISTINCT key")}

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
