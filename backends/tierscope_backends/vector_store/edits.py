"""What a change to a vector store holds: each row and its vector, before and after."""

import math
from enum import IntEnum
from typing import Any, Self

from msgspec import Struct, structs

from tierscope_backends.vector_store.rows import VectorRow, same_vector
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.row_writer import RowEdit


class IndexImpact(IntEnum):
    """What an edit asks of the vector index, from the least to the most."""

    METADATA = 0
    VECTOR = 1
    DELETE = 2
    ADD = 3


class HistoryStep(Struct, frozen=True):
    """What an edit does to a history that a library, such as Mem0, keeps in a file beside the store."""

    file: str
    row: dict[str, Any] | None
    """The event to add. With None, the fact's whole history is erased."""
    removes: bool = False
    """True in an undo, which takes the event out again."""


class VectorEdit(RowEdit[VectorRow], frozen=True):
    collection: str
    """The collection's id."""
    id: str
    vector_before: bytes | None = None
    vector_after: bytes | None = None
    """Both are None where the vector is left alone."""
    history: HistoryStep | None = None
    packed_before: bytes | None = None
    packed_after: bytes | None = None
    """The whole record in the store's own form, where it holds more than a row and one vector."""

    @property
    def impact(self) -> IndexImpact:
        if self.before is None or self.after is None:
            return IndexImpact.ADD if self.after else IndexImpact.DELETE
        return IndexImpact.METADATA if self.vector_before == self.vector_after else IndexImpact.VECTOR

    @property
    def reversible(self) -> bool:
        """False if the store had already lost the vector that an undo would put back."""
        is_kept = self.vector_before is not None or self.packed_before is not None
        return is_kept or self.impact in (IndexImpact.METADATA, IndexImpact.ADD)

    def reversed(self) -> Self:
        return structs.replace(
            super().reversed(),
            vector_before=self.vector_after,
            vector_after=self.vector_before,
            packed_before=self.packed_after,
            packed_after=self.packed_before,
            history=self.history and structs.replace(self.history, removes=not self.history.removes),
        )

    def starts_from(self, row: VectorRow | None, vector: bytes | None) -> bool:
        """Whether this is the row that the edit expects. The vector counts only if the edit touches it."""
        keeps_vector = row is None or self.impact == IndexImpact.METADATA
        return same_row(row, self.before) and (keeps_vector or same_vector(self.vector_before, vector))


def same_row(one: VectorRow | None, other: VectorRow | None) -> bool:
    if one is None or other is None:
        return one is other
    same_head = (one.document, one.inserted_at) == (other.document, other.inserted_at)
    old, new = one.metadata or {}, other.metadata or {}
    return same_head and all(_same_number(old.get(key), new.get(key)) for key in changed_keys(old, new))


def _same_number(one: object, other: object) -> bool:
    """A server's JSON parser can get a float's last bit wrong, and put an object's keys in another order."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return all(_same_number(one[key], other[key]) for key in changed_keys(one, other))
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return all(repr(a) == repr(b) or _same_number(a, b) for a, b in zip(one, other, strict=True))
    return isinstance(one, float) and isinstance(other, float) and math.isclose(one, other, rel_tol=5e-16)
