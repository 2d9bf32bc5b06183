"""Find and read `history.db`. Nothing in Chroma points to it."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from tierscope_backends.chroma import is_mem0_history
from tierscope_backends.chroma.catalog import StoredCollection
from tierscope_backends.chroma.mem0.recognising import holds_memories
from tierscope_backends.chroma.source import RowSource
from tierscope_core.errors import SourceError
from tierscope_core.facts import FactEvent
from tierscope_core.sqlite_files import connect_read_only, explained, table_columns
from tierscope_core.times import stored_time

FILE_NAME = "history.db"
_IDS_TO_TRY = 50
_ACTIONS: dict[str, Literal["add", "change", "remove"]] = {"ADD": "add", "DELETE": "remove"}


class HistoryFinder:
    def __init__(self, folder: Path | None, setting: str | None) -> None:
        self._folder = folder
        self._setting = Path(setting).absolute() if setting else None
        self._named: list[Path] = []
        self._found: dict[str, Path] = {}
        """Kept, since the ids that tell the file are gone once every memory is deleted."""

    def adopt(self, file: Path) -> bool:
        if fits := is_mem0_history(table_columns(file)):
            self._named.append(file)
        return fits

    def all(self, source: RowSource) -> list[Path]:
        files = (self.find(source, found) for found in source.catalog() if found.holds_facts)
        return [file for file in dict.fromkeys([*files, *self._found.values()]) if file and file.is_file()]

    def find(self, source: RowSource, collection: StoredCollection) -> Path | None:
        """A file that knows these memories; else the one that was named, or that is in the folder."""
        if (known := self._found.get(collection.id)) and known.is_file():
            return known
        inside = [self._folder / FILE_NAME] if self._folder else []
        trusted = [*([self._setting] if self._setting else []), *self._named, *inside]
        present = [file for file in (*trusted, *self._usual_places()) if os.path.isfile(file)]  # noqa: PTH113
        if not (present or self._setting):
            return None
        sample = source.newest(collection, _IDS_TO_TRY)
        if not holds_memories(collection.name, sample):
            return None
        if self._setting and not is_mem0_history(table_columns(self._setting)):
            raise SourceError(f"{self._setting}: not Mem0's history. Correct mem0_history in the settings.")
        files = [file for file in present if is_mem0_history(table_columns(file))]
        ids = json.dumps([row.id for row in sample])
        knows = "SELECT 1 FROM history WHERE memory_id IN (SELECT value FROM json_each(?)) LIMIT 1"
        found = next(
            (f for f in files if read(f, knows, ids)), next((f for f in files if f in trusted), None)
        )
        if found:
            found = self._found[collection.id] = found.resolve()
        return found

    def _usual_places(self) -> Iterator[Path]:
        if self._folder:
            yield self._folder.parent / FILE_NAME
        if named := os.environ.get("MEM0_DIR"):
            yield Path(named, FILE_NAME).absolute()
        yield Path(os.path.expanduser("~/.mem0"), FILE_NAME).absolute()  # noqa: PTH111


def events(file: Path, memory: str) -> list[FactEvent]:
    """In the order written: the times cannot tell it, since 0.1 leaves them out of a delete."""
    return [
        FactEvent(
            action=_ACTIONS.get(row["event"], "change"),
            at=stored_time(row["updated_at"] or (row["created_at"] if row["event"] == "ADD" else None)),
            before=row["old_memory"],
            after=row["new_memory"],
            actor=row.get("actor_id"),
        )
        for row in read(file, "SELECT * FROM history WHERE memory_id = ? ORDER BY rowid", memory)
    ]


def read(file: Path, sql: str, *parameters: object) -> list[dict[str, Any]]:
    with explained(file), closing(connect_read_only(file)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]
