"""The thread contract, on checkpoint tables."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from tierscope_backends.langgraph.checkpoint import (
    Checkpoint,
    CheckpointRow,
    read_checkpoint,
    read_metadata,
    time_of_id,
)
from tierscope_backends.langgraph.owners import evident_owner, thread_owner
from tierscope_backends.langgraph.previews import opening_channels, stored_preview, written_preview
from tierscope_backends.langgraph.skim import skim
from tierscope_backends.langgraph.states import StateBuilder
from tierscope_backends.langgraph.steplog import StepLog
from tierscope_backends.langgraph.tables import CheckpointTables, ThreadKeys
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound, Unreadable
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState, newest_first

_LOGS_KEPT = 3
# More are kept while they are small, since reading one afresh takes a dozen queries.
_SMALL_LOGS_KEPT = 32
_SMALL_LOGS_BYTES = 2_000_000


class CheckpointReader(ThreadReader):
    def __init__(
        self,
        tables: CheckpointTables,
        location: str,
        settings: Settings,
        version: Callable[[], Hashable],
        revision: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._tables = tables
        self.forkable = tables.in_sqlite_file
        self._location = location
        self._settings = settings
        self._version = version
        self._revision = revision
        self._described: tuple[Hashable, dict[ThreadKeys, Thread]] = None, {}
        self._by_owner: tuple[Hashable, dict[str | None, list[str]]] = None, {}
        self._logs: dict[str, tuple[Hashable | None, StepLog]] = {}
        self._logs_lock = threading.RLock()

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        if query.owner is not None:
            yield from filter(query.matches, self.candidates(query))
            return
        self._version()  # notices a file that was replaced or deleted
        # An owner that is named in the state does not show in the id or the metadata.
        pages = self._tables.ranked(None if self._settings.owner.state_key else query.text)
        yield from filter(query.matches, self._in_order(pages))

    def candidates(self, query: ThreadQuery) -> Iterator[Thread]:
        if query.owner is None:
            yield from super().candidates(query)
            return
        for thread in self._in_order(self._tables.ranked_among(self._perhaps_of(query.owner))):
            if query.spans(thread.created_at, thread.updated_at):
                yield thread

    @sharing_connections()
    def find(self, fragment: str) -> list[Thread]:
        self._version()
        return self._describe(self._tables.threads(only=fragment) or self._tables.fitting(fragment))

    def snapshot_ids(self, thread: str) -> list[str]:
        return self._tables.ids(thread)

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        with self._logs_lock:
            return dict(self._log(thread).metadata)

    def sizes(self, thread: str) -> dict[str, int]:
        with self._logs_lock:
            log = self._log(thread)
            return {key.id: key.size + sum(log.write_sizes().get(key.id, {}).values()) for key in log.keys}

    def revision(self) -> str | None:
        return self._revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        found = self._tables.revisions([thread.id for thread in threads])
        return [str(found[thread.id]) for thread in threads]

    def steps(self, thread: str) -> Sequence[Step]:
        return self._log(thread).steps

    def steps_with_progress(self, thread: str, progress: Progress) -> Sequence[Step]:
        return self._log(thread, progress).steps

    @sharing_connections()
    def skim(self, thread: str) -> set[str] | None:
        with closing(self._tables.all_rows(thread)) as rows:
            return skim(rows, self._settings)

    @sharing_connections()
    def revision_and_skim(
        self, thread: Thread, is_sought: Callable[[str], bool]
    ) -> tuple[str, set[str] | None]:
        if not self._tables.in_sqlite_file:
            return super().revision_and_skim(thread, is_sought)
        digests: list[int] = []

        def digested(row: CheckpointRow) -> CheckpointRow:
            digests.append(row.digest())
            return row

        with closing(self._tables.all_rows(thread.id)) as rows:
            texts = skim(map(digested, rows), self._settings, is_sought)
        if texts is None:
            # The caller will ask for the steps, so the rest of the rows is read once, for both.
            with self._logs_lock:
                digests = self._log(thread.id).digests()
        return str(self._tables.checksum(thread.id, digests)), texts

    @sharing_connections()
    def state(self, thread: str, snapshot: str) -> ThreadState:
        row = self._tables.row(thread, snapshot)
        if row is None:
            raise NotFound(f"Thread {thread} no longer has the snapshot {snapshot}.")
        with self._logs_lock:
            kept = self._logs.get(thread)
            decoded = kept[1].messages_of(row) if kept else None
            return StateBuilder(self._tables, row, self._settings, lambda: self._log(thread), decoded).build()

    @sharing_connections()
    def _log(self, thread: str, progress: Progress = silent) -> StepLog:
        with self._logs_lock:
            version = self._version()
            # It is put back only after a whole refresh, so a failed one leaves nothing half read.
            unread = None, StepLog(self._tables, thread, self._settings)
            read_at, log = self._logs.pop(thread, unread)
            if read_at != version:
                log.refresh(progress)
            self._logs[thread] = version, log
            while self._keeps_too_much():
                del self._logs[next(iter(self._logs))]
            return log

    def _perhaps_of(self, owner: str) -> list[str]:
        """The threads that are not evidently another's. This takes a twentieth of describing them all."""
        version, (read_at, by_owner) = self._version(), self._by_owner
        if read_at != version:
            by_owner = {}
            with sharing_connections():
                for thread, metadata in self._tables.head_metadata():
                    named = evident_owner(thread, read_metadata(metadata), self._settings.owner)
                    by_owner.setdefault(named, []).append(thread)
            self._by_owner = version, by_owner
        return sorted({*by_owner.get(owner, ()), *by_owner.get(None, ())})

    def _in_order(self, pages: Iterator[list[ThreadKeys]]) -> Iterator[Thread]:
        return (thread for page in pages for thread in sorted(self._describe(page), key=newest_first))

    def _keeps_too_much(self) -> bool:
        if len(self._logs) <= _LOGS_KEPT:
            return False
        stored = sum(log.stored_bytes for _, log in self._logs.values())
        return len(self._logs) > _SMALL_LOGS_KEPT or stored > _SMALL_LOGS_BYTES

    @sharing_connections()
    def _describe(self, threads: Sequence[ThreadKeys]) -> list[Thread]:
        version, (read_at, known) = self._version(), self._described
        if read_at != version:
            # A write in place can change a thread's owner and leave its keys as they were.
            known = {}
            self._described = version, known
        ends = self._tables.ends([keys for keys in threads if keys not in known])
        for some in batched(ends, self._tables.ends_in_a_query):
            known.update(self._from_ends(some))
        return [known[keys] for keys in threads if keys in known]

    def _from_ends(
        self, ends: Sequence[tuple[ThreadKeys, CheckpointRow, CheckpointRow]]
    ) -> Iterator[tuple[ThreadKeys, Thread]]:
        channels = opening_channels(self._settings)
        firsts = self._tables.with_small_parts([first for _, first, _ in ends], channels)
        starts = [_readable(first) for first in firsts]
        stubs = [first for first, start in zip(firsts, starts, strict=True) if start and not start.versions]
        writes = self._tables.first_writes(stubs, channels[0])
        for (keys, first, head), start in zip(ends, starts, strict=True):
            state = _readable(self._tables.completed([head])[0] if self._settings.owner.state_key else head)
            preview = stored_preview(start, self._settings) if start else None
            yield (
                keys,
                Thread(
                    id=keys.thread,
                    source=self._location,
                    owner=thread_owner(first, head, state, self._settings.owner, self._parent_of) or None,
                    snapshots=keys.snapshots,
                    created_at=_time(first, start),
                    updated_at=_time(head, state),
                    head=keys.head,
                    preview=preview or written_preview(writes.get(keys.thread, ())),
                ),
            )

    def _parent_of(self, row: CheckpointRow) -> CheckpointRow | None:
        return self._tables.row(row.thread, row.parent, row.ns) if row.parent else None


def _readable(row: CheckpointRow) -> Checkpoint | None:
    """A thread is listed even if its content is opaque; opening it says why."""
    try:
        return read_checkpoint(row)
    except Unreadable:
        return None


def _time(row: CheckpointRow, checkpoint: Checkpoint | None) -> datetime | None:
    return (checkpoint.created_at if checkpoint else None) or time_of_id(row.id)
