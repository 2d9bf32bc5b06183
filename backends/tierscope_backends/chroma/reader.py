"""A Chroma store's rows as facts."""

import threading
from array import array
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from tierscope_backends.chroma.catalog import StoredCollection, count_pending, count_rows, read_catalog
from tierscope_backends.chroma.columns import Columns
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.newest import newest_candidates
from tierscope_backends.chroma.ordering import Orderings, narrowed
from tierscope_backends.chroma.rows import (
    Row,
    has_value_indexes,
    load_rows,
    rowids_by_id,
    rows_in_chunks,
    rows_named,
)
from tierscope_backends.chroma.vectors import Vectors, recorded_embedding, unpacked
from tierscope_core.backend import FactReader
from tierscope_core.conventions import Conventions
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, VectorSpace
from tierscope_core.ids import fits
from tierscope_core.sqlite_files import file_revision
from tierscope_core.times import stored_time

# Below this many facts, ordering them all takes no time that anyone would notice.
LARGE = 20_000
SAMPLES_AT_EACH_END = 3


class ChromaFacts(FactReader):
    def __init__(self, database: Database, location: str, conventions: Conventions) -> None:
        self._database = database
        self._location = location
        self._conventions = conventions
        self.vectors = Vectors()
        self._paging = threading.Lock()
        self._version: Hashable = None
        self._orderings = Orderings(database, conventions, [])
        self._newest: dict[str | None, FactPage | None] = {}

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
        rowids = array("q", sorted(r for c in collections for r in rowids_by_id(self._database, c.segment)))
        kept = narrowed(rowids, query, Columns(self._database, self._conventions))
        # Checked again, since the agent may have changed a row meanwhile.
        yield from filter(query.matches, self._facts(kept, collections))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        end = None if limit is None else offset + limit
        with self._paging:
            if (version := self._database.version()) != self._version:
                self._orderings = Orderings(self._database, self._conventions, self._collections())
                self._newest.clear()
                self._version = version
            if end is not None and query == FactQuery(collection=query.collection):
                if query.collection not in self._newest:
                    self._newest[query.collection] = self._find_newest(query)
                if (newest := self._newest[query.collection]) and end <= len(newest.facts):
                    return FactPage(newest.facts[offset:end], newest.total)
            rowids, collections = self._orderings.rowids(query), self._orderings.collections
        return FactPage(
            list(filter(query.matches, self._facts(rowids[offset:end], collections))), len(rowids)
        )

    def find(self, fragment: str) -> list[Fact]:
        collections = self._collections()
        # As bytes, because sqlite3 refuses the lone surrogates that a mistyped argument can hold.
        given = fragment.encode(errors="surrogatepass")
        exact = "SELECT id FROM embeddings WHERE segment_id = ? AND embedding_id = CAST(? AS TEXT)"
        found = [row for c in collections for row in self._database.rows(exact, c.segment, given)]
        if fragment and not found:
            inside = "instr(embedding_id, CAST(? AS TEXT))"
            chunks = rows_in_chunks(self._database, "embeddings", "id, embedding_id", inside, given)
            found = [row for rows in chunks for row in rows if fits(row[1], fragment)]
        facts = self._facts([row[0] for row in found], collections)
        return [fact for fact in facts if fits(fact.id, fragment)]

    def revision(self) -> str | None:
        return file_revision(self._database.path)

    def marks(self) -> Iterator[tuple[str, str, str]]:
        """Every write gives its row the next number of Chroma's log."""
        names = {collection.segment: collection.name for collection in self._collections()}
        columns = "segment_id, embedding_id, substr(segment_id, 1, 8) || quote(seq_id)"
        for rows in rows_in_chunks(self._database, "embeddings", columns):
            yield from ((names[segment], id, mark) for segment, id, mark in rows if segment in names)

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        for found in self._collections(collection):
            yield from (
                self.fact(row, collection) for row in rows_named(self._database, found.segment, ids).values()
            )

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        """A fact that has been deleted meanwhile gives nothing."""
        found: dict[tuple[str, str], dict[str, Any]] = {}
        for collection in self._collections():
            if ids := [fact.id for fact in facts if fact.collection == collection.name]:
                rows = rows_named(self._database, collection.segment, ids)
                vectors = self.vectors.of(self._database, collection, rows)
                for row in rows.values():
                    found[collection.name, row.id] = {
                        "document": row.document,
                        "inserted_at": row.inserted_at,
                        **({"vector": unpacked(vectors[row.id])} if row.id in vectors else {}),
                    }
        return [found.get((fact.collection, fact.id), {}) for fact in facts]

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        lacking = [
            id
            for found in self._collections(collection)
            for id in self.vectors.lacking(self._database, found, ids)
        ]
        # A row that the agent has deleted meanwhile has lost its vector too.
        return [fact.id for fact in self.named(collection, lacking)]

    def hides_when_expired(self, fact: Fact) -> bool:
        """Chroma hides nothing. Mem0 2, known by its keys, honours a plain date under `expiration_date`."""
        metadata = fact.metadata or {}
        is_date = len(str(metadata.get("expiration_date"))) == len("2026-01-31")
        return is_date and {"data", "hash", "text_lemmatized"} <= metadata.keys()

    def vector_space(self, collection: str) -> VectorSpace | None:
        found = next(iter(self._collections(collection)), None)
        if found is None:
            return None
        samples: dict[str, tuple[str, list[float]]] = {}
        for order in ("ASC", "DESC"):
            rowids = self._database.rows(
                f"SELECT id FROM embeddings WHERE segment_id = ? ORDER BY id {order} LIMIT 200", found.segment
            )
            texts = {f.id: f.text for f in self._facts([rowid for (rowid,) in rowids], [found]) if f.text}
            vectors = self.vectors.of(self._database, found, texts)
            for id in [id for id in texts if id in vectors][:SAMPLES_AT_EACH_END]:
                samples[id] = (texts[id], unpacked(vectors[id]))
        distance, embedder = recorded_embedding(self._database, found)
        return VectorSpace(
            dimension=found.dimension, distance=distance, samples=list(samples.values()), embedder=embedder
        )

    def fact(self, row: Row, collection: str) -> Fact:
        return self._conventions.fact(
            id=row.id,
            collection=collection,
            source=self._location,
            text=row.document,
            metadata=row.metadata,
            inserted_at=stored_time(row.inserted_at),
        )

    def _find_newest(self, query: FactQuery) -> FactPage | None:
        """Return the start of the order by age, as far as it can be had without ordering everything."""
        collections = self._collections(query.collection)
        total = sum(count_rows(self._database, collection) for collection in collections)
        if total < LARGE or not has_value_indexes(self._database):
            return None
        readers = Columns(self._database, self._conventions).readers("created")
        if (candidates := newest_candidates(self._database, readers)) is None:
            return None
        rowids, floor = candidates
        facts = self._facts(rowids, collections)
        return FactPage(query.ordered(f for f in facts if f.created_at and f.created_at >= floor), total)

    def _collections(self, name: str | None = None) -> list[StoredCollection]:
        catalog = read_catalog(self._database)
        return [found for found in catalog if found.holds_facts and name in (None, found.name)]

    def _facts(self, rowids: Sequence[int], collections: list[StoredCollection]) -> Iterator[Fact]:
        names = {collection.segment: collection.name for collection in collections}
        for row in load_rows(self._database, rowids):
            if row.segment in names:
                yield self.fact(row, names[row.segment])


def _pending_notes(pending: int) -> tuple[str, ...]:
    if not pending:
        return ()
    writes = "1 write is" if pending == 1 else f"{pending:,} writes are"
    return (f"{writes} pending in Chroma's queue, and will show once the agent next uses this collection.",)
