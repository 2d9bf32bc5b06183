"""What a folder still holds of a fact after its delete, and how that is removed."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from tierscope_backends.chroma.index_files import IndexFiles
from tierscope_backends.chroma.rows import (
    DELETE,
    DOCUMENT_KEY,
    UPDATE,
    each_row,
    load_rows,
    value_tables,
    watermark,
)
from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.writes.index_residue import OldVectors, clear_lengths, clear_slack, rename_ids
from tierscope_backends.chroma.writes.reminders import REMINDERS
from tierscope_backends.chroma.writes.transaction import (
    FULL_TEXT,
    SIGNATURE,
    QueueRow,
    clear_rows,
    drop_queued,
    enqueue,
    signed,
)
from tierscope_backends.mem0.layout import without_text
from tierscope_backends.vector_store.matcher import RowMatcher
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow, same_vector
from tierscope_core.plans import Effect

_TABLE_NAMES = (
    *("embedding", "collection", "segment", "max_seq_id", "migrations"),
    *("tenants", "databases", "maintenance_log", "acquire_write"),
)
_DROPPED = "a dropped collection"
_SEGMENT = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")


class QueuedWrite(Struct, frozen=True):
    place: int
    deletes: bool
    has_vector: bool
    holds: bool
    """Whether it holds what is being forgotten."""
    metadata: dict[str, Any]
    """Without the text."""


WritesById = dict[str, list[QueuedWrite]]
"""By the row's id, oldest first."""


class FolderScrubber:
    """It reads the queue once, so make a new one after each write."""

    def __init__(self, source: FolderSource, matcher: RowMatcher) -> None:
        self._source = source
        self._database = source.database
        self._matcher = matcher
        self._forgetting = matcher.forgetting
        self._collections = {found.id: found for found in source.catalog()}
        self._names = {id: found.name for id, found in self._collections.items()}

    @cached_property
    def _queue(self) -> dict[str, WritesById]:
        """Chroma's queue as the list of writes to each row, by the collection's id."""
        matcher, forgetting = self._matcher, self._forgetting
        queue: dict[str, WritesById] = {}
        owners: dict[tuple[str, str], str | None] = {}
        columns = "seq_id, topic, id, operation, vector IS NOT NULL, metadata"
        rows = each_row(self._database, "embeddings_queue", columns, "topic != ?", REMINDERS)
        for place, topic, id, operation, has_vector, encoded in rows:
            collection = topic.rpartition("/")[2]
            metadata = json.loads(encoded or "{}") or {}
            document = metadata.pop(DOCUMENT_KEY, None)
            if forgetting.owner is None:
                holds = forgetting.found_in([document, metadata])
            elif named := matcher.owner_in(metadata):
                holds, owners[collection, id] = named == forgetting.owner, named
            elif operation == DELETE:
                holds, owners[collection, id] = False, None
            else:
                # An update has only the changed keys, so an owner from an earlier write still counts.
                is_linked = matcher.owns(metadata) or (self._names.get(collection), id) in forgetting.facts
                holds = bool(is_linked and (metadata or document) and not owners.get((collection, id)))
            row = QueuedWrite(place, operation == DELETE, bool(has_vector), holds, without_text(metadata))
            queue.setdefault(collection, {}).setdefault(id, []).append(row)
        return queue

    def logged(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Yield the collection's id, the id and the known metadata of each row that the queue tells of."""
        for collection_id, writes_by_id in self._queue.items():
            for id, writes in writes_by_id.items():
                yield collection_id, id, {key: value for row in writes for key, value in row.metadata.items()}

    def held_a_vector(self) -> bool:
        """Whether a deleted row held what is being forgotten. A running agent still has its vector."""
        each_rows_writes = (writes for id in self._names for writes in self._queue.get(id, {}).values())
        return any(_holds(writes[: _last_delete(writes)]) for writes in each_rows_writes)

    def remnants(self) -> Iterator[Effect]:
        queued = (("queued write", name, id) for name, id, writes in self._queued_writes() if _holds(writes))
        dropped = (("row", _DROPPED, row.id) for row in self._dropped_rows())
        for what, where, id in (*queued, *dropped):
            yield Effect(action="remove", what=what, id=id, where=where, owner=self._forgetting.owner)

    def leftovers(self) -> Iterator[str]:
        for name, id, writes in self._queued_writes():
            if _holds(writes):
                yield f"a write to {id} in {name}, in Chroma's queue"
            elif self._forgetting.found_in(id):
                yield f"the id {id} in {name}, which a running agent still needs. Stop it, and forget again"
        if any(self._dropped_rows()):
            yield f"the rows of {_DROPPED}"
        described = [
            *self._database.rows("SELECT name FROM collections"),
            *({k: v} for k, v in self._database.rows("SELECT key, str_value FROM collection_metadata")),
        ]
        if self._forgetting.found_in(described):
            yield "a collection's own name or metadata. Change it with Chroma's `modify`"

    def count_old_vectors(self) -> int:
        """Count the old vectors in the index files, except those that the queue shows to be another's."""
        count = sum(len(OldVectors(folder, None).labels()) for folder in self._dropped_indexes())
        for collection, index in self._indexes():
            labels, writes_by_id = index.labels(), self._queue.get(collection.id, {})
            others = {labels.get(id) for id, writes in writes_by_id.items() if self._is_anothers(writes)}
            count += len(set(self._old_vectors(collection, index).labels()) - others)
        return count

    def scrub_tables(self) -> None:
        for collection_id, writes_by_id in self._queue.items():
            if collection := self._collections.get(collection_id):
                self._scrub_queue(collection, writes_by_id)
            else:
                concerned = [
                    p for id, p in writes_by_id.items() if self._concerns(p) or self._matcher.is_named_by(id)
                ]
                drop_queued(self._database, {row.place for writes in concerned for row in writes})
        clear_rows(self._database, [row.rowid for row in self._dropped_rows()])
        for table in value_tables(self._database):
            self._database.rows(f"DELETE FROM {table} WHERE id NOT IN (SELECT id FROM embeddings)")
        self._database.rows(
            f"DELETE FROM {FULL_TEXT} WHERE rowid NOT IN (SELECT id FROM embedding_metadata WHERE key = ?)",
            DOCUMENT_KEY,
        )
        self._database.rows(f"INSERT INTO {FULL_TEXT} ({FULL_TEXT}) VALUES ('optimize')")

    def scrub_indexes(self) -> None:
        """Only for a store that no agent holds. Every old vector goes, since few have a known owner."""
        for folder in self._dropped_indexes():
            OldVectors(folder, None).overwrite()
            clear_lengths(folder)
            labels = IndexFiles(folder).labels()
            rename_ids(folder, [*filter(self._matcher.is_named_by, labels)], set(labels))
        for collection, index in self._indexes():
            self._old_vectors(collection, index).overwrite()
            if self._source.embedding(collection)[0] != "cosine":
                clear_lengths(index.folder)
            if not self._source.count_pending(collection):
                self._scrub_deleted_ids(collection, index)
        clear_slack(self._database.path.parent, self._forgetting)

    def _scrub_queue(self, collection: StoredCollection, writes_by_id: WritesById) -> None:
        applied = watermark(self._database, collection.segment)
        dropped: list[QueuedWrite] = []
        emptied: list[QueuedWrite] = []
        old: list[QueuedWrite] = []
        rewritten: dict[str, list[QueuedWrite]] = {}
        for id, writes in writes_by_id.items():
            done = [row for row in writes if row.place <= applied]
            # The last delete must stay, since the index has yet to replay it.
            earlier, later = done[: _last_delete(done)], done[_last_delete(done) :]
            if self._concerns(earlier):
                dropped += earlier
            else:
                old += (row for row in earlier if row.has_vector)
            emptied += (row for row in later if row.holds)
            with_vectors = [row for row in later if row.has_vector]
            if len(with_vectors) > 1 or _holds(with_vectors):
                rewritten[id] = with_vectors
        # The queue may hold the only copy of a row's present vector, so that replaces the earlier ones.
        present = self._source.vectors(collection, rewritten)
        old += (row for id, rows in rewritten.items() if id not in present for row in rows)
        change = "UPDATE embeddings_queue SET {} WHERE seq_id = ?".format
        self._database.each(
            change("vector = ?"), ((present[id], row.place) for id in present for row in rewritten[id])
        )
        self._database.each(
            change("operation = ?, vector = NULL, encoding = NULL"), ((UPDATE, row.place) for row in old)
        )
        self._database.each(
            change("metadata = iif(substr(metadata, -1) = ?, ?, NULL)"),
            ((SIGNATURE, signed({}), row.place) for row in emptied),
        )
        drop_queued(self._database, {row.place for row in dropped})

    def _scrub_deleted_ids(self, collection: StoredCollection, index: IndexFiles) -> None:
        """The index files list a deleted id until the next flush, and need its delete in the queue."""
        writes_by_id, live = self._queue.get(collection.id, {}), self._live_ids(collection)
        listed = index.labels().keys() - live
        renamed = rename_ids(
            index.folder, [*filter(self._matcher.is_named_by, listed)], {*live, *listed, *writes_by_id}
        )
        undeleted = [
            id for id in listed - renamed.keys() if not (id in writes_by_id and writes_by_id[id][-1].deletes)
        ]
        if deletes := [QueueRow(id, DELETE, None, {}) for id in (*renamed.values(), *undeleted)]:
            enqueue(self._database, collection, deletes)
        needless = filter(self._matcher.is_named_by, writes_by_id.keys() - live - (listed - renamed.keys()))
        drop_queued(self._database, {row.place for id in needless for row in writes_by_id[id]})

    def _old_vectors(self, collection: StoredCollection, index: IndexFiles) -> OldVectors:
        labels, writes_by_id = index.labels(), self._queue.get(collection.id, {})
        live = self._live_ids(collection) if labels else set()
        flushed_up_to = watermark(self._database, index.folder.name)
        moved = [
            id
            for id in live & labels.keys()
            if any(row.has_vector and row.place > flushed_up_to for row in writes_by_id.get(id, ()))
        ]
        present = self._source.vectors(collection, moved)
        flushed = self._source.flushed(collection, moved)
        replaced = [id for id in present if not same_vector(present[id], flushed.get(id))]
        return OldVectors(index.folder, {labels[id] for id in (*replaced, *labels.keys() - live)})

    def _concerns(self, writes: list[QueuedWrite]) -> bool:
        """Whether to erase these writes. Those with no owner go too, as a flush may have dropped it."""
        if self._forgetting.owner is None or _holds(writes):
            return _holds(writes)
        return not any(self._matcher.owner_in(row.metadata) for row in writes)

    def _is_anothers(self, writes: list[QueuedWrite]) -> bool:
        return self._forgetting.owner is not None and not self._concerns(writes)

    def _queued_writes(self) -> Iterator[tuple[str, str, list[QueuedWrite]]]:
        for collection_id, writes_by_id in self._queue.items():
            yield from ((self._names.get(collection_id, _DROPPED), *each) for each in writes_by_id.items())

    def _live_ids(self, collection: StoredCollection) -> set[str]:
        rows = each_row(self._database, "embeddings", "embedding_id", "segment_id = ?", collection.segment)
        return {id for (id,) in rows}

    def _indexes(self) -> Iterator[tuple[StoredCollection, IndexFiles]]:
        for collection in self._collections.values():
            if index := self._source.index(collection):
                yield collection, index

    def _dropped_indexes(self) -> list[Path]:
        in_use = {id for (id,) in self._database.rows("SELECT id FROM segments")}
        folders = self._database.path.parent.iterdir()
        return [path for path in folders if _SEGMENT.fullmatch(path.name) and path.name not in in_use]

    def _dropped_rows(self) -> Iterator[VectorRow]:
        """Yield the rows of dropped collections that hold what is being forgotten."""
        rows = each_row(self._database, "embeddings", "id", "segment_id NOT IN (SELECT id FROM segments)")
        return filter(self._matcher.is_in, load_rows(self._database, [n for (n,) in rows]))


def is_chromas_table(name: str) -> bool:
    return name.startswith(_TABLE_NAMES)


def _holds(writes: list[QueuedWrite]) -> bool:
    return any(row.holds for row in writes)


def _last_delete(writes: list[QueuedWrite]) -> int:
    return max((n for n, row in enumerate(writes) if row.deletes), default=0)
