"""Chroma's queue, read as the list of writes to each row."""

import json
from typing import Any

from msgspec import Struct

from tierscope_backends.chroma.rows import DOCUMENT_KEY, rows_in_chunks
from tierscope_backends.chroma.vectors import DELETE
from tierscope_backends.chroma.writes.reminders import REMINDERS
from tierscope_backends.mem0.layout import without_text
from tierscope_backends.vector_store.matcher import RowMatcher
from tierscope_core.kit.sqlite_file import SqliteFile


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


def read_queue(database: SqliteFile, matcher: RowMatcher, names: dict[str, str]) -> dict[str, WritesById]:
    """Return the queue by the collection's id. `names` has the names of those that still exist."""
    forgetting = matcher.forgetting
    queue: dict[str, WritesById] = {}
    owners: dict[tuple[str, str], str | None] = {}
    columns = "seq_id, topic, id, operation, vector IS NOT NULL, metadata"
    for rows in rows_in_chunks(database, "embeddings_queue", columns, "topic != ?", REMINDERS):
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
                is_linked = matcher.owns(metadata) or (names.get(collection), id) in forgetting.facts
                holds = bool(is_linked and (metadata or document) and not owners.get((collection, id)))
            row = QueuedWrite(place, operation == DELETE, bool(has_vector), holds, without_text(metadata))
            queue.setdefault(collection, {}).setdefault(id, []).append(row)
    return queue


def last_metadata(writes: list[QueuedWrite]) -> dict[str, Any]:
    """Return what the queue tells of the row's metadata as it last was."""
    return {key: value for row in writes for key, value in row.metadata.items()}
