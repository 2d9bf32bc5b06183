"""Read a recording's threads and requests."""

import json
import re
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from tierscope_core.errors import SourceError
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.messages import Message
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.recordings import Block, ContextReader, RecordedThread, SentRequest
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, preview_of

REACHED_PIECES = """
    WITH RECURSIVE used(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
    ) SELECT id, digest, data, refs FROM pieces WHERE id IN used"""
_DAMAGE = (LookupError, ValueError, TypeError, AttributeError, RecursionError, OverflowError, OSError)
_THREADS = """
    SELECT thread, count(*), min(at), max(at), count(snapshot),
        (SELECT run FROM requests WHERE thread = r.thread ORDER BY at DESC, id DESC LIMIT 1),
        (SELECT owner FROM requests WHERE thread = r.thread AND owner NOT NULL ORDER BY at DESC LIMIT 1),
        (SELECT messages FROM requests WHERE thread = r.thread ORDER BY at, id LIMIT 1)
    FROM requests r GROUP BY thread ORDER BY max(at) DESC"""
_REQUESTS = """
    SELECT run, at, owner, snapshot, node, model, error, messages, tools, reply
    FROM requests WHERE thread = ? ORDER BY at, id"""


class Pieces:
    """Puts requests together again from the pieces that some roots lead to.

    A missing or damaged piece raises `LookupError` or `ValueError`.
    """

    def __init__(self, db: sqlite3.Connection, roots: Iterable[int]) -> None:
        rows = db.execute(REACHED_PIECES, (json.dumps([*roots]),))
        self._rows = {key: (data, json.loads(refs or "[]")) for key, _, data, refs in rows}
        self._messages: dict[int, tuple[Message, ...]] = {}
        self._tools: dict[int, tuple[Block, ...]] = {}

    def messages(self, key: int) -> tuple[Message, ...]:
        if key not in self._messages:
            data, refs = self._rows[key]
            if data is None:
                self._messages[key] = tuple(chain.from_iterable(map(self.messages, refs)))
            else:
                self._messages[key] = (_message(json.loads(data), json.loads(self._rows[refs[0]][0])),)
        return self._messages[key]

    def tools(self, key: int) -> tuple[Block, ...]:
        if key not in self._tools:
            data, refs = self._rows[key]
            listed = chain.from_iterable(map(self.tools, refs))
            self._tools[key] = tuple(listed) if data is None else (_tool(json.loads(data)),)
        return self._tools[key]


def _message(envelope: dict[str, Any], content: Any) -> Message:
    # OpenAI's Responses API lists calls and their results as items with no role.
    if envelope.get("type") == "function_call":
        envelope = {"role": "assistant", "tool_calls": [envelope]}
    elif envelope.get("type") == "function_call_output":
        envelope, content = {"role": "tool", "tool_call_id": envelope.get("call_id")}, envelope.get("output")
    whole = envelope | {"content": envelope.get("parts") if content is None else content}
    return read_message(whole) or Message(id=None, role="system", text=json.dumps(whole, ensure_ascii=False))


def _tool(schema: Any) -> Block:
    holders = [schema.get("function"), schema.get("toolSpec"), schema] if isinstance(schema, dict) else []
    names = (h.get("name") or h.get("title") or h.get("type") for h in holders if isinstance(h, dict))
    return Block(str(next(filter(None, names), "?")), json.dumps(schema, ensure_ascii=False))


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
                rows = db.execute(_THREADS).fetchall()
                pieces = Pieces(db, {row[-1] for row in rows})
                threads = [self._thread(row[:-1], _preview(pieces, row[-1])) for row in rows]
                last = self._threads = version, threads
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

    def _thread(self, row: Sequence[Any], preview: str | None) -> RecordedThread:
        name, count, first, last, tied, head, owner = row
        match = re.search(self._owner_pattern, name) if self._owner_pattern else None
        thread = Thread(
            id=name,
            source=str(self._file.path),
            owner=match[min(1, match.re.groups)] if match else owner_in({"owner": owner}),
            snapshots=count,
            created_at=datetime.fromtimestamp(first, UTC),
            updated_at=datetime.fromtimestamp(last, UTC),
            head=head,
            preview=preview,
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


def _preview(pieces: Pieces, request: int) -> str | None:
    """A thread is listed even if its first request is damaged; opening it says so."""
    try:
        return preview_of(pieces.messages(request))
    except _DAMAGE:
        return None


def _strings(content: Any) -> str:
    if isinstance(content, dict | list):
        return "\n".join(map(_strings, content.values() if isinstance(content, dict) else content))
    return str(content)
