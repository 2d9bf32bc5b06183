"""The `FactWriter` of a Qdrant folder. It holds the folder's lock while it writes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack, structs

from tierscope_backends.qdrant.folder.lock import FolderLock
from tierscope_backends.qdrant.folder.pickled import has_other_fields, read_point, write_key, write_point
from tierscope_backends.qdrant.folder.source import FolderSource, Record, keys_of
from tierscope_backends.qdrant.points import Point
from tierscope_backends.qdrant.source import QdrantFacts
from tierscope_backends.qdrant.writer import QdrantWriter, payload_after
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.plans import Change
from tierscope_core.requests import FactRequest

_NEWER = "was written by a newer qdrant-client than tierscope is tested with, so it is only read."


class FolderWriter(QdrantWriter):
    """A packed point is the two columns of its row."""

    _source: FolderSource
    visible = "The agent sees it when it next opens the folder."

    def __init__(self, reader: QdrantFacts) -> None:
        super().__init__(reader)
        self._lock = FolderLock(self._source.folder)

    @property
    def sqlite_files(self) -> Sequence[Path]:  # type: ignore[override]
        with suppress(SourceError):
            return [*(file.path for file in self._source.files().values()), *super().sqlite_files]
        return []

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        return self._obstacle()

    def require_allowed(self, impacts: set[IndexImpact]) -> None:
        if why := self._obstacle():
            raise Refused(why)
        for file in self._source.files().values():
            file.require_writable()

    def packed(self, collection: str, edits: Sequence[VectorEdit]) -> dict[str, bytes]:
        records = self._source.records(collection, [edit.id for edit in edits])
        whole = self._source.points(collection, records)
        for id, record in records.items():
            if id not in whole:
                raise Refused(f"The vectors of fact {id} cannot be read. Mend it with qdrant-client.")
            if has_other_fields(record.data):
                raise Refused(f"Fact {id} {_NEWER}")
        return {id: msgpack.encode((record.key, record.data)) for id, record in records.items()}

    def pack(self, point: Point) -> bytes:
        return msgpack.encode((write_key(point.id), write_point(point)))

    def apply(self, change: Change) -> None:
        with self._lock.held():
            self.require_allowed(set())
            super().apply(change)

    def reverse(self, change: Change) -> Change:
        self.require_allowed(set())
        return super().reverse(change)

    def send(self, batch: Sequence[VectorEdit]) -> None:
        collection = batch[0].collection
        with self._source.file(collection).transaction() as connection:
            records = self._source.records(collection, [edit.id for edit in batch])
            for edit in batch:
                now = records.get(edit.id)
                if now and not edit.before:
                    raise Refused(f"A point that cannot be read has the id {edit.id}. Choose another.")
                connection.execute("DELETE FROM points WHERE id IN (?, ?)", keys_of(edit.id))
                if edit.after:
                    row = (now and now.rowid, *self._columns(edit, now))
                    connection.execute("INSERT INTO points (rowid, id, point) VALUES (?, ?, ?)", row)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        try:
            with self._lock.held():
                self.require_allowed(set())
                super().scrub(forgetting)
                for name, file in self._source.files().items():
                    with file.transaction():
                        outdated = json.dumps(self._source.outdated(name))
                        file.rows(f"DELETE FROM points WHERE rowid {LISTED}", outdated)
                    file.vacuum()
        except Refused as error:
            raise SourceError(error.reason) from error  # other stores may have been written
        return []

    def _obstacle(self) -> str | None:
        if newer := self._source.newer_part():
            return f"{newer} {_NEWER}"
        return self._lock.in_use if self._lock.is_taken() else None

    def _columns(self, edit: VectorEdit, now: Record | None) -> tuple[str, bytes]:
        kept = edit.packed_after and msgpack.decode(edit.packed_after, type=tuple[str, bytes])
        if now and edit.impact == IndexImpact.METADATA:
            # The vectors are no part of this edit, and the agent may have changed them since.
            point = read_point(now.data)
            if kept and read_point(kept[1]).vector == point.vector:
                return kept
            return now.key, write_point(structs.replace(point, payload=payload_after(edit)))
        return kept or (now.key if now else keys_of(edit.id)[0], write_point(self.new_point(edit)))
