"""Edits as requests to a server."""

from collections.abc import Iterator, Sequence
from typing import Any

from tierscope_backends.chroma.rows import URI_KEY, VectorRow
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit, by_collection
from tierscope_core.kit.metadata_writer import changed_keys

_BYTES_PER_REQUEST = 8_000_000


def batches(edits: Sequence[VectorEdit], size: int) -> Iterator[list[VectorEdit]]:
    """The edits of a batch are of one shape, so that one request can carry them."""
    for its_edits in by_collection(edits).values():
        shapes: dict[tuple[object, ...], list[VectorEdit]] = {}
        for edit in its_edits:
            shapes.setdefault((edit.impact, _sets_document(edit), recreates(edit)), []).append(edit)
        for alike in shapes.values():
            batch: list[VectorEdit] = []
            weight = 0
            for edit in alike:
                own = len(repr(edit.after).encode()) + 5 * len(edit.vector_after or b"")
                if batch and (len(batch) == size or weight + own > _BYTES_PER_REQUEST):
                    yield batch
                    batch, weight = [], 0
                batch.append(edit)
                weight += own
            yield batch


def recreates(edit: VectorEdit) -> bool:
    """An update cannot take a document away, so such a row is deleted and added."""
    return bool(
        edit.before and edit.after and edit.before.document is not None and edit.after.document is None
    )


def send(source: ServerSource, batch: Sequence[VectorEdit]) -> None:
    import numpy as np

    first = batch[0]
    which = {"collection_id": first.collection, "ids": [edit.id for edit in batch]}
    anew = first.impact == IndexImpact.ADD or recreates(first)
    source.writes += 1
    with source.connection.client() as client:
        if first.impact == IndexImpact.DELETE or recreates(first):
            client._delete(**which)
        if first.impact == IndexImpact.DELETE:
            return
        changes = [_changes(None if anew else edit.before, edit.after) for edit in batch]
        uris = [changed.pop(URI_KEY, None) for changed in changes]
        vectors = [np.frombuffer(edit.vector_after, "<f4") for edit in batch if edit.vector_after]
        (client._add if anew else client._update)(
            **which,
            embeddings=vectors or None,
            metadatas=[changed or None for changed in changes],
            documents=[e.after and e.after.document for e in batch] if _sets_document(first) else None,
            uris=uris if any(uris) else None,
        )


def _sets_document(edit: VectorEdit) -> bool:
    return (edit.before and edit.before.document) != (edit.after and edit.after.document)


def _changes(before: VectorRow | None, after: VectorRow | None) -> dict[str, Any]:
    """A server merges metadata, and None removes a key."""
    old, new = (before and before.metadata) or {}, (after and after.metadata) or {}
    return {key: new.get(key) for key in changed_keys(old, new)}
