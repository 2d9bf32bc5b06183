"""The thread writer. It keeps each row before and after, and writes only to a thread that is unchanged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import msgspec
from msgspec import Struct

from tierscope_backends.langgraph.blobs import OVERSIZED
from tierscope_backends.langgraph.checkpoint import ROOT, CheckpointRow
from tierscope_backends.langgraph.postgres_tables import TABLES
from tierscope_backends.langgraph.tables import CheckpointTables
from tierscope_backends.langgraph.writes import history
from tierscope_backends.langgraph.writes.blanker import Blanker
from tierscope_backends.langgraph.writes.postgres_storage import postgres_session
from tierscope_backends.langgraph.writes.prune import prune
from tierscope_backends.langgraph.writes.rewrite import rewrite
from tierscope_backends.langgraph.writes.sqlite_storage import sqlite_session
from tierscope_backends.langgraph.writes.storage import (
    RecordEdit,
    RowChange,
    StoredRecord,
    TableSession,
    digest,
    record_of,
    size,
)
from tierscope_backends.langgraph.writes.tree import CheckpointTree
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import Refused, Unreadable
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database
from tierscope_core.kit.row_writer import NEWER_FORMAT
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change, Effect
from tierscope_core.progress import Progress
from tierscope_core.requests import (
    Blank,
    DeleteThread,
    Fork,
    OnOneThread,
    Prune,
    Rewrite,
    Rollback,
    ThreadRequest,
)
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus, ThreadWriter

FORMAT = 1
_CHUNK_BYTES = 4_000_000
_VISIBLE = "The agent sees it the next time that it runs the thread."


class ThreadGuard(Struct, frozen=True):
    """The digests of all that a thread holds, in hex. They are equal for a thread that is only read."""

    thread: str
    owner: str | None
    before: str
    after: str


class ChangeData:
    """A change as the journal keeps it: a chunk of guards, then chunks of rows."""

    def __init__(self) -> None:
        self.guards: list[ThreadGuard] = []
        self._spool = Spool()
        self._pending: list[RowChange] = []
        self._pending_bytes = 0

    def add(self, row: RowChange) -> None:
        self._pending.append(row)
        self._pending_bytes += size(row.before) + size(row.after)
        if self._pending_bytes > _CHUNK_BYTES:
            self._spool.append(msgspec.msgpack.encode(self._pending))
            self._pending, self._pending_bytes = [], 0

    def __iter__(self) -> Iterator[bytes]:
        yield msgspec.msgpack.encode(self.guards)
        yield from self._spool
        yield msgspec.msgpack.encode(self._pending)


def guards_of(change: Change) -> list[ThreadGuard]:
    return msgspec.msgpack.decode(next(iter(_chunks(change))), type=list[ThreadGuard])


def rows_of(change: Change) -> Iterator[RowChange]:
    for chunk in islice(_chunks(change), 1, None):
        yield from msgspec.msgpack.decode(chunk, type=list[RowChange])


def _chunks(change: Change) -> Iterable[bytes]:
    if change.format != FORMAT:
        raise Refused(NEWER_FORMAT)
    return change.data


class _ChangeBuilder:
    def __init__(self, session: TableSession) -> None:
        self.session = session
        self.data = ChangeData()
        self.effects: list[Effect] = []
        self.warnings: list[str] = []
        self.frees = 0

    def take(self, thread: str, owner: str | None, before: int, edits: Iterable[RecordEdit]) -> Counter[str]:
        """Add one thread's edits, and count the top graph's snapshots by action.

        `before` is the thread's digest, taken before the edits were worked out.
        """
        after, snapshots = before, Counter[str]()
        for edit, row in self.session.changes(edits):
            if edit.record.blob.type == OVERSIZED and not edit.drop:
                raise Refused(
                    f"Thread {thread} has a value past the limit for one stored value, which cannot be "
                    "copied or changed."
                )
            self.data.add(row)
            after ^= digest(row.before) ^ digest(row.after)
            self.frees += size(row.before) if row.after is None else 0
            if isinstance(edit.record, CheckpointRow) and edit.record.ns == ROOT:
                snapshots["remove" if edit.drop else "change" if row.before else "add"] += 1
        if after != before:
            self.data.guards.append(ThreadGuard(thread, owner, hex(before), hex(after)))
        return snapshots


class CheckpointWriter(ThreadWriter):
    accepts = frozenset({Rollback, Fork, Rewrite, Prune, DeleteThread, Blank})

    def __init__(self, database: Database, tables: CheckpointTables, reader: ThreadReader) -> None:
        self._database = database
        self._tables = tables
        self._reader = reader
        is_sqlite = database.dialect == "sqlite"
        self._session = partial(sqlite_session if is_sqlite else postgres_session, database)
        self._table_names = ("checkpoints", "writes") if is_sqlite else TABLES
        self.sqlite_files = database.sqlite_files

    def prepare(self, requests: Sequence[ThreadRequest], progress: Progress) -> Change | None:
        with self._session(None) as session:
            draft = _ChangeBuilder(session)
            for done, request in enumerate(requests):
                if isinstance(request, Blank):
                    self._blank(draft, request.forgetting, progress)
                    continue
                progress("Reading threads", done, len(requests))
                try:
                    self._on_one_thread(draft, request)
                except Unreadable as error:
                    raise Refused(f"Thread {request.thread.id} cannot be changed: {error}.") from error
        if not draft.data.guards:
            return None
        self._database.require_writable(self._table_names)
        return Change(
            format=FORMAT,
            data=draft.data,
            effects=tuple(draft.effects),
            visible=_VISIBLE,
            warnings=tuple(dict.fromkeys(draft.warnings)),
            frees=draft.frees,
        )

    def apply(self, change: Change) -> None:
        with self._database.writing(self._table_names) as connection, self._session(connection) as session:
            for guard in guards_of(change):
                if hex(session.thread_digest(guard.thread)) != guard.before:
                    raise _moved_on(guard.thread)
            session.write(rows_of(change))

    def status(self, change: Change) -> ChangeStatus:
        before = after = True
        with self._session(None) as session:
            for row, now in session.with_current(rows_of(change)):
                before = before and (now == row.before or digest(now) == digest(row.before))
                after = after and (now == row.after or digest(now) == digest(row.after))
                if not (before or after):
                    return "neither"
        return "before" if before else "after"

    def reverse(self, change: Change) -> Change:
        self._database.require_writable(self._table_names)
        data = ChangeData()
        with self._session(None) as session:
            for guard in (guard for guard in guards_of(change) if guard.before != guard.after):
                if hex(session.thread_digest(guard.thread)) != guard.after:
                    raise Refused(
                        f"Thread {guard.thread} has been written to since, by the agent or by a later "
                        "operation, and an undo would lose that. Undo the later operation first, or roll the "
                        "thread back."
                    )
                data.guards.append(ThreadGuard(guard.thread, guard.owner, guard.after, guard.before))
        for row in rows_of(change):
            data.add(RowChange(row.table, row.key, row.after, row.before))
        return Change(format=FORMAT, data=data, visible=_VISIBLE)

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        guards = guards_of(change)
        if forgetting.owner is not None:
            owners = chain((guard.owner for guard in guards), (self._owner(guard.thread) for guard in guards))
            return forgetting.owner in owners
        if forgetting.found_in([guard.thread for guard in guards]):
            return True
        blanker = Blanker(forgetting)
        records = (
            record_of(row.table, columns)
            for row in rows_of(change)
            for columns in (row.before, row.after)
            if columns
        )
        return any(blanker.record(record) != record or blanker.left for record in records)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        self.reclaim()
        return list(self._database.residue)

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        places = []
        for thread in self._tables.thread_ids() if forgetting.text is not None else ():
            blanker = Blanker(forgetting)
            if sum(1 for _ in self._blanked(thread, blanker)):
                blanker.left.add("its content, written since the plan was made. Run the command again")
            if forgetting.named_by(thread):
                blanker.left.add("the thread's own id. Fork it under another id, then delete it")
            places += [f"{self._database.location}: thread {thread}: {why}" for why in sorted(blanker.left)]
        return places + self._database.foreign_tables_holding(forgetting)

    def reclaim(self) -> int:
        return self._database.compact(self._table_names)

    def _on_one_thread(self, draft: _ChangeBuilder, request: OnOneThread) -> None:
        thread = request.thread
        target, before = thread.id, draft.session.thread_digest(thread.id)
        if [keys.head for keys in self._tables.threads(only=thread.id)] != [thread.head]:
            raise _moved_on(thread.id)
        if isinstance(request, Fork):
            if draft.session.thread_digest(request.new_id):
                raise Refused(f"There is already a thread {request.new_id}. Choose another id.")
            draft.data.guards.append(ThreadGuard(thread.id, thread.owner, hex(before), hex(before)))
            target, before = request.new_id, 0
        snapshots = draft.take(target, thread.owner, before, self._edits(request, draft.warnings))
        for action in ("add", "remove") if snapshots.keys() - {"change"} else ("change",):
            if count := snapshots[action]:
                whole = isinstance(request, Fork | DeleteThread)
                draft.effects.append(
                    Effect(
                        action=action,
                        what="thread" if whole else "snapshots",
                        id=target if whole else None,
                        where=target,
                        owner=thread.owner,
                        detail=counted(count, "snapshot"),
                    )
                )

    def _edits(self, request: OnOneThread, warnings: list[str]) -> Iterable[RecordEdit]:
        thread = request.thread.id
        if isinstance(request, DeleteThread):
            return (RecordEdit(thread, record, drop=True) for record in self._records(thread))
        tree = CheckpointTree(self._tables, thread)
        if isinstance(request, Rollback):
            return history.roll_back(tree, request, warnings)
        if isinstance(request, Fork):
            return history.fork(tree, request)
        if isinstance(request, Prune):
            return prune(tree, request, warnings)
        return rewrite(tree, self._reader, request)

    def _blank(self, draft: _ChangeBuilder, forgetting: Forgetting, progress: Progress) -> None:
        threads = self._tables.thread_ids()
        for done, thread in enumerate(threads):
            progress("Searching threads", done, len(threads))
            blanker = Blanker(forgetting)
            if next(self._blanked(thread, blanker), None):
                owner, before = self._owner(thread), draft.session.thread_digest(thread)
                count = draft.take(thread, owner, before, self._blanked(thread, blanker))["change"]
                draft.effects.append(
                    Effect(
                        action="change",
                        what="thread",
                        id=thread,
                        where=thread,
                        owner=owner,
                        before="\n".join(blanker.excerpts),
                        after="\n".join(map(forgetting.blanked, blanker.excerpts)),
                        detail=counted(count, "snapshot") if count else "its writes or subgraphs",
                    )
                )
            draft.warnings += [f"The text may stay in {why}." for why in sorted(blanker.left)]

    def _blanked(self, thread: str, blanker: Blanker) -> Iterator[RecordEdit]:
        for record in self._records(thread):
            if (blanked := blanker.record(record)) != record:
                yield RecordEdit(thread, blanked)

    def _records(self, thread: str) -> Iterator[StoredRecord]:
        yield from self._tables.rows(thread, self._tables.keys(thread), complete=False)
        yield from self._tables.parts(thread)
        yield from self._tables.thread_writes(thread)

    def _owner(self, thread: str) -> str | None:
        found = self._reader.find(thread) if self._tables.threads(only=thread) else []
        return next((each.owner for each in found if each.id == thread), None)


def _moved_on(thread: str) -> Refused:
    return Refused(f"Thread {thread} has changed since it was shown. Look at it again.")
