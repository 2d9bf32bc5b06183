"""Find and read `history.db`. Nothing in the store of memories points to it."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from tierscope_backends.mem0 import is_mem0_history
from tierscope_core.errors import SourceError
from tierscope_core.facts import FactEvent
from tierscope_core.kit.sqlite import LISTED, connect_read_only, explained, table_columns
from tierscope_core.util.times import stored_time

FILE_NAME = "history.db"
HOW_TO_NAME = "Name it with -s, or as mem0_history in the settings"
BUSY_SECONDS = 15
_ENDINGS = (".db", ".sqlite", ".sqlite3")
_ACTIONS: dict[str, Literal["add", "change", "remove"]] = {"ADD": "add", "DELETE": "remove"}


class HistoryFile(Struct, frozen=True):
    path: Path
    guessed: bool
    """A guessed file is never written: if the store is a copy, the file may belong to the original."""


class HistoryFinder:
    def __init__(self, folder: Path | None, setting: str | None, *, owns_folder: bool = True) -> None:
        """`folder` is where the store lies. With `owns_folder`, a history inside it is no guess."""
        self._folder = folder
        self._owns_folder = owns_folder
        self._setting = Path(setting).resolve() if setting else None
        self._adopted: list[Path] = []

    def adopt(self, file: Path) -> bool:
        """Take a file that the user named, or that lies in a folder that was searched."""
        if fits := is_history(file):
            self._adopted.append(file)
            self._adopted.sort(key=self._nearness, reverse=True)
        return fits

    def has_candidates(self) -> bool:
        return bool(
            self._setting or self._adopted or self._inside() or any(map(is_history, self._usual_places()))
        )

    def find(self, memories: Sequence[str]) -> list[HistoryFile]:
        """Return the histories of a collection, the best first. `memories` are some of its ids."""
        if self._setting and not is_mem0_history(table_columns(self._setting)):
            raise SourceError(f"{self._setting}: not Mem0's history. Correct mem0_history in the settings.")
        own = [*filter(None, [self._setting]), *self._inside()]
        named = list(dict.fromkeys([*own, *self._adopted]))
        if knowing := [file for file in named if _knows(file, memories)]:
            return [HistoryFile(file, guessed=False) for file in knowing]
        guesses = (file.resolve() for file in self._usual_places() if is_history(file))
        guess = next((file for file in guesses if _knows(file, memories)), None)
        # A searched folder may hold the history of another store.
        unused = [
            file
            for file in named
            if file in own or not (memories and read(file, "SELECT 1 FROM history LIMIT 1"))
        ]
        return [
            *([HistoryFile(guess, guessed=True)] if guess else []),
            *(HistoryFile(f, guessed=False) for f in unused),
        ]

    def _inside(self) -> list[Path]:
        files = sorted(self._folder.glob("*")) if self._folder and self._owns_folder else []
        return [file.resolve() for file in files if file.suffix in _ENDINGS and is_history(file)]

    def _nearness(self, file: Path) -> int:
        return len({*file.parents} & {*self._folder.parents}) if self._folder else 0

    def _usual_places(self) -> Iterator[Path]:
        if self._folder:
            yield self._folder / FILE_NAME
            yield self._folder.parent / FILE_NAME
        if named := os.environ.get("MEM0_DIR"):
            yield Path(named, FILE_NAME).absolute()
        yield Path(os.path.expanduser("~/.mem0"), FILE_NAME).absolute()  # noqa: PTH111


def is_history(file: Path) -> bool:
    """A file that cannot be read is passed over, and the history then counts as not found."""
    with suppress(SourceError, OSError):
        return is_mem0_history(table_columns(file))
    return False


def _knows(file: Path, memories: Sequence[str]) -> bool:
    return bool(read(file, f"SELECT 1 FROM history WHERE memory_id {LISTED} LIMIT 1", json.dumps(memories)))


def events(file: Path, memory: str) -> list[FactEvent]:
    """Return the events in the order written. Mem0 0.1 gives a delete no time to sort by."""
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


def deleted(file: Path) -> list[tuple[str, str | None]]:
    """Return the id and the last text of each memory whose last event deleted it."""
    last = "SELECT memory_id, old_memory, event, max(rowid) FROM history GROUP BY memory_id"
    return [(row["memory_id"], row["old_memory"]) for row in read(file, last) if row["event"] == "DELETE"]


def read(file: Path, sql: str, *parameters: object) -> list[dict[str, Any]]:
    with explained(file), closing(connect_read_only(file)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]
