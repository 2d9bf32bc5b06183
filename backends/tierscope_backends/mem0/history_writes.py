"""Keep `history.db` in step with edits."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from tierscope_backends.mem0.history import LISTED, read
from tierscope_backends.vector_store.edits import VectorEdit
from tierscope_core.errors import Refused

BUSY_SECONDS = 15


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


def history_written(edits: Iterable[VectorEdit]) -> list[bool]:
    """For each edit that adds or removes an event, whether the file is as the edit leaves it."""
    steps = [(e.history, e.history.row["id"]) for e in edits if e.history and e.history.row]
    ids = json.dumps([id for _, id in steps])
    files = [file for file in {Path(step.file) for step, _ in steps} if file.is_file()]
    there = {
        row["id"] for file in files for row in read(file, f"SELECT id FROM history WHERE id {LISTED}", ids)
    }
    return [(id in there) != step.removes for step, id in steps]
