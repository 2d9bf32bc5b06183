"""What writing to a folder and to a server share."""

from abc import abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import structs

from tierscope_backends.mem0.writer import Mem0BatchWriter
from tierscope_backends.qdrant.points import Point, is_valid_id, point_id
from tierscope_backends.qdrant.source import SPARSE, PointSource, by_name
from tierscope_backends.vector_store.edits import VectorEdit
from tierscope_backends.vector_store.rows import VectorRow, same_vector, unpacked
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.fact_writer import fact_name
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, FactRequest
from tierscope_core.util.groups import grouped

_NO_KEYWORDS = (
    "tierscope makes no sparse vector, such as Mem0's bm25. A search finds a new text by its meaning, and "
    "gives it no keyword score until the agent next writes it."
)


class QdrantWriter(Mem0BatchWriter):
    _source: PointSource

    @abstractmethod
    def packed(self, collection: str, edits: Sequence[VectorEdit]) -> dict[str, bytes]:
        """Return, by id, what an undo needs of the points that these edits change."""

    @abstractmethod
    def pack(self, point: Point) -> bytes: ...

    def fitted(self, edits: list[VectorEdit], requests: Sequence[FactRequest]) -> list[VectorEdit]:
        exported = {fact_name(r): r.stored for r in requests if isinstance(r, AddFact) and r.stored}
        fitted = []
        for name, its_edits in grouped(edits, lambda edit: edit.collection).items():
            packed = self.packed(name, [edit for edit in its_edits if edit.before])
            for edit in map(self._checked, its_edits):
                sparse = self._exported_sparse(edit, exported.get((name, edit.id), {}))
                after = self.pack(self.new_point(edit, sparse)) if sparse else None
                fitted.append(structs.replace(edit, packed_before=packed.get(edit.id), packed_after=after))
        return fitted

    def explained(self, change: Change, edits: Sequence[VectorEdit]) -> Change:
        bare = (edit for edit in edits if edit.vector_after and not edit.packed_after)
        if any(map(self._has_sparse_vectors, {edit.collection for edit in bare})):
            return structs.replace(change, warnings=(*change.warnings, _NO_KEYWORDS))
        return change

    def batches(self, edits: list[VectorEdit]) -> Iterable[list[VectorEdit]]:
        return grouped(edits, lambda edit: edit.collection).values()

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        named_so = [c.name for c in self._source.catalog() if forgetting.named_by(c.name)]
        return [
            *(f"{self._reader.location}: the name of the collection {name}" for name in named_so),
            *super().leftovers(forgetting),
        ]

    def new_point(self, edit: VectorEdit, sparse: dict[str, Any] | None = None) -> Point:
        """The old text's sparse vectors are left out: they would match its words, and give them away."""
        name, dense = self._source.layout(edit.collection).name, unpacked(edit.vector_after or b"")
        vector = {name: dense, **(sparse or {})} if name or sparse else dense
        return Point(point_id(edit.id), vector, payload_after(edit))

    def _checked(self, edit: VectorEdit) -> VectorEdit:
        layout = self._source.layout(edit.collection)
        if layout.has_shard_keys:
            raise Refused(f'"{edit.collection}" has custom shard keys, which an undo could not put back.')
        if edit.vector_after and not layout.has_one_vector:
            raise Refused(
                f'The points of "{edit.collection}" do not have just one dense vector of float32, so '
                "tierscope cannot embed a text for it. Write this one with the agent."
            )
        if not (edit.before or is_valid_id(edit.id)):
            raise InvalidInput(
                f'Qdrant does not take the id "{edit.id}". Give a UUID in lower case, or a whole number.'
            )
        if edit.after and edit.after.document is not None:
            return structs.replace(edit, after=self._with_text_in_payload(edit, edit.after))
        return edit

    def _with_text_in_payload(self, edit: VectorEdit, row: VectorRow) -> VectorRow:
        """A point has no document, so a new one's text goes under a key."""
        key, payload = self._reader.conventions.preferred("text") or "text", row.metadata or {}
        moved = VectorRow(row.id, metadata={key: row.document, **payload})
        if edit.before or self._reader.fact(moved, edit.collection).text != row.document:
            raise Refused(
                f"It is not clear which key of fact {edit.id} holds its text. Name it as `text` under `keys` "
                "in tierscope.yaml."
            )
        return moved

    def _exported_sparse(self, edit: VectorEdit, stored: dict[str, Any]) -> dict[str, Any]:
        """They fit only the exported text, which is the case if its dense vector is used too."""
        if not (stored.get(SPARSE) and edit.vector_after):
            return {}
        try:
            dense = array("f", stored["vector"]).tobytes()
        except (KeyError, TypeError, OverflowError):
            return {}
        if not same_vector(edit.vector_after, self._source.as_stored(by_name(edit.collection), dense)):
            return {}
        return self._source.layout(edit.collection).sparse_vectors(stored[SPARSE], edit.id)

    def _has_sparse_vectors(self, name: str) -> bool:
        """Mem0 always makes a place for them, and fills it only if fastembed is installed."""
        sample = [row.id for row in self._source.oldest(by_name(name), 20)]
        names = set(self._source.layout(name).sparse)
        return any(names & point.vectors.keys() for point in self._source.points(name, sample).values())


def payload_after(edit: VectorEdit) -> dict[str, Any]:
    return (edit.after and edit.after.metadata) or {}
