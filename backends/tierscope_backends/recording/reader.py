"""Read a recording's threads and requests."""

import json
import re
import sqlite3
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from tierscope_backends.recording.pieces import Pieces
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread

_DAMAGE = (LookupError, ValueError, TypeError, AttributeError, RecursionError, OverflowError, OSError)
_THREADS = """
    SELECT thread, count(*), min(at), max(at), count(snapshot),
        (SELECT run FROM requests WHERE thread = r.thread ORDER BY at DESC, id DESC LIMIT 1),
        (SELECT owner FROM requests WHERE thread = r.thread AND owner NOT NULL ORDER BY at DESC LIMIT 1)
    FROM requests r GROUP BY thread ORDER BY max(at) DESC"""
_REQUESTS = """
    SELECT run, at, owner, snapshot, node, model, error, messages, tools, reply
    FROM requests WHERE thread = ? ORDER BY at, id"""


@contextmanager
def reading(file: SqliteFile) -> Iterator[sqlite3.Connection]:
    """One view of the file, so that the recorder cannot drop old pieces between two queries."""
    with file.consistent_read() as db:
        try:
            yield db
        except _DAMAGE as error:
            raise SourceError(
                f"{file.path}: a recorded request is damaged ({type(error).__name__}). "
                "Restore the file, or attach the other stores without it."
            ) from error


def with_parents(db: sqlite3.Connection, pieces: set[int]) -> set[int]:
    """Return these pieces and all that refer to them. A piece is always newer than those it refers to."""
    found = set(pieces)
    rows = "SELECT id, refs FROM pieces WHERE refs NOT NULL AND id > ? ORDER BY id"
    for key, refs in db.execute(rows, (min(pieces),)) if pieces else ():
        if not found.isdisjoint(json.loads(refs)):
            found.add(key)
    return found


class RecordingReader(ContextReader):
    def __init__(self, file: SqliteFile, settings: Settings) -> None:
        self._owner_pattern = settings.owner.thread_pattern
        self._file = file
        self._threads: tuple[Hashable, list[RecordedThread]] | None = None
        self._requests: tuple[Hashable, list[SentRequest]] | None = None

    def threads(self) -> Sequence[RecordedThread]:
        version, last = self._file.version(), self._threads
        if last is None or last[0] != version:
            with reading(self._file) as db:
                last = self._threads = version, [self._thread(*row) for row in db.execute(_THREADS)]
        return last[1]

    def requests(self, thread: str) -> Sequence[SentRequest]:
        key, last = (thread, self._file.version()), self._requests
        if last is None or last[0] != key:
            with reading(self._file) as db:
                rows = db.execute(_REQUESTS, (thread,)).fetchall()
                pieces = Pieces(db, {root for row in rows for root in row[-3:] if root})
                last = self._requests = key, [self._request(thread, row, pieces) for row in rows]
        return last[1]

    def generation(self) -> str:
        """Not the file's own `generation` column, which an edit in SQL would leave as it was."""
        return self._file.revision() or ""

    def threads_sending(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        with reading(self._file) as db:
            texts = db.execute("SELECT id, data FROM pieces WHERE refs IS NULL")
            found = with_parents(db, {key for key, data in texts if wanted(_strings(json.loads(data)))})
            rows = db.execute("SELECT thread, messages FROM requests")
            return iter(dict.fromkeys(thread for thread, messages in rows if messages in found))

    def _thread(
        self, name: str, count: int, first: float, last: float, tied: int, head: str, owner: str | None
    ) -> RecordedThread:
        match = re.search(self._owner_pattern, name) if self._owner_pattern else None
        thread = Thread(
            id=name,
            source=str(self._file.path),
            owner=match[min(1, match.re.groups)] if match else owner_in({"owner": owner}),
            snapshots=count,
            created_at=datetime.fromtimestamp(first, UTC),
            updated_at=datetime.fromtimestamp(last, UTC),
            head=head,
        )
        return RecordedThread(thread, checkpointed=bool(tied))

    def _request(self, thread: str, row: Sequence[Any], pieces: Pieces) -> SentRequest:
        run, at, owner, snapshot, node, model, error, messages, tools, reply = row
        return SentRequest(
            id=run,
            thread=thread,
            source=str(self._file.path),
            at=datetime.fromtimestamp(at, UTC),
            owner=owner,
            snapshot=snapshot,
            node=node,
            model=model,
            messages=pieces.messages(messages),
            tools=pieces.tools(tools),
            reply=pieces.messages(reply)[0] if reply else None,
            error=error,
        )


def _strings(content: Any) -> str:
    if isinstance(content, dict | list):
        return "\n".join(map(_strings, content.values() if isinstance(content, dict) else content))
    return str(content)
