"""Change a recording: blank a text where it stands, or remove the requests of an owner or a thread."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from tierscope_backends.recording.reader import reading, with_parents
from tierscope_backends.recording.removal import ThreadRemover, is_same_recording
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.sqlite import tables_holding
from tierscope_core.plans import Change
from tierscope_core.writers import ChangeStatus, ContextWriter

_ERASURE = 1
"""The format of a forget's change. Any other is a removal of threads."""
_TABLES = ("tierscope_recording", "pieces", "requests")
_LABELS = ("thread", "owner", "model", "node")
_SHAPE_KEYS = frozenset("id name type role text args function arguments status usage tool_calls".split())
_SHAPE_VALUES = frozenset("human ai user assistant system tool text function success error".split())


class _Erasure(msgspec.Struct):
    """The rows as they are to become, by id. It keeps no old rows, so it holds nothing that is forgotten."""

    pieces: dict[int, str] = {}
    labels: dict[int, list[str | None]] = {}
    removed: list[int] = []
    newest: tuple[int, str] | None = None
    """The id and run of the last request, by which the recording is known again."""

    def fits(self, db: sqlite3.Connection) -> bool:
        return self.newest is None or is_same_recording(db, dict([self.newest]))

    def write(self, db: sqlite3.Connection) -> None:
        # A digest would let a guess at the old text be checked.
        db.executemany(
            "UPDATE pieces SET data = ?, digest = NULL WHERE id = ?",
            [(data, key) for key, data in self.pieces.items()],
        )
        db.executemany(
            f"UPDATE requests SET ({', '.join(_LABELS)}) = (?, ?, ?, ?) WHERE id = ?",
            [(*labels, key) for key, labels in self.labels.items()],
        )
        db.executemany("DELETE FROM requests WHERE id = ?", zip(self.removed))


class RecordingWriter(ThreadRemover, ContextWriter):
    def prepare(self, forgetting: Forgetting, threads: Sequence[str]) -> Change | None:
        with reading(self._file) as db:
            erasure = _blanking(db, forgetting) if forgetting.text else _removal(db, forgetting, threads)
            pieces, ids = with_parents(db, set(erasure.pieces)), {*erasure.labels, *erasure.removed}
            rows = db.execute("SELECT id, thread, owner, messages, tools, reply FROM requests")
            counts = Counter(row[1:3] for row in rows if row[0] in ids or not pieces.isdisjoint(row[3:]))
            newest = db.execute("SELECT id, run FROM requests ORDER BY id DESC LIMIT 1").fetchone()
        if erasure == _Erasure():
            return None
        erasure.newest = newest
        effects = tuple(
            self._effect("remove" if erasure.removed else "change", thread, owner, count)
            for (thread, owner), count in counts.items()
        )
        return Change(format=_ERASURE, data=[msgspec.json.encode(erasure)], effects=effects, undo="never")

    def apply(self, change: Change) -> None:
        if change.format != _ERASURE:
            super().apply(change)
            return
        with self._rewriting() as db:
            if not (erasure := _decoded(change)).fits(db):
                raise Refused(f"{self._file.path} has been replaced since the plan was made.")
            erasure.write(db)

    def status(self, change: Change) -> ChangeStatus:
        if change.format != _ERASURE:
            return super().status(change)
        with reading(self._file) as db:
            erasure = _decoded(change)
            if not erasure.fits(db):
                return "neither"
            # A row that the recorder has dropped meanwhile is as good as erased.
            pieces = db.execute("SELECT id, data FROM pieces")
            requests = db.execute(f"SELECT id, {', '.join(_LABELS)} FROM requests")
            removed = set(erasure.removed)
            waits = any(erasure.pieces.get(key, data) != data for key, data in pieces) or any(
                key in removed or erasure.labels.get(key, labels) != labels for key, *labels in requests
            )
        return "before" if waits else "after"

    def reverse(self, change: Change) -> Change:
        if change.format == _ERASURE:
            raise Refused(f"What was forgotten in {self._file.path} cannot be put back.")
        return super().reverse(change)

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if change.format != _ERASURE:
            return super().mentions(change, forgetting)
        return any(map(forgetting.found_in, change.data))

    def scrub(self, forgetting: Forgetting) -> list[str]:
        self._file.vacuum()
        return []

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        change = self.prepare(forgetting, [*forgetting.threads])
        late = (
            f"{self._file.path}: the requests of thread {effect.where}"
            for effect in (change.effects if change else ())
        )
        return [*late, *tables_holding(self._file.path, forgetting, skip=_TABLES.__contains__)]


def _decoded(change: Change) -> _Erasure:
    return msgspec.json.decode(b"".join(change.data), type=_Erasure)


def _removal(db: sqlite3.Connection, forgetting: Forgetting, threads: Sequence[str]) -> _Erasure:
    """A thread of theirs in which they spoke goes whole, since anyone's request in it repeats their words."""
    rows = db.execute("SELECT id, thread, owner FROM requests").fetchall()
    theirs = set(threads)
    seen_in = {thread for _, thread, owner in rows if owner == forgetting.owner}
    others_in = {thread for _, thread, owner in rows if owner not in (None, forgetting.owner)}
    whole = seen_in & theirs | seen_in - others_in
    return _Erasure(
        removed=[
            key
            for key, thread, owner in rows
            if owner == forgetting.owner or thread in whole or (owner is None and thread in theirs)
        ]
    )


def _blanking(db: sqlite3.Connection, forgetting: Forgetting) -> _Erasure:
    erasure = _Erasure()
    for key, data in db.execute("SELECT id, data FROM pieces WHERE data NOT NULL"):
        value = json.loads(data)
        if forgetting.found_in(value) and (blanked := _blanked(value, forgetting)) != value:
            written = json.dumps(blanked, ensure_ascii=False, separators=(",", ":"))
            erasure.pieces[key] = written.encode(errors="backslashreplace").decode()
    first_in: dict[str, int] = {}
    for key, *labels in db.execute(f"SELECT id, {', '.join(_LABELS)} FROM requests ORDER BY id"):
        new = [forgetting.blanked(label) if forgetting.named_by(label) else label for label in labels]
        if new[0] != labels[0]:
            # Two threads must not become one.
            new[0] += f"-{first_in.setdefault(labels[0], key)}"
        if new != labels:
            erasure.labels[key] = new
    return erasure


def _blanked(value: Any, forgetting: Forgetting) -> Any:
    """The keys and roles that give a message its shape stay, even if they spell the text."""
    if isinstance(value, list):
        return [_blanked(item, forgetting) for item in value]
    if not isinstance(value, dict):
        return forgetting.blanked(str(value)) if forgetting.found_in(value) else value
    blanked = {}
    for key, item in value.items():
        is_shape = key in ("type", "role", "status") and str(item) in _SHAPE_VALUES
        by_chance = key in ("id", "tool_call_id") and not forgetting.named_by(item)
        name = forgetting.blanked(key) if key not in _SHAPE_KEYS and forgetting.named_by(key) else key
        blanked[name] = item if is_shape or by_chance else _blanked(item, forgetting)
    return blanked
