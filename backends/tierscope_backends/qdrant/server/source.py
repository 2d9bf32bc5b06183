"""A server's collections and points. It keeps them in the order of their ids, and knows no other."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from msgspec import Struct, ValidationError

from tierscope_backends.qdrant.points import Layout, Point, is_valid_id, point_id, read_layout
from tierscope_backends.qdrant.server.connection import WRITE_SECONDS, QdrantConnection
from tierscope_backends.qdrant.source import PointSource
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.errors import SourceError
from tierscope_core.kit.batches import batched

T = TypeVar("T")

PAGE = 1000
_POINTS_WITH_VECTORS = 200
_CATALOG_SECONDS = 2.0


class _Answer(Struct, Generic[T]):
    result: T


class _Named(Struct):
    name: str


class _Listing(Struct):
    collections: list[_Named]


class _Config(Struct):
    params: dict[str, Any]


class _Info(Struct):
    config: _Config


class _Count(Struct):
    count: int


class Page(Struct):
    points: list[Point]
    next_page_offset: int | str | None = None


class ServerSource(PointSource):
    def __init__(self, connection: QdrantConnection) -> None:
        super().__init__()
        self.connection = connection
        self.writes = 0
        """How many requests to write this process has sent."""
        self._catalog: tuple[float, list[StoredCollection]] = 0.0, []

    def catalog(self) -> list[StoredCollection]:
        """It takes a request for each collection, and one command asks many times, so it is kept a moment."""
        if self._catalog[0] < time.monotonic():
            found = super().catalog()
            self._catalog = time.monotonic() + _CATALOG_SECONDS, found
        return self._catalog[1]

    def forget_catalog(self) -> None:
        self._catalog = 0.0, self._catalog[1]

    def read_layouts(self) -> dict[str, Layout]:
        layouts = {}
        for found in self.connection.ask("/collections", _Answer[_Listing]).result.collections:
            info = self.connection.ask(_path(found.name), _Answer[_Info]).result
            try:
                layouts[found.name] = read_layout(info.config.params)
            except ValidationError:
                layouts[found.name] = Layout()  # its payloads can still be read
        return layouts

    def release(self) -> str | None:
        """None behind a proxy that hides the server's root."""
        try:
            return str(self.connection.ask("/", dict[str, Any])["version"])
        except (SourceError, KeyError):
            return None

    def count(self, collection: StoredCollection) -> int:
        path = _path(collection.id, "/points/count")
        return self.connection.ask(path, _Answer[_Count], {"exact": True}).result.count

    def points(self, collection: str, ids: Collection[str], *, vectors: bool = True) -> dict[str, Point]:
        # The server rejects the whole request for one id that is not of its form.
        valid = map(point_id, filter(is_valid_id, dict.fromkeys(ids)))
        found: dict[str, Point] = {}
        for some in batched(valid, _POINTS_WITH_VECTORS if vectors else PAGE):
            body = {"ids": some, "with_payload": True, "with_vector": vectors}
            answer = self.connection.ask(_path(collection, "/points"), _Answer[list[Point]], body)
            found |= {str(point.id): point for point in answer.result}
        return found

    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]:
        return {id: point.row for id, point in self.points(collection.id, ids, vectors=False).items()}

    def page(self, collection: str, start: int | str | None, limit: int) -> Page:
        body = {"offset": start, "limit": min(limit, PAGE), "with_payload": True, "with_vector": False}
        return self.connection.ask(_path(collection, "/points/scroll"), _Answer[Page], body).result

    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]:
        start = None
        while True:
            page = self.page(collection.id, start, PAGE)
            yield from (point.row for point in page.points)
            if page.next_page_offset in (None, start):
                return
            start = page.next_page_offset

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return [point.row for point in self.page(collection.id, None, limit).points]

    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return self.oldest(collection, limit)

    def update(self, collection: str, operations: Sequence[object]) -> None:
        self.writes += 1
        path = _path(collection, "/points/batch?wait=true")
        self.connection.ask(path, _Answer[Any], {"operations": operations}, seconds=WRITE_SECONDS)


def _path(collection: str, rest: str = "") -> str:
    return f"/collections/{quote(collection, safe='')}{rest}"
