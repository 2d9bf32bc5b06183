"""A Chroma store's rows as facts."""

from collections.abc import Iterator, Sequence

from tierscope_backends.chroma.catalog import StoredCollection, count_pending, count_rows, read_catalog
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.rows import load_rows, rowids_by_id
from tierscope_core.backend import FactReader
from tierscope_core.conventions import Conventions
from tierscope_core.facts import Collection, Fact, FactQuery
from tierscope_core.times import stored_time


class ChromaFacts(FactReader):
    def __init__(self, database: Database, location: str, conventions: Conventions) -> None:
        self._database = database
        self._location = location
        self._conventions = conventions

    def collections(self) -> list[Collection]:
        return [
            Collection(
                name=collection.name,
                source=self._location,
                facts=count_rows(self._database, collection),
                dimension=collection.dimension,
                notes=_pending_notes(count_pending(self._database, collection)),
            )
            for collection in self._collections()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        collections = self._collections(query.collection)
        for collection in collections:
            rowids = sorted(rowids_by_id(self._database, collection.segment))
            yield from filter(query.matches, self._facts(rowids, collections))

    def _collections(self, name: str | None = None) -> list[StoredCollection]:
        return [
            found
            for found in read_catalog(self._database)
            if found.holds_facts and name in (None, found.name)
        ]

    def _facts(self, rowids: Sequence[int], collections: list[StoredCollection]) -> Iterator[Fact]:
        names = {collection.segment: collection.name for collection in collections}
        for row in load_rows(self._database, rowids):
            if row.segment in names:
                yield self._conventions.fact(
                    id=row.id,
                    collection=names[row.segment],
                    source=self._location,
                    text=row.document,
                    metadata=row.metadata,
                    inserted_at=stored_time(row.inserted_at),
                )


def _pending_notes(pending: int) -> tuple[str, ...]:
    if not pending:
        return ()
    writes = "1 write is" if pending == 1 else f"{pending:,} writes are"
    return (f"{writes} pending in Chroma's queue, and will show once the agent next uses this collection.",)
