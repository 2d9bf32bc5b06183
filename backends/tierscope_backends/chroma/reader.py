"""A Chroma folder's rows as facts."""

import json
import threading
import zlib
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from tierscope_backends.chroma.columns import MetadataColumns
from tierscope_backends.chroma.newest import newest_candidates
from tierscope_backends.chroma.row_order import RowOrders, candidates
from tierscope_backends.chroma.rows import ROWS_PER_READ, each_row, has_value_indexes, load_rows, value_tables
from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.words import rows_with_words
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_core.backend import FactBatch
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, first_holding
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import LISTED, sharing_connections
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.settings import Settings
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import fits

# Below this many facts, ordering them all takes no time that anyone would notice.
LARGE = 20_000
_CHECKED_AT_A_TIME = 100
# Not `quote(string_value)`, which would end at a NUL.
_VALUES_OF_A_ROW = """(
    SELECT coalesce(group_concat(key || coalesce(
        '="' || string_value, '=' || quote(coalesce(int_value, float_value)) || quote(bool_value)
    ), char(30)), '') FROM {} WHERE id = embeddings.id)"""


class ChromaFacts(Mem0Facts):
    source: FolderSource

    def __init__(self, database: SqliteFile, location: str, settings: Settings) -> None:
        self._database = database
        super().__init__(FolderSource(database), location, settings, database.path.parent)
        self._paging = threading.Lock()
        self._version: Hashable = None
        self._orders = RowOrders(database, self.conventions, [], self._arranged)
        self._newest: dict[str | None, FactPage | None] = {}

    @sharing_connections()
    def collections(self) -> list[Collection]:
        return [
            Collection(
                name=collection.name,
                source=self.location,
                facts=self.source.count(collection),
                dimension=collection.dimension,
                notes=_pending_notes(self.source.count_pending(collection)),
            )
            for collection in self.stored_collections()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        collections = self.stored_collections(query.collection)
        kept = candidates(
            self._database, collections, query, MetadataColumns(self._database, self.conventions)
        )
        yield from filter(query.matches, self._facts(kept, collections))

    def batches(self, query: FactQuery) -> list[FactBatch]:
        collections = self.stored_collections(query.collection)
        kept = candidates(
            self._database, collections, query, MetadataColumns(self._database, self.conventions)
        )
        # Read before any fork, so that the processes share them. Few rows may need none of them.
        for collection in collections if len(kept) > LARGE else ():
            if index := self.source.index(collection):
                index.labels()
        return [
            partial(self._batch, query, kept[at : at + ROWS_PER_READ], collections)
            for at in range(0, len(kept), ROWS_PER_READ)
        ]

    @sharing_connections()
    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        end = None if limit is None else offset + limit
        with self._paging:
            self._catch_up()
            if end is not None and query == FactQuery(collection=query.collection):
                if query.collection not in self._newest:
                    self._newest[query.collection] = self._find_newest(query)
                if (newest := self._newest[query.collection]) and end <= len(newest.facts):
                    return FactPage(newest.facts[offset:end], newest.total)
            rowids, collections = self._orders.rowids(query), self._orders.collections
        return FactPage(
            list(filter(query.matches, self._facts(rowids[offset:end], collections))), len(rowids)
        )

    def in_order(self, query: FactQuery) -> Iterator[Fact]:
        with self._paging:
            self._catch_up()
            rowids, collections = self._orders.rowids(query), self._orders.collections
        return filter(query.matches, self._facts(rowids, collections))

    @sharing_connections()
    def find(self, fragment: str) -> list[Fact]:
        collections = self.stored_collections()
        # As bytes, because sqlite3 refuses the lone surrogates that a mistyped argument can hold.
        given = fragment.encode(errors="surrogatepass")
        exact = "SELECT id FROM embeddings WHERE segment_id = ? AND embedding_id = CAST(? AS TEXT)"
        found = [row for c in collections for row in self._database.rows(exact, c.segment, given)]
        if fragment and not found:
            inside = "instr(embedding_id, CAST(? AS TEXT))"
            rows = each_row(self._database, "embeddings", "id, embedding_id", inside, given)
            found = [row for row in rows if fits(row[1], fragment)]
        facts = self._facts([row[0] for row in found], collections)
        return [fact for fact in facts if fits(fact.id, fragment)]

    @sharing_connections()
    def count_unowned(self, collection: str | None) -> int:
        columns = MetadataColumns(self._database, self.conventions)
        if columns.surely_all_owned():
            return 0
        owners = columns.names("owner")
        every = candidates(self._database, self.stored_collections(collection), FactQuery(), columns)
        return sum(rowid not in owners for rowid in every)

    @sharing_connections()
    def outnumbers(self, count: int) -> bool:
        segments = json.dumps([collection.segment for collection in self.stored_collections()])
        select = f"SELECT 1 FROM embeddings WHERE segment_id {LISTED} LIMIT 1 OFFSET ?"
        return bool(self._database.rows(select, segments, count))

    @sharing_connections()
    def holding(self, words: Sequence[str], limit: int) -> list[Fact]:
        collections = self.stored_collections()
        text_keys = list(MetadataColumns(self._database, self.conventions).readers("text"))
        batches = batched(rows_with_words(self._database, words, text_keys), _CHECKED_AT_A_TIME)
        return first_holding((f for some in batches for f in self._facts(some, collections)), words, limit)

    def revision(self) -> str | None:
        return self._database.revision()

    def marks(self) -> Iterator[tuple[str, str, str]]:
        """These are checksums, because an edit made in SQL does not move a row's `seq_id`."""
        names = {collection.segment: collection.name for collection in self.stored_collections()}
        content = " || ".join(
            ["quote(created_at)", *map(_VALUES_OF_A_ROW.format, value_tables(self._database))]
        )
        columns = f"segment_id, embedding_id, CAST({content} AS BLOB)"
        for segment, id, data in each_row(self._database, "embeddings", columns, size=ROWS_PER_READ):
            if segment in names:
                yield names[segment], id, str(zlib.crc32(data))

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        lacking = [
            id for found in self.stored_collections(collection) for id in self.source.lacking(found, ids)
        ]
        # A row that the agent has deleted meanwhile has lost its vector too.
        return [fact.id for fact in self.named(collection, lacking)]

    def _catch_up(self) -> None:
        if (version := self._database.version()) != self._version:
            self._orders = RowOrders(
                self._database, self.conventions, self.stored_collections(), self._arranged
            )
            self._newest.clear()
            self._version = version

    def _find_newest(self, query: FactQuery) -> FactPage | None:
        """Return the start of the order by age, as far as it can be had without ordering everything."""
        collections = self.stored_collections(query.collection)
        total = sum(self.source.count(collection) for collection in collections)
        if total < LARGE or not has_value_indexes(self._database):
            return None
        readers = MetadataColumns(self._database, self.conventions).readers("created")
        if (found := newest_candidates(self._database, readers)) is None:
            return None
        rowids, floor = found
        facts = self._facts(rowids, collections)
        return FactPage(query.ordered(f for f in facts if f.created_at and f.created_at >= floor), total)

    def _arranged(self, query: FactQuery, rowids: Sequence[int]) -> list[int]:
        names = {collection.segment: collection.name for collection in self.stored_collections()}
        rows = (row for row in load_rows(self._database, rowids) if row.segment in names)
        facts = [(self.fact(row, names[row.segment]), row.rowid) for row in rows]
        rowid_of = {(fact.collection, fact.id): rowid for fact, rowid in facts}
        matches = query.ordered(fact for fact, _ in facts if query.matches(fact))
        return [rowid_of[fact.collection, fact.id] for fact in matches]

    @sharing_connections()
    def _batch(
        self, query: FactQuery, rowids: Sequence[int], collections: list[StoredCollection]
    ) -> list[tuple[Fact, dict[str, Any]]]:
        homes = {collection.segment: collection for collection in collections}
        rows = (row for row in load_rows(self._database, rowids) if row.segment in homes)
        kept = [(fact, row) for row in rows if query.matches(fact := self.fact(row, homes[row.segment].name))]
        extras: dict[tuple[str, str], dict[str, Any]] = {}
        for segment, same in grouped((row for _, row in kept), lambda row: row.segment).items():
            extras |= self.extras(homes[segment], same)
        return [(fact, extras[fact.collection, fact.id]) for fact, _ in kept]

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
