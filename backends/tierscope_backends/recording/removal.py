"""Take whole threads out of a recording, and put them back."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct, msgpack, structs

from tierscope_backends.recording.reader import REACHED_PIECES, reading
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.row_writer import RowEdit, RowWriter
from tierscope_core.kit.sqlite import LISTED
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.plans import Change, Effect
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus

_BARE_THREADS = 2
"""The format in which a chunk was the rows of one removed thread, with no edit around them."""
_LISTED_REQUESTS = f"FROM requests WHERE id {LISTED}"
# The recorder has the same statement for its caps, and can import nothing from here.
_DROP_UNUSED = """
    DELETE FROM pieces WHERE id NOT IN (
        WITH RECURSIVE used(id) AS (
            SELECT messages FROM requests UNION SELECT tools FROM requests
            UNION SELECT reply FROM requests WHERE reply IS NOT NULL
            UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
        ) SELECT id FROM used)"""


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


class _ThreadRows(Struct):
    """It holds the pieces that other threads share too, since those threads may be gone by the undo."""

    requests: list[_Request]
    pieces: list[tuple[int, bytes | None, str | None, str | None]]


_COLUMNS = ", ".join(_Request.__struct_fields__)
ThreadEdit = RowEdit[_ThreadRows]


class ThreadRemover(RowWriter[ThreadEdit]):
    """One side of each edit is None: the thread is either removed or put back."""

    edit_type = ThreadEdit
    format = 4
    visible = ""
    edits_per_chunk = 1

    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        self.sqlite_files = (file.path,)

    def prepare_removal(self, threads: Collection[str]) -> Change | None:
        effects: list[Effect] = []

        def removals(db: sqlite3.Connection) -> Iterator[ThreadEdit]:
            for thread in threads:
                found = db.execute(f"SELECT {_COLUMNS} FROM requests WHERE thread = ? ORDER BY id", (thread,))
                if requests := [_Request(*row) for row in found]:
                    roots = [root for r in requests for root in (r.messages, r.tools, r.reply) if root]
                    pieces = db.execute(REACHED_PIECES, (json.dumps(roots),)).fetchall()
                    effects.append(self._effect("remove", thread, requests[-1].owner, len(requests)))
                    yield RowEdit(before=_ThreadRows(requests, pieces), after=None)

        with reading(self._file) as db:
            change = self.change(removals(db))
        return structs.replace(change, effects=tuple(effects)) if effects else None

    def statuses(self, edits: Iterable[ThreadEdit]) -> list[ChangeStatus]:
        """The threads share one status, since the recorder may have dropped some of them for their age."""
        runs, removes = dict[int, str](), list[bool]()
        for edit in edits:
            runs |= {request.id: request.run for request in _rows(edit).requests}
            removes.append(edit.after is None)
        with reading(self._file) as db:
            if not is_same_recording(db, runs):
                return ["neither" for _ in removes]
            is_there = bool(db.execute(f"SELECT 1 {_LISTED_REQUESTS}", (json.dumps([*runs]),)).fetchall())
        return ["before" if is_there == each else "after" for each in removes]

    def put(self, edits: Iterable[ThreadEdit]) -> None:
        with self._rewriting() as db:
            self.require_unchanged(edits)
            for edit in edits:
                rows = _rows(edit)
                if edit.after is None:
                    db.executemany("DELETE FROM requests WHERE id = ?", ((r.id,) for r in rows.requests))
                    continue
                # A digest is unique, and the recorder may have stored the same piece anew.
                db.executemany(
                    "INSERT OR IGNORE INTO pieces (id, digest, data, refs)"
                    " SELECT ?1, iif(EXISTS (SELECT 1 FROM pieces WHERE digest = ?2), NULL, ?2), ?3, ?4",
                    rows.pieces,
                )
                marks = ", ".join("?" * len(_Request.__struct_fields__))
                values = map(structs.astuple, rows.requests)
                db.executemany(f"INSERT INTO requests ({_COLUMNS}) VALUES ({marks})", values)

    def holds(self, edit: ThreadEdit, forgetting: Forgetting) -> bool:
        rows = _rows(edit)
        if any(forgetting.is_theirs(each.owner, each.thread) for each in rows.requests):
            return True
        labels = [[each.thread, each.owner, each.model, each.node] for each in rows.requests]
        return forgetting.found_in([labels, [json.loads(data) for _, _, data, _ in rows.pieces if data]])

    def label(self, edit: ThreadEdit) -> str:
        return f"thread {_rows(edit).requests[0].thread} in {self._file.path}"

    def decode(self, chunk: bytes, format: int) -> list[ThreadEdit]:
        if format == _BARE_THREADS:
            return [RowEdit(before=msgpack.decode(chunk, type=_ThreadRows), after=None)]
        return super().decode(chunk, format)

    @contextmanager
    def _rewriting(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which ends by dropping unused pieces and telling a running recorder of it."""
        with self._file.writing() as db:
            with self._file.transaction():
                yield db
                db.execute(_DROP_UNUSED)
                db.execute("UPDATE tierscope_recording SET generation = randomblob(8)")
            # While the recorder has the file open, nothing else would overwrite the old pages.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _effect(
        self, action: Literal["change", "remove"], thread: str, owner: str | None, count: int
    ) -> Effect:
        detail = f"{counted(count, 'request')} in {self._file.path.name}"
        return Effect(action=action, what="recording", where=thread, owner=owner, detail=detail)


def is_same_recording(db: sqlite3.Connection, runs: dict[int, str]) -> bool:
    """In another recording, or an older copy of this one, these ids name other requests or none yet."""
    held = db.execute(f"SELECT id, run {_LISTED_REQUESTS}", (json.dumps([*runs]),)).fetchall()
    reached = db.execute("SELECT 1 FROM sqlite_sequence WHERE name = 'requests' AND seq >= ?", (max(runs),))
    return bool(reached.fetchall()) and all(runs[key] == run for key, run in held)


def _rows(edit: ThreadEdit) -> _ThreadRows:
    rows = edit.before or edit.after
    assert rows
    return rows
