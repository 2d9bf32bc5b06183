"""What the savers share that keep each version of a channel apart from the checkpoints."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from tierscope_backends.langgraph.blobs import BlobKey, ChannelBlob
from tierscope_backends.langgraph.checkpoint import SENDS, CheckpointRow, WriteRow, layout_of
from tierscope_backends.langgraph.tables import CheckpointTables

SENDS_IN_THE_CHECKPOINT_FROM = 4


class SplitTables(CheckpointTables, ABC):
    def completed(
        self, rows: Sequence[CheckpointRow], before: Sequence[CheckpointRow] = ()
    ) -> list[CheckpointRow]:
        if not rows:
            return []
        thread, layouts = rows[0].thread, [layout_of(row) for row in rows]
        parts = {part.key: part for row in before for part in row.parts or ()}
        missing = {key for layout in layouts for key in layout.parts} - parts.keys()
        parts.update((part.key, part) for part in self._fetch_parts(thread, missing))
        old = [row for row, at in zip(rows, layouts, strict=True) if at.format < SENDS_IN_THE_CHECKPOINT_FROM]
        sent: dict[tuple[str, str | None], list[WriteRow]] = {}
        for ns in {row.ns for row in old}:
            parents = [row.parent for row in old if row.ns == ns and row.parent]
            for write in self.writes(thread, ns, checkpoints=parents, channel=SENDS):
                sent.setdefault((ns, write.checkpoint), []).append(write)
        return [
            row._replace(
                parts=tuple(parts[key] for key in layout.parts if key in parts),
                sent=tuple(sent.get((row.ns, row.parent), ()))
                if layout.format < SENDS_IN_THE_CHECKPOINT_FROM
                else (),
            )
            for row, layout in zip(rows, layouts, strict=True)
        ]

    @abstractmethod
    def _fetch_parts(self, thread: str, keys: Collection[BlobKey]) -> list[ChannelBlob]:
        """Return those that have a blob."""
