"""The recording's format, and writing to it.

A request points at pieces, and equal pieces are stored once. A piece is a text, a tool schema, a message
(its envelope, pointing at its content), or a list of pieces. Long lists are cut by content and not at fixed
places, so that two requests share most of their lists however the history was extended or trimmed.
"""

import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from hashlib import blake2b
from typing import NamedTuple

from .events import Event, FrozenMessage, RequestEvent, to_json

VERSION = 1

_SCHEMA = (
    # Whoever removes or rewrites pieces changes `generation`, so that no recorder trusts its cache.
    "CREATE TABLE tierscope_recording (version INTEGER NOT NULL, generation BLOB NOT NULL)",
    f"INSERT INTO tierscope_recording VALUES ({VERSION}, randomblob(8))",
    "CREATE TABLE pieces (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, data TEXT, refs TEXT)",
    "CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, thread TEXT NOT NULL,"
    " at REAL NOT NULL, owner TEXT, model TEXT, snapshot TEXT, node TEXT, messages INTEGER NOT NULL,"
    " tools INTEGER NOT NULL, reply INTEGER, error TEXT)",
    "CREATE INDEX requests_by_run ON requests (run)",
    "CREATE INDEX requests_by_thread ON requests (thread, at)",
    "CREATE INDEX requests_by_age ON requests (at)",
)
_DROP_UNUSED = """
    DELETE FROM pieces WHERE id NOT IN (
        WITH RECURSIVE used(id) AS (
            SELECT messages FROM requests UNION SELECT tools FROM requests
            UNION SELECT reply FROM requests WHERE reply IS NOT NULL
            UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
        ) SELECT id FROM used)"""
_BUSY_SECONDS = 0.25
_READER_BUSY_SECONDS = 10
_IDS_CACHED = 50_000
_USUAL_LIST, _LONGEST_LIST = 12, 48
_AGE_CHECK_SECONDS = 600
_SHRINK_TO = 0.8


class Caps(NamedTuple):
    max_bytes: float | None
    max_seconds: float | None


class NotARecording(Exception):
    pass


class RecordingFile:
    """One thread at a time may use it."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._db: sqlite3.Connection
        self._inode: int | None = None
        self._ids: dict[bytes, int] = {}
        self._generation = b""
        self._aged: tuple[float, float] | None = None

    def write(self, events: Iterable[Event]) -> None:
        """Store all of them or none. Storing them again adds nothing."""
        try:
            self._open()
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                (generation,) = self._db.execute("SELECT generation FROM tierscope_recording").fetchone()
                if generation != self._generation or len(self._ids) > _IDS_CACHED:
                    self._ids, self._generation = {}, generation
                for event in events:
                    self._store(event)
        except BaseException:
            self._ids = {}
            self.close()
            raise

    def enforce(self, caps: Caps) -> None:
        """Drop the oldest requests until the file is within its caps. The size cap spares the newest."""
        now = time.time()
        if caps.max_seconds is not None and self._age_is_due(now, caps.max_seconds):
            self._drop("at < ?", now - caps.max_seconds)
            self._aged = now, caps.max_seconds
        if caps.max_bytes is None or self._size() <= caps.max_bytes:
            return
        while (share := 1 - caps.max_bytes * _SHRINK_TO / self._size()) > 0:
            (count,) = self._db.execute("SELECT count(*) FROM requests").fetchone()
            oldest = min(count - 1, int(count * min(share, 0.5)) + 1)
            if not self._drop("id IN (SELECT id FROM requests ORDER BY at, id LIMIT ?)", oldest):
                break

    def close(self) -> None:
        if self._inode is not None:
            self._inode = None
            self._db.close()

    def _age_is_due(self, now: float, cap: float) -> bool:
        last, last_cap = self._aged or (0, None)
        return cap != last_cap or now - last > min(cap / 10, _AGE_CHECK_SECONDS)

    def _open(self) -> None:
        with suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        inode = os.stat(self._path).st_ino  # noqa: PTH116
        if inode == self._inode:
            return
        self.close()
        self._db = db = sqlite3.connect(
            self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._inode = inode
        if not _has_schema(db):
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in () if _has_schema(db) else _SCHEMA:
                    db.execute(statement)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 0; PRAGMA wal_autocheckpoint = 250"
        )

    def _store(self, event: Event) -> None:
        if isinstance(event, RequestEvent):
            messages = self._list([self._message(message) for message in event.messages])
            tools = self._list([self._piece(schema) for schema in event.tools])
            self._db.execute(
                "INSERT INTO requests (run, thread, at, owner, model, snapshot, node, messages, tools)"
                " SELECT :run, :thread, :at, :owner, :model, :snapshot, :node, :messages, :tools"
                " WHERE NOT EXISTS (SELECT 1 FROM requests INDEXED BY requests_by_run"
                " WHERE run = :run AND at = :at AND messages = :messages)",
                event._asdict() | {"messages": messages, "tools": tools},
            )
            return
        # A request that was forgotten meanwhile must not get its reply stored.
        asked = self._db.execute("SELECT max(id) FROM requests WHERE run = ?", (event.run,)).fetchone()[0]
        if asked is not None:
            reply = self._message(event.reply) if event.reply else None
            self._db.execute(
                "UPDATE requests SET reply = ?, error = ? WHERE id = ?", (reply, event.error, asked)
            )

    def _message(self, message: FrozenMessage) -> int:
        whole = _digest("m" if message.is_json else "t", message.envelope, message.content)
        if whole not in self._ids:
            content = self._piece(message.content if message.is_json else to_json(message.content))
            self._ids[whole] = self._piece(message.envelope, [content])
        return self._ids[whole]

    def _list(self, items: list[int]) -> int:
        if len(items) <= _USUAL_LIST:
            return self._piece(None, items)
        runs: list[list[int]] = [[]]
        for item in items:
            runs[-1].append(item)
            ends_here = (item * 2654435761 >> 16) % _USUAL_LIST == 0 and len(runs[-1]) > 1
            if ends_here or len(runs[-1]) == _LONGEST_LIST:
                runs.append([])
        return self._list([self._piece(None, run) for run in runs if run])

    def _piece(self, data: str | None, refs: list[int] | None = None) -> int:
        pointers = None if refs is None else str(refs).replace(" ", "")
        digest = _digest("p", pointers or "", data or "")
        if digest not in self._ids:
            known = self._db.execute("SELECT id FROM pieces WHERE digest = ?", (digest,)).fetchone()
            # A lone surrogate becomes its JSON escape.
            row = digest, data and data.encode(errors="backslashreplace").decode(), pointers
            insert = "INSERT INTO pieces (digest, data, refs) VALUES (?, ?, ?)"
            self._ids[digest] = known[0] if known else self._db.execute(insert, row).lastrowid or 0
        return self._ids[digest]

    def _size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._db.execute(query).fetchone()[0])

    def _drop(self, condition: str, value: float) -> bool:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._db.execute(f"DELETE FROM requests WHERE {condition}", (value,)).rowcount:
                return False
            self._db.execute(_DROP_UNUSED)
            self._db.execute("UPDATE tierscope_recording SET generation = randomblob(8)")
        self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return True


def requests_ever(path: str) -> int:
    """How many requests were ever written to the file, including those deleted since."""
    if not os.path.exists(path):  # noqa: PTH110
        return 0
    with closing(sqlite3.connect(path, timeout=_READER_BUSY_SECONDS)) as db:
        query = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'requests'"
        return (db.execute(query).fetchone()[0] or 0) if _has_schema(db) else 0


def _has_schema(db: sqlite3.Connection) -> bool:
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if not names:
        return False
    if "tierscope_recording" not in names:
        raise NotARecording("it is another program's database. Give the recorder a file of its own")
    if db.execute("SELECT version FROM tierscope_recording").fetchall() != [(VERSION,)]:
        raise NotARecording("another release of tierscope wrote it. Upgrade, or name another file")
    return True


def _digest(kind: str, first: str, second: str) -> bytes:
    return blake2b(f"{kind}{first}\0{second}".encode(errors="surrogatepass"), digest_size=16).digest()
