"""The `FactWriter` of a Chroma server, which has no transactions."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import structs

from tierscope_backends.chroma.rows import URI_KEY
from tierscope_backends.chroma.server.connection import Rejected
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.mem0.writer import Mem0BatchWriter
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_backends.vector_store.rows import VectorRow
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched_by_bytes
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.row_writer import listed
from tierscope_core.plans import Change
from tierscope_core.util.groups import grouped
from tierscope_core.writers import ChangeStatus

_ROUNDING = "Under cosine the server rounds a vector, so an undo restores it to about 7 digits."


class ServerWriter(Mem0BatchWriter):
    _source: ServerSource

    def explained(self, change: Change, edits: Sequence[VectorEdit]) -> Change:
        if bare := [self.label(edit) for edit in edits if not edit.vector_after and _may_recreate(edit)]:
            raise Refused(
                f"A server cannot add or remove the document of {listed(bare)} alone. Delete it first."
            )
        replaced = {edit.collection for edit in edits if edit.vector_before}
        if any(self._source.embedding(c)[0] == "cosine" for c in self._source.catalog() if c.id in replaced):
            return structs.replace(change, undo="roughly", warnings=(*change.warnings, _ROUNDING))
        return change

    def batches(self, edits: list[VectorEdit]) -> Iterator[list[VectorEdit]]:
        """One request can only carry edits of the same kind to the same collection."""
        size = self._source.batch_size()
        for alike in grouped(
            edits, lambda e: (e.collection, e.impact, _sets_document(e), _recreates(e))
        ).values():
            yield from batched_by_bytes(alike, _bytes_as_json, size)

    def send(self, batch: Sequence[VectorEdit]) -> None:
        import numpy as np

        first = batch[0]
        which = {"collection_id": first.collection, "ids": [edit.id for edit in batch]}
        anew = first.impact == IndexImpact.ADD or _recreates(first)
        self._source.writes += 1
        try:
            with self._source.connection.client() as client:
                if first.impact == IndexImpact.DELETE or _recreates(first):
                    client._delete(**which)
                if first.impact == IndexImpact.DELETE:
                    return
                changes = [_changed_metadata(None if anew else edit.before, edit.after) for edit in batch]
                uris = [changed.pop(URI_KEY, None) for changed in changes]
                vectors = [np.frombuffer(edit.vector_after, "<f4") for edit in batch if edit.vector_after]
                (client._add if anew else client._update)(
                    **which,
                    embeddings=vectors or None,
                    metadatas=[changed or None for changed in changes],
                    documents=[e.after and e.after.document for e in batch]
                    if _sets_document(first)
                    else None,
                    uris=uris if any(uris) else None,
                )
        except Rejected as error:
            if _recreates(first):
                raise  # its delete may have gone through
            raise Refused(str(error)) from None

    def status_of(self, edit: VectorEdit, row: VectorRow | None, vector: bytes | None) -> ChangeStatus:
        if edit.starts_from(row, vector):
            return "before"
        # The server merges an update, so the agent may have written other fields at the same moment.
        if edit.reversed().starts_from(_with_edited_fields(edit, row), vector):
            return "after"
        return "partly" if row is None and _may_recreate(edit) else "neither"

    def remainder(self, edit: VectorEdit) -> VectorEdit:
        """The row was deleted, and is still to be added again."""
        return structs.replace(edit, before=None, vector_before=None)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        super().scrub(forgetting)
        return [
            f"{self._reader.location} no longer serves it, but can still hold it in its write-ahead log, its "
            "full-text and vector indexes, free pages and backups. Where you can reach the server's folder, "
            "run the same forget on that.",
        ]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        named_so = [c.name for c in self._source.catalog() if forgetting.found_in(c.name)]
        return [
            *(f"{self._reader.location}: the name of the collection {name}" for name in named_so),
            *super().leftovers(forgetting),
        ]


def _recreates(edit: VectorEdit) -> bool:
    """An update cannot take a document away, so such a row is deleted and added again."""
    return bool(
        edit.before and edit.after and edit.before.document is not None and edit.after.document is None
    )


def _may_recreate(edit: VectorEdit) -> bool:
    """Whether the edit or its undo does."""
    return _recreates(edit) or _recreates(edit.reversed())


def _sets_document(edit: VectorEdit) -> bool:
    return (edit.before and edit.before.document) != (edit.after and edit.after.document)


def _bytes_as_json(edit: VectorEdit) -> int:
    return len(repr(edit.after).encode()) + 5 * len(edit.vector_after or b"")


def _changed_metadata(before: VectorRow | None, after: VectorRow | None) -> dict[str, Any]:
    """A server merges metadata, and None removes a key."""
    old, new = (before and before.metadata) or {}, (after and after.metadata) or {}
    return {key: new.get(key) for key in changed_keys(old, new)}


def _with_edited_fields(edit: VectorEdit, row: VectorRow | None) -> VectorRow | None:
    """Take the fields that the edit changes from the stored `row`, and all others from the edit."""
    if not (row and edit.before and edit.after):
        return row
    keys = changed_keys(edit.before.metadata, edit.after.metadata)
    metadata = {**(edit.after.metadata or {}), **{key: (row.metadata or {}).get(key) for key in keys}}
    document = row.document if _sets_document(edit) else edit.after.document
    return structs.replace(row, document=document, metadata=metadata)
