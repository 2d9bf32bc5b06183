"""Change a recording: blank a text where it stands, or remove the requests of an owner or a thread."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from tierscope_backends.recording import removal
from tierscope_backends.recording.reader import holders, reading
from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.sqlite import BUSY_SECONDS, explained, tables_holding
from tierscope_core.plans import Change, Effect
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus, ContextWriter

_FORMAT = 1
_TABLES = ("tierscope_recording", "pieces", "requests")
_LABELS = ("thread", "owner", "model", "node")
_SHAPE_KEYS = frozenset("id name type role text args function arguments status usage tool_calls".split())
_SHAPE_VALUES = frozenset("human ai user assistant system tool text function success error".split())
# The recorder has the same statement for its caps, and can import nothing from here.
_DROP_UNUSED = """
    DELETE FROM pieces WHERE id NOT IN (
        WITH RECURSIVE used(id) AS (
            SELECT messages FROM requests UNION SELECT tools FROM requests
            UNION SELECT reply FROM requests WHERE reply IS NOT NULL
            UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
        ) SELECT id FROM used)"""


class _Erasure(msgspec.Struct):
    """Rows by id, which are never used twice, as they are to become. It holds nothing that is forgotten."""

    pieces: dict[int, str] = {}
    labels: dict[int, list[str | None]] = {}
    removed: list[int] = []
    newest: tuple[int, str] | None = None
    """The id and run of the last request, by which the recording is known again."""

    def fits(self, db: sqlite3.Connection) -> bool:
        """In another recording, or an older copy of this one, the same ids name other rows."""
        key, run = self.newest or (0, "")
        reached = "SELECT 1 FROM sqlite_sequence WHERE name = 'requests' AND seq >= ?"
        other = "SELECT 1 FROM requests WHERE id = ? AND run != ?"
        return not key or bool(
            db.execute(reached, (key,)).fetchall() and not db.execute(other, (key, run)).fetchall()
        )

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


class RecordingWriter(ContextWriter):
    def __init__(self, path: Path) -> None:
        self._path = path
        self.sqlite_files = (path,)

    def prepare(self, forgetting: Forgetting, threads: Sequence[str]) -> Change | None:
        with reading(self._path) as db:
            erasure = _blanking(db, forgetting) if forgetting.text else _removal(db, forgetting, threads)
            pieces, ids = holders(db, set(erasure.pieces)), {*erasure.labels, *erasure.removed}
            rows = db.execute("SELECT id, thread, owner, messages, tools, reply FROM requests")
            counts = Counter(row[1:3] for row in rows if row[0] in ids or not pieces.isdisjoint(row[3:]))
            newest = db.execute("SELECT id, run FROM requests ORDER BY id DESC LIMIT 1").fetchone()
        if erasure == _Erasure():
            return None
        erasure.newest = newest
        effects = (
            Effect(
                action="remove" if erasure.removed else "change",
                what="recording",
                where=thread,
                owner=owner,
                detail=f"{counted(count, 'request')} in {self._path.name}",
            )
            for (thread, owner), count in counts.items()
        )
        return Change(
            format=_FORMAT, data=[msgspec.json.encode(erasure)], effects=tuple(effects), undo="never"
        )

    def prepare_removal(self, threads: Collection[str]) -> Change | None:
        with reading(self._path) as db:
            return removal.prepare(db, threads, self._path.name)

    def apply(self, change: Change) -> None:
        with explained(self._path), closing(self._connect()) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE")
            if change.format == _FORMAT and (erasure := _decoded(change)).fits(db):
                erasure.write(db)
            elif change.format != _FORMAT and removal.status(db, change) == "before":
                removal.write(db, change)
            else:
                raise Refused(f"{self._path} has been replaced since the plan was made.")
            db.execute(_DROP_UNUSED)
            db.execute("UPDATE tierscope_recording SET generation = randomblob(8)")
            db.commit()
            # While the recorder has the file open, nothing else would overwrite the old pages.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def status(self, change: Change) -> ChangeStatus:
        with reading(self._path) as db:
            if change.format != _FORMAT:
                return removal.status(db, change)
            erasure = _decoded(change)
            if not erasure.fits(db):
                return "neither"
            # A row that a cap has dropped meanwhile is as good as erased.
            pieces = db.execute("SELECT id, data FROM pieces")
            requests = db.execute(f"SELECT id, {', '.join(_LABELS)} FROM requests")
            removed = set(erasure.removed)
            waits = any(erasure.pieces.get(key, data) != data for key, data in pieces) or any(
                key in removed or erasure.labels.get(key, labels) != labels for key, *labels in requests
            )
        return "before" if waits else "after"

    def reverse(self, change: Change) -> Change:
        if change.format == _FORMAT:
            raise Refused(f"What was forgotten in {self._path} cannot be put back.")
        if self.status(change) != "after":
            raise Refused(f"{self._path} is not the recording that was changed.")
        opposite = removal.RESTORE if change.format == removal.REMOVE else removal.REMOVE
        return Change(format=opposite, data=change.data)

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if change.format != _FORMAT:
            return removal.mentions(change, forgetting)
        return any(map(forgetting.found_in, change.data))

    def scrub(self, forgetting: Forgetting) -> list[str]:
        with explained(self._path), closing(self._connect()) as db:
            db.execute("VACUUM")
            busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise SourceError(
                f"{self._path}-wal still holds old bytes, because another process is in the middle of "
                "reading or writing. Wait for it or stop it, then run the command again."
            )
        return []

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        change = self.prepare(forgetting, [*forgetting.threads])
        late = (
            f"{self._path}: the requests of thread {effect.where}"
            for effect in (change.effects if change else ())
        )
        return [*late, *tables_holding(self._path, forgetting, skip=_TABLES.__contains__)]

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS, isolation_level=None
        )


def _decoded(change: Change) -> _Erasure:
    return msgspec.json.decode(b"".join(change.data), type=_Erasure)


def _removal(db: sqlite3.Connection, forgetting: Forgetting, threads: Sequence[str]) -> _Erasure:
    """In a thread of theirs that the recording shows them in, everyone's requests repeat their words."""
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
    """Keys and roles that give a message its shape stay, whatever they spell."""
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
