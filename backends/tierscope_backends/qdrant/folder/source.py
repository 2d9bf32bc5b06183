"""A folder's collections and points."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from tierscope_backends.qdrant.folder.names import CATALOG, COLLECTIONS, POINTS
from tierscope_backends.qdrant.folder.pickled import read_key, read_point, write_key
from tierscope_backends.qdrant.points import Layout, Point, point_id, read_layout
from tierscope_backends.qdrant.source import PointSource
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.errors import SourceError, Unreadable
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED, table_columns
from tierscope_core.kit.sqlite_file import SqliteFile

_BLOB = "coalesce(CAST(point AS BLOB), x'')"
_ROWS_PER_READ = 2000
_MOST_SPANS = 20
_KNOWN_KEYS = {"collections", "aliases", "text_indexes"}

T = TypeVar("T")
Span = tuple[int, int]
"""The rowids above the first, up to the second."""


class Record(NamedTuple):
    rowid: int
    key: str
    data: bytes


class FolderSource(PointSource):
    """An old client on Python 3.14 gave a point a second key. As for the client, the later row counts."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.on_unreadable: Callable[[str], None] = lambda problem: None
        self._files: dict[str, SqliteFile] = {}
        self._unreadable: dict[str, tuple[str | None, list[int]]] = {}
        """By collection: the file's revision at the last whole scan, and the rowids that were left out."""

    def read_layouts(self) -> dict[str, Layout]:
        return {name: layout for name, layout in self._listed().items() if self._path(name).is_file()}

    def files(self) -> dict[str, SqliteFile]:
        return {name: self.file(name) for name in self.read_layouts()}

    def file(self, collection: str) -> SqliteFile:
        if collection not in self._files:
            self._files[collection] = SqliteFile(self._path(collection))
        return self._files[collection]

    def count(self, collection: StoredCollection) -> int:
        # A key begins with its protocol, and "gAS" and "gAR" are protocol 4.
        [(count, mixed)] = self.file(collection.id).rows(
            "SELECT count(*), EXISTS (SELECT 1 FROM points WHERE id >= 'gAU') FROM points"
        )
        return int(count) - (len(self.outdated(collection.id)) if mixed else 0)

    def records(self, collection: str, ids: Collection[str]) -> dict[str, Record]:
        found: dict[str, Record] = {}
        for some in batched(dict.fromkeys(ids), _ROWS_PER_READ):
            keys = {key: id for id in some for key in keys_of(id)}
            select = f"SELECT rowid, id, {_BLOB} FROM points WHERE id {LISTED} ORDER BY rowid"
            found |= {
                keys[row[1]]: Record(*row) for row in self.file(collection).rows(select, json.dumps([*keys]))
            }
        return found

    def points(self, collection: str, ids: Collection[str], *, vectors: bool = True) -> dict[str, Point]:
        found = {}
        for some in batched(ids, _ROWS_PER_READ):
            for id, record in self.records(collection, some).items():
                if point := self._read(collection, record, vectors=vectors):
                    found[id] = point
        return found

    def named(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, VectorRow]:
        return {id: point.row for id, point in self.points(collection.id, ids, vectors=False).items()}

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        revision, unreadable = self.file(collection.id).revision(), list[int]()
        yield from self.rows_where(collection, lambda data: True, unreadable.append)
        self._unreadable[collection.id] = revision, unreadable

    def rows_where(
        self,
        collection: StoredCollection,
        may_match: Callable[[bytes], bool],
        left_out: Callable[[int], None] = lambda rowid: None,
    ) -> Iterator[VectorRow]:
        """Yield rows, the last written first. `may_match` spares the decoding of the others."""
        for record in self.each(collection.id):
            if may_match(record.data):
                if point := self._read(collection.id, record):
                    yield point.row
                else:
                    left_out(record.rowid)

    def each(self, collection: str) -> Iterator[Record]:
        """Yield records, the last written first."""
        records = (each for span in self.spans(collection) for each in self.between(collection, span))
        return one_for_each_point(records, lambda record: record.key)

    def spans(self, collection: str) -> list[Span]:
        """The rowids in the order to read them: the last written first, and then any that have come since.

        A point that the agent rewrites meanwhile moves to the end.
        """
        select = "SELECT coalesce(max(rowid), 0) FROM points"
        [(top,)] = self.file(collection).rows(select)
        size = max(_ROWS_PER_READ, top // _MOST_SPANS)
        return [*((last - size, last) for last in range(top, 0, -size)), (top - 1, 2**63 - 1)]

    def between(self, collection: str, span: Span, skip: int = 0) -> Iterator[Record]:
        """Yield a span's records, the last first, without the first `skip` bytes of each point."""
        select = (
            f"SELECT rowid, id, substr({_BLOB}, {skip + 1}) FROM points WHERE rowid > ? AND rowid <= ? "
            "ORDER BY rowid DESC LIMIT ?"
        )
        (floor, last), size = span, 50
        while rows := self.file(collection).rows(select, floor, last, size):
            yield from (Record(rowid, key, data or b"") for rowid, key, data in rows)
            last, size = rows[-1][0] - 1, min(4 * size, _ROWS_PER_READ)

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return list(islice(self.rows(collection), limit))

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        keys = self.file(collection.id).rows("SELECT id FROM points ORDER BY rowid LIMIT ?", limit)
        return list(self.named(collection, [id for (key,) in keys if (id := read_key(key))]).values())

    def outdated(self, collection: str) -> list[int]:
        """Return the rowids of the copies that a later row of the same point has replaced."""
        rows = self.file(collection).rows("SELECT rowid, id FROM points ORDER BY rowid")
        latest = {_in_protocol_4(key): rowid for rowid, key in rows}
        return [rowid for rowid, key in rows if latest[_in_protocol_4(key)] != rowid]

    def gaps(self) -> Iterator[str]:
        found = {each.name: each for each in self.catalog()}
        for name in self._listed():
            if name not in found:
                yield f"{self._path(name)} is missing, so that collection was not read."
                continue
            revision, _ = self._unreadable.get(name, (None, []))
            if revision is None or revision != self.file(name).revision():
                for _ in self.rows(found[name]):
                    pass
            if rowids := self._unreadable[name][1]:
                yield (
                    f"{self._path(name)}: {len(rowids):,} of its points cannot be read, "
                    f"such as the one with rowid {rowids[0]}."
                )

    def newer_part(self) -> Path | None:
        """Return a file that has parts which no tested client writes."""
        if self._catalog().keys() - _KNOWN_KEYS:
            return self.folder / CATALOG
        paths = (file.path for file in self.files().values())
        return next((path for path in paths if table_columns(path) != {"points": {"id", "point"}}), None)

    def _read(self, collection: str, record: Record, *, vectors: bool = False) -> Point | None:
        try:
            return read_point(record.data, vectors=vectors)
        except Unreadable as error:
            self.on_unreadable(f"{self._path(collection)}: a point is left out, because {error}.")
            return None

    def _listed(self) -> dict[str, Layout]:
        with suppress(msgspec.ValidationError):
            listed = msgspec.convert(self._catalog().get("collections"), dict[str, dict[str, Any]])
            return {name: read_layout(params) for name, params in listed.items()}
        raise SourceError(f"{self.folder / CATALOG}: its collections are not in a form that tierscope knows.")

    def _catalog(self) -> dict[str, Any]:
        path = self.folder / CATALOG
        try:
            return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        except OSError as error:
            raise SourceError(f"{path}: {error.strerror}. Qdrant lists its collections there.") from error
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise SourceError(f"{path}: it is damaged or half written. Try again, or restore it.") from error

    def _path(self, collection: str) -> Path:
        if (
            not collection
            or "\0" in collection
            or collection.startswith("/")
            or ".." in collection.split("/")
        ):
            raise SourceError(f"{self.folder / CATALOG}: a collection's name leads out of the folder.")
        return self.folder / COLLECTIONS / collection / POINTS


def keys_of(id: str) -> list[str]:
    """The keys that a point may be under, the usual one first."""
    return [write_key(point_id(id), protocol) for protocol in (4, 5)]


def one_for_each_point(rows: Iterable[T], key_of: Callable[[T], str]) -> Iterator[T]:
    """Keep the first of the rows that one point has."""
    seen = set[str]()
    for row in rows:
        if (same := _in_protocol_4(key_of(row))) not in seen:
            seen.add(same)
            yield row


def _in_protocol_4(key: Any) -> str:
    """The two protocols differ in one byte, which is in the third letter of the base64."""
    key = str(key)
    return key if key < "gAU" else f"gA{chr(ord(key[2:3] or 'U') - 4 & 0x7F)}{key[3:]}"
