"""The `FactWriter` of a Qdrant server, which has no transactions."""

from collections.abc import Iterator, Sequence

from msgspec import json

from tierscope_backends.qdrant.points import Point, point_id
from tierscope_backends.qdrant.server.connection import Denied
from tierscope_backends.qdrant.server.source import ServerSource
from tierscope_backends.qdrant.writer import QdrantWriter, payload_after
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched_by_bytes
from tierscope_core.plans import Change

BATCH = 100


class ServerWriter(QdrantWriter):
    """A packed point is its JSON."""

    _source: ServerSource

    def require_allowed(self, impacts: set[IndexImpact]) -> None:
        major = (self._source.release() or "").partition(".")[0]
        if major.isdecimal() and int(major) > 1:
            raise Refused(f"{self._reader.location} is newer than Qdrant 1, so it is only read.")

    def packed(self, collection: str, edits: Sequence[VectorEdit]) -> dict[str, bytes]:
        ids = [edit.id for edit in edits if edit.impact != IndexImpact.METADATA]
        return {id: self.pack(point) for id, point in self._source.points(collection, ids).items()}

    def pack(self, point: Point) -> bytes:
        return json.encode(Point(point.id, point.vector or {}, point.payload))

    def apply(self, change: Change) -> None:
        self._source.forget_catalog()
        super().apply(change)

    def batches(self, edits: list[VectorEdit]) -> Iterator[list[VectorEdit]]:
        for alike in super().batches(edits):
            yield from batched_by_bytes(alike, lambda edit: len(json.encode(self._operation(edit))), BATCH)

    def send(self, batch: Sequence[VectorEdit]) -> None:
        try:
            self._source.update(batch[0].collection, [self._operation(edit) for edit in batch])
        except Denied as error:
            raise Refused(str(error)) from None

    def scrub(self, forgetting: Forgetting) -> list[str]:
        super().scrub(forgetting)
        return [
            f"{self._reader.location} no longer serves it, but can still hold it in its write-ahead log, in "
            "segments that it has not yet optimised, and in snapshots."
        ]

    def _operation(self, edit: VectorEdit) -> object:
        ids = [point_id(edit.id)]
        if edit.impact == IndexImpact.DELETE:
            return {"delete": {"points": ids}}
        if edit.impact == IndexImpact.METADATA:
            return {"overwrite_payload": {"payload": payload_after(edit), "points": ids}}
        point = json.decode(edit.packed_after) if edit.packed_after else self.new_point(edit)
        return {"upsert": {"points": [point]}}
