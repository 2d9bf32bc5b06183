"""What a change holds: each row before and after."""

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any

from msgspec import Struct, msgpack, structs

from tierscope_backends.chroma.rows import ROWS_PER_READ, Row
from tierscope_backends.chroma.source import RowSource
from tierscope_backends.chroma.vectors import same_vector
from tierscope_core.errors import Refused
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change

FORMAT = 1


class Reach(IntEnum):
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


class Edit(Struct, frozen=True):
    collection: str
    """Its id: one that is dropped and made again under the same name is another collection."""
    id: str
    before: Row | None
    after: Row | None
    vector_before: bytes | None = None
    vector_after: bytes | None = None
    """Both are None where the vector is left alone."""
    history: HistoryStep | None = None

    @property
    def reach(self) -> Reach:
        if self.before is None or self.after is None:
            return Reach.ADD if self.after else Reach.DELETE
        return Reach.METADATA if self.vector_before == self.vector_after else Reach.VECTOR

    @property
    def reversible(self) -> bool:
        """Not if Chroma had already lost the vector that is to be put back."""
        return self.reach in (Reach.METADATA, Reach.ADD) or self.vector_before is not None

    def reversed(self) -> "Edit":
        step = self.history and structs.replace(self.history, removes=not self.history.removes)
        return Edit(
            self.collection, self.id, self.after, self.before, self.vector_after, self.vector_before, step
        )


def packed(edits: Sequence[Edit]) -> Spool:
    starts = range(0, len(edits), ROWS_PER_READ)
    return Spool(msgpack.encode(edits[start : start + ROWS_PER_READ]) for start in starts)


def edits_in(change: Change) -> list[Edit]:
    if change.format != FORMAT:
        raise Refused("A newer tierscope recorded this operation. Upgrade, and try again.")
    return [edit for chunk in change.data for edit in msgpack.decode(chunk, type=list[Edit])]


def by_collection(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    grouped: dict[str, list[Edit]] = {}
    for edit in edits:
        grouped.setdefault(edit.collection, []).append(edit)
    return grouped


def stale(source: RowSource, edits: Iterable[Edit], *, whole_rows: bool = True) -> Iterator[Edit]:
    """Yield the edits whose rows are not as they expect to find them."""
    grouped = by_collection(edits)
    collections = {found.id: found for found in source.catalog()} if grouped else {}
    for collection_id, its_edits in grouped.items():
        if (collection := collections.get(collection_id)) is None:
            yield from its_edits
            continue
        rows = source.named(collection, [edit.id for edit in its_edits])
        moved = {e.id for e in its_edits if e.before and e.reach != Reach.METADATA and e.id in rows}
        vectors = source.vectors(collection, moved)
        for edit in its_edits:
            same = edit.id not in moved or same_vector(edit.vector_before, vectors.get(edit.id))
            row = rows.get(edit.id) if whole_rows else _as_far_as_edited(rows.get(edit.id), edit)
            if not (same and same_row(row, edit.before)):
                yield edit


def unwritten(source: RowSource, edits: Sequence[Edit]) -> Iterator[Edit]:
    """Yield the edits that the store does not show. A field that an edit leaves alone may have any value."""
    return (edit.reversed() for edit in stale(source, map(Edit.reversed, edits), whole_rows=False))


def _as_far_as_edited(row: Row | None, edit: Edit) -> Row | None:
    """Take the fields that the edit changes from `row`, and the others from the edit."""
    if not (row and edit.before and edit.after):
        return row
    keys = changed_keys(edit.before.metadata, edit.after.metadata)
    metadata = {**(edit.before.metadata or {}), **{key: (row.metadata or {}).get(key) for key in keys}}
    document = edit.before.document if edit.before.document == edit.after.document else row.document
    return structs.replace(row, document=document, metadata=metadata)


def same_row(one: Row | None, other: Row | None) -> bool:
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
