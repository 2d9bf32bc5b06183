"""What a change holds: each row before and after."""

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any

from msgspec import Struct, msgpack, structs

from tierscope_backends.chroma.rows import ROWS_PER_READ, VectorRow
from tierscope_backends.chroma.source import RowSource
from tierscope_backends.chroma.vectors import same_vector
from tierscope_core.errors import Refused
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change

FORMAT = 1


class IndexImpact(IntEnum):
    """What an edit asks of the vector index, which a running agent keeps in memory."""

    METADATA = 0
    VECTOR = 1
    DELETE = 2
    ADD = 3


class HistoryStep(Struct, frozen=True):
    """What an edit does to Mem0's history."""

    file: str
    row: dict[str, Any] | None
    """The event. With none, the memory's whole history is erased."""
    removes: bool = False


class VectorEdit(Struct, frozen=True):
    collection: str
    """Its id: one that is dropped and made again under the same name is another collection."""
    id: str
    before: VectorRow | None
    after: VectorRow | None
    vector_before: bytes | None = None
    vector_after: bytes | None = None
    """Both are None where the vector is left alone."""
    history: HistoryStep | None = None

    @property
    def impact(self) -> IndexImpact:
        if self.before is None or self.after is None:
            return IndexImpact.ADD if self.after else IndexImpact.DELETE
        return IndexImpact.METADATA if self.vector_before == self.vector_after else IndexImpact.VECTOR

    @property
    def reversible(self) -> bool:
        """Not if Chroma had already lost the vector that is to be put back."""
        return self.impact in (IndexImpact.METADATA, IndexImpact.ADD) or self.vector_before is not None

    def reversed(self) -> "VectorEdit":
        step = self.history and structs.replace(self.history, removes=not self.history.removes)
        return VectorEdit(
            self.collection, self.id, self.after, self.before, self.vector_after, self.vector_before, step
        )


def packed(edits: Sequence[VectorEdit]) -> Spool:
    starts = range(0, len(edits), ROWS_PER_READ)
    return Spool(msgpack.encode(edits[start : start + ROWS_PER_READ]) for start in starts)


def edits_in(change: Change) -> list[VectorEdit]:
    if change.format != FORMAT:
        raise Refused("A newer tierscope recorded this operation. Upgrade, and try again.")
    return [edit for chunk in change.data for edit in msgpack.decode(chunk, type=list[VectorEdit])]


def by_collection(edits: Iterable[VectorEdit]) -> dict[str, list[VectorEdit]]:
    grouped: dict[str, list[VectorEdit]] = {}
    for edit in edits:
        grouped.setdefault(edit.collection, []).append(edit)
    return grouped


def stale(source: RowSource, edits: Iterable[VectorEdit], *, whole_rows: bool = True) -> Iterator[VectorEdit]:
    """Yield the edits whose rows are not as they expect to find them."""
    grouped = by_collection(edits)
    collections = {found.id: found for found in source.catalog()} if grouped else {}
    for collection_id, its_edits in grouped.items():
        if (collection := collections.get(collection_id)) is None:
            yield from its_edits
            continue
        rows = source.named(collection, [edit.id for edit in its_edits])
        moved = {e.id for e in its_edits if e.before and e.impact != IndexImpact.METADATA and e.id in rows}
        vectors = source.vectors(collection, moved)
        for edit in its_edits:
            same = edit.id not in moved or same_vector(edit.vector_before, vectors.get(edit.id))
            row = rows.get(edit.id) if whole_rows else _as_far_as_edited(rows.get(edit.id), edit)
            if not (same and same_row(row, edit.before)):
                yield edit


def unwritten(source: RowSource, edits: Sequence[VectorEdit]) -> Iterator[VectorEdit]:
    """Yield the edits that the store does not show. A field that an edit leaves alone may have any value."""
    return (edit.reversed() for edit in stale(source, map(VectorEdit.reversed, edits), whole_rows=False))


def _as_far_as_edited(row: VectorRow | None, edit: VectorEdit) -> VectorRow | None:
    """Take the fields that the edit changes from `row`, and the others from the edit."""
    if not (row and edit.before and edit.after):
        return row
    keys = changed_keys(edit.before.metadata, edit.after.metadata)
    metadata = {**(edit.before.metadata or {}), **{key: (row.metadata or {}).get(key) for key in keys}}
    document = edit.before.document if edit.before.document == edit.after.document else row.document
    return structs.replace(row, document=document, metadata=metadata)


def same_row(one: VectorRow | None, other: VectorRow | None) -> bool:
    if one is None or other is None:
        return one is other
    same_head = (one.document, one.inserted_at) == (other.document, other.inserted_at)
    old, new = one.metadata or {}, other.metadata or {}
    return same_head and all(_same_number(old.get(key), new.get(key)) for key in changed_keys(old, new))


def _same_number(one: object, other: object) -> bool:
    """Chroma's JSON parser can miss a float's last bit."""
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return all(repr(a) == repr(b) or _same_number(a, b) for a, b in zip(one, other, strict=True))
    return isinstance(one, float) and isinstance(other, float) and math.isclose(one, other, rel_tol=5e-16)
