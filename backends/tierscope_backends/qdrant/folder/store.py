"""An attached Qdrant folder."""

import zlib
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.qdrant.folder.newest import youngest_keys
from tierscope_backends.qdrant.folder.pickled import read_key
from tierscope_backends.qdrant.folder.source import FolderSource
from tierscope_backends.qdrant.source import QdrantFacts
from tierscope_core.backend import Store
from tierscope_core.facts import Fact, FactPage, FactQuery
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter

_FIRST_PAGES = 1000


class FolderFacts(QdrantFacts):
    source: FolderSource

    def __init__(self, source: FolderSource, settings: Settings) -> None:
        super().__init__(source, str(source.folder), settings, source.folder)
        self._pages = FactPages(self.scan, lambda: self.revision() or object())

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        if not query.owner or not any(map(str.isalpha, query.owner)):
            return super().scan(query)
        # An owner who is no number is in the point as a text, or as a UUID.
        name = query.owner.encode(errors="surrogatepass")
        facts = (
            self.fact(row, found.name)
            for found in self.stored_collections(query.collection)
            for row in self.source.rows_where(found, lambda data: name in data or b"UUID" in data)
        )
        return filter(query.matches, facts)

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        is_by_age = query == FactQuery(collection=query.collection) and not self.conventions.preferred(
            "created"
        )
        if not is_by_age or limit is None or offset + limit > _FIRST_PAGES:
            return self._pages.page(query, offset, limit)
        facts, older = list[Fact](), 0
        for found in self.stored_collections(query.collection):
            keys, others = youngest_keys(self.source, found, offset + limit)
            rows = self.source.named(found, [id for key in keys if (id := read_key(key))])
            facts += [self.fact(row, found.name) for row in rows.values()]
            older += others
            if len(rows) < len(keys) and others:
                return self._pages.page(query, offset, limit)  # a damaged point took another's place
        return FactPage(query.ordered(facts)[offset : offset + limit], len(facts) + older)

    def revision(self) -> str | None:
        revisions = {name: file.revision() for name, file in self.source.files().items()}
        return None if None in revisions.values() else repr(revisions)

    def marks(self) -> Iterator[tuple[str, str, str]]:
        for found in self.stored_collections():
            for record in self.source.each(found.id):
                if id := read_key(record.key):
                    yield found.name, id, str(zlib.crc32(record.data))


class QdrantFolder(Store):
    kind = "qdrant"

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.location = str(folder)
        self._source = FolderSource(folder)
        self._source.on_unreadable = cache(lambda problem: self.warn(problem))
        self._source.read_layouts()
        self.facts = self._reader = FolderFacts(self._source, settings)

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.qdrant.folder.writer import FolderWriter

        return FolderWriter(self._reader)

    def takes(self, request: "type[FactRequest]") -> bool:
        return True

    def version(self) -> Hashable:
        return self._reader.revision() or object()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        untested = ", newer than the tested ones" if self._source.newer_part() else ""
        return {"format": f"qdrant-client's local mode{untested}", **self._reader.details()}

    def gaps(self) -> list[str]:
        return list(self._source.gaps())
