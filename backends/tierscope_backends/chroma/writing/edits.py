"""What a change holds: each row before and after."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from msgspec import Struct, msgpack

from tierscope_backends.chroma.catalog import read_catalog
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.rows import ROWS_PER_READ, Row, rows_named
from tierscope_backends.chroma.vectors import Vectors, same_vector
from tierscope_core.errors import Refused
from tierscope_core.fact_writing import changed_keys
from tierscope_core.plans import Change
from tierscope_core.spool import Spool

FORMAT = 1


class Reach(IntEnum):
    """What an edit asks of the vector index, which a running agent keeps in memory."""

    METADATA = 0
    VECTOR = 1
    DELETE = 2
    ADD = 3


class Edit(Struct, frozen=True):
    collection: str
    """Its id: one that is dropped and made again under the same name is another collection."""
    id: str
    before: Row | None
    after: Row | None
    vector_before: bytes | None = None
    vector_after: bytes | None = None
    """Both are None where the vector is left alone."""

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
        return Edit(self.collection, self.id, self.after, self.before, self.vector_after, self.vector_before)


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


def stale(database: Database, vectors: Vectors, edits: Iterable[Edit]) -> Iterator[str]:
    """Yield the ids of the rows that are not as their edits expect to find them."""
    collections = {found.id: found for found in read_catalog(database)}
    for collection_id, its_edits in by_collection(edits).items():
        collection = collections.get(collection_id)
        rows = rows_named(database, collection.segment, [edit.id for edit in its_edits]) if collection else {}
        yield from (e.id for e in its_edits if not (collection and same_row(rows.get(e.id), e.before)))
        expected = {e.id: e.vector_before for e in its_edits if e.before and e.reach != Reach.METADATA}
        found = vectors.of(database, collection, expected) if collection else {}
        yield from (id for id, vector in expected.items() if not same_vector(vector, found.get(id)))


def same_row(one: Row | None, other: Row | None) -> bool:
    if one is None or other is None:
        return one is other
    same_head = (one.document, one.inserted_at) == (other.document, other.inserted_at)
    return same_head and not changed_keys(one.metadata, other.metadata)
