"""Keep `history.db` in step with edits, and erase from it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

from tierscope_backends.chroma.mem0.history import read
from tierscope_backends.chroma.writing.edits import Edit
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.sqlite_files import explained, table_columns, tables_holding

_BUSY_SECONDS = 15
_TEXT_COLUMNS = {
    "history": ("old_memory", "new_memory", "actor_id"),
    "messages": ("session_scope", "content", "name"),
}
_LISTED = "IN (SELECT value FROM json_each(?))"


def history_files(edits: Iterable[Edit]) -> list[Path]:
    """Raises `Refused` if one is gone."""
    files = [Path(file) for file in dict.fromkeys(edit.history.file for edit in edits if edit.history)]
    for file in files:
        if not file.is_file():
            raise Refused(f"Mem0's history is no longer at {file}. Put it back. Nothing was changed.")
    return files


def write_history(connection: sqlite3.Connection, schema: str, file: Path, edits: Iterable[Edit]) -> None:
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
            connection.execute(f"DELETE FROM {schema}.history WHERE {column} {_LISTED}", [json.dumps(ids)])


def history_written(edits: Sequence[Edit]) -> list[bool]:
    """For each edit that adds or removes an event, whether the file is as the edit leaves it."""
    steps = [(e.history, e.history.row["id"]) for e in edits if e.history and e.history.row]
    ids = json.dumps([id for _, id in steps])
    files = [file for file in {Path(step.file) for step, _ in steps} if file.is_file()]
    there = {
        row["id"] for file in files for row in read(file, f"SELECT id FROM history WHERE id {_LISTED}", ids)
    }
    return [(id in there) != step.removes for step, id in steps]


@contextmanager
def writing_history(file: Path) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    uri = f"{file.as_uri()}?mode=rw"
    with explained(file), closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection


def scrub_history(file: Path, forgetting: Forgetting, owned: Iterable[str]) -> None:
    """`owned` are the ids of memories that the owner once had."""
    tables = table_columns(file)
    with writing_history(file) as connection:
        if forgetting.owner is None:
            _blank(connection, tables, forgetting)
        else:
            connection.execute(f"DELETE FROM history WHERE memory_id {_LISTED}", [json.dumps([*owned])])
            if "messages" in tables:
                scopes = connection.execute("SELECT DISTINCT session_scope FROM messages").fetchall()
                theirs = [scope for scope in scopes if _user(scope[0]) == forgetting.owner]
                connection.executemany("DELETE FROM messages WHERE session_scope = ?", theirs)
        connection.commit()
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def history_leftovers(file: Path, forgetting: Forgetting) -> list[str]:
    def holds(table: str) -> bool:
        return any(forgetting.found_in([*row.values()]) for row in read(file, f"SELECT * FROM {table}"))

    ours = [table for table in table_columns(file) if table in _TEXT_COLUMNS and forgetting.text]
    return [
        *(f"{file}: the table {table}" for table in ours if holds(table)),
        *tables_holding(file, forgetting, skip=_TEXT_COLUMNS.__contains__),
    ]


def speakers(file: Path) -> dict[str, set[str]]:
    """Each memory in the history, with those who are named as having said it."""
    found: dict[str, set[str]] = {}
    for row in read(file, "SELECT * FROM history"):
        said_by = row.get("actor_id") if row["event"] == "ADD" else None
        found.setdefault(row["memory_id"], set()).update([said_by] if said_by else [])
    return found


def _blank(connection: sqlite3.Connection, tables: dict[str, set[str]], forgetting: Forgetting) -> None:
    for table, columns in _TEXT_COLUMNS.items():
        for column in tables.get(table, set()).intersection(columns):
            blanked = [
                (forgetting.blanked(str(value)), rowid)
                for rowid, value in connection.execute(f"SELECT rowid, {column} FROM {table}")
                if forgetting.found_in(value)
            ]
            connection.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", blanked)


def _user(scope: str | None) -> str | None:
    """A scope is written like `agent_id=planner&user_id=alice`."""
    parts = (part.partition("=") for part in (scope or "").split("&"))
    return next((unquote(value) for key, _, value in parts if key == "user_id"), None)
