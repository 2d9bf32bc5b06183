"""Take whole threads out of a recording, and put them back."""

import json
import sqlite3
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct

from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change, Effect
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus

REMOVE, RESTORE = 2, 3
"""The formats of a change. Both hold the same rows."""

_PIECES = """
    WITH RECURSIVE used(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
    ) SELECT id, digest, data, refs FROM pieces WHERE id IN used"""


class _Request(Struct, array_like=True):
    id: int
    run: str
    thread: str
    at: float
    owner: str | None
    model: str | None
    snapshot: str | None
    node: str | None
    messages: int
    tools: int
    reply: int | None
    error: str | None


class _Rows(Struct):
    """One thread. Pieces that other threads share are here too, since those may be gone by the undo."""

    requests: list[_Request]
    pieces: list[tuple[int, bytes | None, str | None, str | None]]


_COLUMNS = ", ".join(_Request.__struct_fields__)


def prepare(db: sqlite3.Connection, threads: Collection[str], file_name: str) -> Change | None:
    data, effects = Spool(), []
    for thread in threads:
        found = db.execute(f"SELECT {_COLUMNS} FROM requests WHERE thread = ? ORDER BY id", (thread,))
        if requests := [_Request(*row) for row in found]:
            roots = [root for each in requests for root in (each.messages, each.tools, each.reply) if root]
            pieces = db.execute(_PIECES, (json.dumps(roots),)).fetchall()
            data.append(msgspec.msgpack.encode(_Rows(requests, pieces)))
            detail = f"{counted(len(requests), 'request')} in {file_name}"
            owner = requests[-1].owner
            effects.append(
                Effect(action="remove", what="recording", where=thread, owner=owner, detail=detail)
            )
    return Change(format=REMOVE, data=data, effects=tuple(effects)) if effects else None


def write(db: sqlite3.Connection, change: Change) -> None:
    for rows in _threads(change):
        if change.format == REMOVE:
            db.executemany("DELETE FROM requests WHERE id = ?", ((each.id,) for each in rows.requests))
            continue
        # A digest is unique, and the recorder may have stored the same piece anew.
        db.executemany(
            "INSERT OR IGNORE INTO pieces (id, digest, data, refs)"
            " SELECT ?1, iif(EXISTS (SELECT 1 FROM pieces WHERE digest = ?2), NULL, ?2), ?3, ?4",
            rows.pieces,
        )
        marks = ", ".join("?" * len(_Request.__struct_fields__))
        values = map(msgspec.structs.astuple, rows.requests)
        db.executemany(f"INSERT INTO requests ({_COLUMNS}) VALUES ({marks})", values)


def status(db: sqlite3.Connection, change: Change) -> ChangeStatus:
    """A cap may have dropped some of the rows. In another recording, their ids name other rows."""
    runs = {each.id: each.run for rows in _threads(change) for each in rows.requests}
    select = "SELECT id, run FROM requests WHERE id IN (SELECT value FROM json_each(?))"
    held = db.execute(select, (json.dumps([*runs]),)).fetchall()
    reached = "SELECT 1 FROM sqlite_sequence WHERE name = 'requests' AND seq >= ?"
    if any(runs[key] != run for key, run in held) or not db.execute(reached, (max(runs),)).fetchall():
        return "neither"
    return "before" if bool(held) == (change.format == REMOVE) else "after"


def mentions(change: Change, forgetting: Forgetting) -> bool:
    for rows in _threads(change):
        if any(forgetting.is_theirs(each.owner, each.thread) for each in rows.requests):
            return True
        labels = [[each.thread, each.owner, each.model, each.node] for each in rows.requests]
        if forgetting.found_in([labels, [json.loads(data) for _, _, data, _ in rows.pieces if data]]):
            return True
    return False


def _threads(change: Change) -> Iterator[_Rows]:
    return (msgspec.msgpack.decode(chunk, type=_Rows) for chunk in change.data)
