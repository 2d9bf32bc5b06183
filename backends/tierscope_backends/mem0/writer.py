"""Writers that keep Mem0's entities and history in step with its memories."""

import json
import sqlite3
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tierscope_backends.mem0.drafter import Forgotten, Mem0Drafter
from tierscope_backends.mem0.history import BUSY_SECONDS, read
from tierscope_backends.mem0.layout import ROWS_TO_TELL_MEM0, holds_memories
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.mem0.scrubber import Mem0Scrubber
from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import VectorEdit
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_backends.vector_store.writer import VectorWriter
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.kit.row_writer import BatchWriter, listed
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.plans import Change, Effect
from tierscope_core.writers import ChangeStatus


class Mem0Writer(VectorWriter):
    """Subclass it where `put` can write the rows and the history in one transaction."""

    _reader: Mem0Facts

    def __init__(self, reader: Mem0Facts, files: Sequence[Path] = ()) -> None:
        """`files` are the store's own SQLite files."""
        super().__init__(reader)
        self._files = files
        self._forgotten: Forgotten = {}

    @property
    def sqlite_files(self) -> Sequence[Path]:  # type: ignore[override]
        # This is asked before a write to any store, so a server that is down must not raise here.
        with suppress(SourceError):
            return [*self._files, *(each.path for each in self._reader.all_histories() if not each.guessed)]
        return self._files

    def drafter(self, collection: StoredCollection) -> VectorDrafter:
        if holds_memories(collection.name, self._source.newest(collection, ROWS_TO_TELL_MEM0)):
            return Mem0Drafter(self._reader, collection, self._forgotten)
        return super().drafter(collection)

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        return list(self._mem0(forgetting).remnants())

    def scrub(self, forgetting: Forgetting) -> list[str]:
        # The history goes first, since the entities tell whose its rows are.
        mem0 = self._mem0(forgetting)
        self._erase_histories(mem0, forgetting)
        if edits := mem0.entity_deletes():
            self.apply(self.change(edits))
        return []

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        return list(self._mem0(forgetting).leftovers())

    def doubts(self, forgetting: Forgetting) -> list[Leftover]:
        return list(self._mem0(forgetting).doubts())

    def _mem0(self, forgetting: Forgetting) -> Mem0Scrubber:
        return Mem0Scrubber(self._reader, self._matcher(forgetting), self._forgotten)

    def _erase_histories(self, mem0: Mem0Scrubber, forgetting: Forgetting) -> None:
        mem0.erase_histories()


class Mem0BatchWriter(Mem0Writer, BatchWriter[VectorEdit]):
    """For any other store. It needs only `send`: each batch is checked before and after, and then logged."""

    @abstractmethod
    def send(self, batch: Sequence[VectorEdit]) -> None:
        """Write the rows and their vectors. Raise `Refused` only if none was written."""

    def put(self, edits: Iterable[VectorEdit]) -> None:
        batch = list(edits)
        self.require_unchanged(batch)
        # A forgotten history goes first: once its memory is gone, nothing says whose it was.
        self._log([edit for edit in batch if edit.history and edit.history.row is None])
        self.send(batch)
        statuses = list(zip(batch, self.statuses(batch), strict=True))
        try:
            self._log([edit for edit, status in statuses if status == "after"])
        except Refused as error:
            raise SourceError(error.reason) from error  # the rows are written, so this is no refusal
        if lost := [self.label(edit) for edit, status in statuses if status != "after"]:
            raise Incomplete(f"{self._source.product} does not give back {listed(lost)} as written.")

    def apply(self, change: Change) -> None:
        edits = list(self.edits_in(change))
        history_files(edits)
        if change.cut_short:
            self._log([e for e, status in zip(edits, self.statuses(edits), strict=True) if status == "after"])
        super().apply(change)

    def status(self, change: Change) -> ChangeStatus:
        status, logged = super().status(change), _history_written(self.edits_in(change))
        is_out_of_step = (status == "after" and not all(logged)) or (status == "before" and any(logged))
        return "partly" if is_out_of_step else status

    def reverse(self, change: Change) -> Change:
        history_files(self.edits_in(change))
        return super().reverse(change)

    def _log(self, edits: Sequence[VectorEdit]) -> None:
        for file in history_files(edits):
            with SqliteFile(file, BUSY_SECONDS).transaction() as connection:
                write_history(connection, "main", file, edits)


def history_files(edits: Iterable[VectorEdit]) -> list[Path]:
    """Raises `Refused` if one is gone."""
    files = [Path(file) for file in dict.fromkeys(edit.history.file for edit in edits if edit.history)]
    for file in files:
        if not file.is_file():
            raise Refused(f"Mem0's history is no longer at {file}. Put it back.")
    return files


def write_history(
    connection: sqlite3.Connection, schema: str, file: Path, edits: Iterable[VectorEdit]
) -> None:
    """It can be repeated, so a write that was cut short can be finished."""
    columns = {row[1] for row in connection.execute(f"PRAGMA {schema}.table_info(history)")}
    forgotten, removed = [], []
    for edit in edits:
        if (step := edit.history) is None or step.file != str(file):
            continue
        if step.row is None:
            forgotten.append(edit.id)
        elif step.removes:
            removed.append(step.row["id"])
        else:
            row = {key: value for key, value in step.row.items() if key in columns}
            values = f"({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            connection.execute(f"INSERT OR IGNORE INTO {schema}.history {values}", [*row.values()])
    for column, ids in (("memory_id", forgotten), ("id", removed)):
        if ids:
            connection.execute(f"DELETE FROM {schema}.history WHERE {column} {LISTED}", [json.dumps(ids)])


def _history_written(edits: Iterable[VectorEdit]) -> list[bool]:
    """For each edit that adds or removes an event, whether the file is as the edit leaves it."""
    steps = [(e.history, e.history.row["id"]) for e in edits if e.history and e.history.row]
    ids = json.dumps([id for _, id in steps])
    files = [file for file in {Path(step.file) for step, _ in steps} if file.is_file()]
    there = {
        row["id"] for file in files for row in read(file, f"SELECT id FROM history WHERE id {LISTED}", ids)
    }
    return [(id in there) != step.removes for step, id in steps]
