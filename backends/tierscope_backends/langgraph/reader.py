"""The thread contract, on checkpoint tables."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from tierscope_backends.langgraph.checkpoint import Checkpoint, CheckpointRow, read_checkpoint, time_of_id
from tierscope_backends.langgraph.owners import thread_owner
from tierscope_backends.langgraph.previews import opening_channels, stored_preview, written_preview
from tierscope_backends.langgraph.skim import skim
from tierscope_backends.langgraph.states import StateBuilder
from tierscope_backends.langgraph.steplog import StepLog
from tierscope_backends.langgraph.tables import CheckpointTables, ThreadKeys
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound, Unreadable
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import sharing_connections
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
        self._location = location
        self._settings = settings
        self._version = version
        self._revision = revision
        self._described: tuple[Hashable, dict[ThreadKeys, Thread]] = None, {}
        self._logs: dict[str, tuple[Hashable | None, StepLog]] = {}
        self._logs_lock = threading.RLock()

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        self._version()  # notices a file that was replaced or deleted
        # An owner that is named in the state does not show in the id or the metadata.
        for page in self._tables.ranked(ThreadQuery() if self._settings.owner.state_key else query):
            yield from sorted(filter(query.matches, self._describe(page)), key=newest_first)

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

    @sharing_connections()
    def skim(self, thread: str) -> set[str] | None:
        with closing(self._tables.stream_rows(thread, self._tables.keys(thread))) as rows:
            return skim(rows, self._settings)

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
    def _log(self, thread: str) -> StepLog:
        with self._logs_lock:
            version = self._version()
            # It is put back only after a whole refresh, so a failed one leaves nothing half read.
            unread = None, StepLog(self._tables, thread, self._settings)
            read_at, log = self._logs.pop(thread, unread)
            if read_at != version:
                log.refresh()
            self._logs[thread] = version, log
            while self._keeps_too_much():
                del self._logs[next(iter(self._logs))]
            return log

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
