"""The checkpoint queries, on what the server has saved."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from tierscope_backends.langgraph.blobs import Blob, BlobKey, ChannelBlob, plain_or_cause
from tierscope_backends.langgraph.checkpoint import CheckpointRow, layout_of
from tierscope_backends.langgraph.dev.checkpoints import FILES, SCHEMA, SavedCheckpoints
from tierscope_backends.langgraph.dev.files import Followed, SavedFile
from tierscope_backends.langgraph.dev.memory_tables import columns_of
from tierscope_backends.langgraph.split_tables import SplitTables
from tierscope_backends.langgraph.tables import RowKey
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.util.plurals import counted


class DevTables(SplitTables):
    def __init__(self, folder: Path, owner_key: str | None, warn: Callable[[str], None]) -> None:
        self._folder, self._owner_key, self._warn = folder, owner_key, warn
        self._was_behind = False
        self.saved = Followed(folder, FILES, self._built)
        super().__init__(lambda *query: self.saved.current().tables.rows(*query), columns_of(SCHEMA))

    def with_small_parts(
        self, rows: Sequence[CheckpointRow], channels: Collection[str]
    ) -> list[CheckpointRow]:
        wanted = ([key for key in layout_of(row).parts if key[1] in channels] for row in rows)
        return [
            row._replace(parts=tuple(self._fetch_parts(row.thread, keys)))
            for row, keys in zip(rows, wanted, strict=True)
        ]

    def revisions(self, threads: Sequence[str]) -> Mapping[str, object]:
        """A blob never changes, but the owner that the server has on record can."""
        records = self.saved.current().records
        return {
            thread: (checksum, records[thread].owner if thread in records else None)
            for thread, checksum in super().revisions(threads).items()
        }

    def keys(self, thread: str) -> list[RowKey]:
        """A blob counts towards the first checkpoint that names it."""
        keys, seen = [], set[BlobKey]()
        for row in self.rows(thread, super().keys(thread), complete=False):
            new = set(layout_of(row).parts) - seen
            seen |= new
            parts = sum(part.size() for part in self._fetch_parts(thread, new))
            keys.append(RowKey(row.id, row.ns, len(row.blob.data or b"") + parts))
        return keys

    def _built(self, files: Mapping[str, SavedFile]) -> SavedCheckpoints:
        saved = SavedCheckpoints(files, self._owner_key)
        if saved.behind and not self._was_behind:
            self._warn(
                f"{self._folder}: the server has not saved the newest checkpoints of "
                f"{counted(len(saved.behind), 'thread')}. The latest state stands in for them until it exits."
            )
        self._was_behind = bool(saved.behind)
        return saved

    def _fetch_parts(self, thread: str, keys: Collection[BlobKey]) -> list[ChannelBlob]:
        saved = self.saved.current()
        return [ChannelBlob(*key, blob) for key in keys if (blob := saved.blob(thread, key))]

    def _read(self, thread: str, condition: str, **values: object) -> list[CheckpointRow]:
        records = self.saved.current().records
        return [
            self._with_metadata(row, records[row.thread].owner if row.thread in records else None)
            for row in super()._read(thread, condition, **values)
        ]

    def _with_metadata(self, row: CheckpointRow, owner: str | None) -> CheckpointRow:
        """As JSON, like that of the other savers, and with the thread's owner if the run named none."""
        stored = row.stored_metadata or b"{}"
        metadata = plain_or_cause(Blob("json" if stored.startswith(b"{") else "msgpack", stored))
        if not isinstance(metadata, dict):
            metadata = {"unreadable": metadata}
        if owner and not owner_in(metadata, self._owner_key):
            metadata[self._owner_key or "user_id"] = owner
        return row._replace(stored_metadata=json.dumps(metadata))
