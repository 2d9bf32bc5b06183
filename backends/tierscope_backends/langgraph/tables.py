"""Every query on the checkpoint tables. Only `stream_rows` holds a lock while its caller works."""

import json
import zlib
from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.msgpack import encode

from tierscope_backends.langgraph.blobs import Blob, BlobKey, ChannelBlob, within_limit
from tierscope_backends.langgraph.checkpoint import ERROR, INTERRUPT, ROOT, CheckpointRow, WriteRow
from tierscope_core.kit.batches import batched, batched_by_bytes
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.threads import ThreadQuery
from tierscope_core.util.ids import fits

Stream = Callable[[sa.Executable], Iterable[Any]]

# Threads are ranked by their heads' ids, then this many at a time by the times that the heads record.
THREADS_IN_A_PAGE = 1000
SMALL_BYTES = 128_000
"""The largest value that a list of threads fetches beside the checkpoints."""
_CHECKPOINTS_IN_A_QUERY = 50
_THREADS_IN_A_CHECKSUM = 200
_ROWS_IN_A_READ = 200
_ROWID = sa.column("rowid", sa.Integer)
_LISTED = sa.text("SELECT value FROM json_each(:rowids)").columns(sa.column("value"))


class ThreadKeys(NamedTuple):
    thread: str
    first: str
    head: str
    snapshots: int


class RowKey(NamedTuple):
    id: str
    ns: str
    size: int


class _Table:
    """A table under today's column names. LangGraph 0.1 named some otherwise, and lacked others."""

    def __init__(self, name: str, columns: Collection[str]) -> None:
        self.table = sa.table(name, *map(sa.column, sorted(columns)))
        self.thread = self.table.c.thread_id
        self.id = self.column("checkpoint_id", "thread_ts")
        self.ns = self.column("checkpoint_ns", default=ROOT)
        self.type = self.column("type")

    def column(self, *names: str, default: str | None = None) -> sa.ColumnElement[Any]:
        return next((self.table.c[name] for name in names if name in self.table.c), sa.literal(default))


class CheckpointTables:
    """As `SqliteSaver` lays them out, with each checkpoint whole in its row."""

    writes_table = "writes"
    ends_in_a_query = 25

    def __init__(
        self, fetch: Fetch, columns: Mapping[str, Collection[str]], stream: Stream | None = None
    ) -> None:
        self._fetch, self._stream = fetch, stream
        self._rows = rows = _Table("checkpoints", columns["checkpoints"])
        name = self.writes_table
        self._writes = _Table(name, columns[name]) if name in columns else None
        self._blob, metadata = rows.column("checkpoint"), rows.column("metadata")
        parent = rows.column("parent_checkpoint_id", "parent_ts")
        blob = within_limit(rows.type, self._blob)
        self._select_rows = sa.select(rows.thread, rows.ns, rows.id, parent, *blob, metadata)

    def threads(self, only: str | None = None) -> list[ThreadKeys]:
        """It reads only the primary key. To reach the metadata, SQLite would have to read each blob."""
        rows = self._rows
        query = sa.select(rows.thread, sa.func.min(rows.id), sa.func.max(rows.id), sa.func.count())
        if only is not None:
            query = query.where(rows.thread == only)
        return [ThreadKeys(*row) for row in self._fetch(query.where(rows.ns == ROOT).group_by(rows.thread))]

    def ranked(self, query: ThreadQuery) -> Iterator[list[ThreadKeys]]:
        """Pages of threads, newest head first. Those whose id and metadata cannot match may be left out."""
        ranked = sorted(self.threads(), key=lambda keys: keys.head, reverse=True)
        return batched(ranked, THREADS_IN_A_PAGE)

    def fitting(self, fragment: str) -> list[ThreadKeys]:
        return [keys for keys in self.threads() if fits(keys.thread, fragment)]

    def ends(
        self, threads: Sequence[ThreadKeys]
    ) -> Iterator[tuple[ThreadKeys, CheckpointRow, CheckpointRow]]:
        """Yield each thread's first and last row, without channel blobs. A deleted thread is left out."""
        for batch in batched(threads, self.ends_in_a_query):
            wanted = {(keys.thread, end) for keys in batch for end in (keys.first, keys.head)}
            by_key = {(row.thread, row.id): row for row in self._top_rows(*zip(*wanted, strict=True))}
            for keys in batch:
                if head := by_key.get((keys.thread, keys.head)):
                    yield keys, by_key.get((keys.thread, keys.first), head), head

    def with_small_parts(
        self, rows: Sequence[CheckpointRow], channels: Collection[str]
    ) -> list[CheckpointRow]:
        """Add these channels' small blobs to rows of the top graph, one for each thread, in one query."""
        return list(rows)

    def first_writes(self, rows: Sequence[CheckpointRow], channel: str) -> dict[str, list[Blob]]:
        """By thread, the small values that tasks wrote to the channel from these rows of the top graph."""
        found: dict[str, list[Blob]] = {}
        if (writes := self._writes) is None:
            return found
        value = writes.column("value", "blob")
        order = writes.column("task_path", default=""), writes.column("task_id"), writes.column("idx")
        for batch in batched(rows, _CHECKPOINTS_IN_A_QUERY):
            wanted = {(row.thread, row.id) for row in batch}
            query = sa.select(writes.thread, writes.id, writes.type, value).where(
                writes.thread.in_([row.thread for row in batch]),
                writes.ns == ROOT,
                writes.id.in_([row.id for row in batch]),
                writes.column("channel") == channel,
                sa.func.length(value) <= SMALL_BYTES,
            )
            for thread, key, *blob in self._fetch(query.order_by(*order)):
                if (thread, key) in wanted:
                    found.setdefault(thread, []).append(Blob(*blob))
        return found

    def revisions(self, threads: Sequence[str]) -> Mapping[str, object]:
        """For each thread, a value that changes with any of its rows or writes."""
        tables = [table.table for table in (self._rows, self._writes) if table]
        return _checksums(self._stream or self._fetch, tables, threads)

    def stamps(self, thread: str) -> frozenset[Hashable] | None:
        """A mark for each row of a thread that changes when the row does. None if rows have no such mark."""
        return None

    def any_encrypted(self) -> bool:
        rows = self._rows
        return bool(self._fetch(sa.select(rows.id).where(rows.type.contains("+")).limit(1)))

    def ids(self, thread: str) -> list[str]:
        return [row[0] for row in self._fetch(sa.select(self._rows.id).where(self._rows.thread == thread))]

    def keys(self, thread: str) -> list[RowKey]:
        """Every row of a thread, oldest first."""
        rows = self._rows
        query = sa.select(rows.id, rows.ns, sa.func.coalesce(sa.func.length(self._blob), 0))
        return sorted(RowKey(*row) for row in self._fetch(query.where(rows.thread == thread)))

    def rows(self, thread: str, keys: Sequence[RowKey], *, complete: bool = True) -> Iterator[CheckpointRow]:
        """Stream the rows of `keys`, oldest first, a batch at a time."""
        rows = self._rows
        last: list[CheckpointRow] = []
        for batch in batched_by_bytes(keys, lambda key: key.size):
            found = self._read(
                rows.thread == thread,
                rows.ns.in_({key.ns for key in batch}),
                rows.id.in_([key.id for key in batch]),
            )
            found.sort(key=lambda row: row.id)
            last = self.completed(found, last[-1:]) if complete else found
            yield from last

    def stream_rows(self, thread: str, keys: Sequence[RowKey]) -> Generator[CheckpointRow, None, None]:
        """Like `rows`, but a read stays open meanwhile. The caller must be quick, and must close it.

        One row at a time uses the same memory again and again, which is three times as fast as batches.
        The read ends with each batch, because without WAL the agent cannot write until then.
        """
        rows = self._rows
        for some in batched_by_bytes(keys, lambda key: key.size):
            if self._stream is None or len({key.ns for key in some}) > 1:
                yield from self.rows(thread, some)
                continue
            span = rows.thread == thread, rows.ns == some[0].ns, rows.id.between(some[0].id, some[-1].id)
            yield from map(checkpoint_row, self._stream(self._select_rows.where(*span).order_by(rows.id)))

    def row(self, thread: str, checkpoint: str, ns: str | None = None) -> CheckpointRow | None:
        rows = self._rows
        in_namespace = [] if ns is None else [rows.ns == ns]
        found = self._read(rows.thread == thread, rows.id == checkpoint, *in_namespace)
        return next(iter(self.completed(found[:1])), None)

    def completed(
        self, rows: Sequence[CheckpointRow], before: Sequence[CheckpointRow] = ()
    ) -> list[CheckpointRow]:
        """Add their channel blobs to one thread's rows. Blobs that `before` has are not read again."""
        return list(rows)

    def parts(self, thread: str, only: Collection[BlobKey] | None = None) -> Iterator[ChannelBlob]:
        """Stream a thread's parts, also those that no checkpoint names."""
        return iter(())

    def part_keys(self, thread: str) -> set[BlobKey]:
        return set()

    def writes(
        self, thread: str, ns: str, *, checkpoints: Sequence[str] | None = None, channel: str | None = None
    ) -> list[WriteRow]:
        """In the order in which LangGraph applies them."""
        writes = self._writes
        if writes is None:
            return []
        query = sa.select(
            writes.ns,
            writes.id,
            sa.func.coalesce(writes.column("task_path"), ""),
            *map(writes.column, ("task_id", "idx", "channel")),
            *within_limit(writes.type, writes.column("value", "blob")),
        ).where(writes.thread == thread, writes.ns == ns)
        if checkpoints is not None:
            query = query.where(writes.id.in_(checkpoints))
        if channel is not None:
            query = query.where(writes.column("channel") == channel)
        found = [WriteRow._make((*row[:6], Blob(*row[6:]))) for row in self._fetch(query)]
        return sorted(found, key=lambda write: write[:5])

    def write_sizes(self, thread: str) -> dict[str, dict[str, int]]:
        """The bytes that tasks wrote, by checkpoint and channel."""
        sizes: dict[str, dict[str, int]] = {}
        if writes := self._writes:
            size = sa.func.length(writes.column("value", "blob"))
            query = sa.select(writes.id, writes.column("channel"), size).where(writes.thread == thread)
            for key, channel, length in self._fetch(query):
                own = sizes.setdefault(key, {})
                own[channel] = own.get(channel, 0) + (length or 0)
        return sizes

    def thread_ids(self) -> list[str]:
        """Every thread that has a row of any kind."""
        queries = [sa.select(table.thread).distinct() for table in (self._rows, self._writes) if table]
        return sorted({row[0] for query in queries for row in self._fetch(query)})

    def thread_writes(
        self, thread: str, only: Collection[tuple[str, str]] | None = None
    ) -> Iterator[WriteRow]:
        """Stream a thread's writes, or `only` those of some checkpoints, given with their namespaces."""
        if only is None and (writes := self._writes):
            only = self._fetch(sa.select(writes.ns, writes.id).where(writes.thread == thread).distinct())
        for ns, keys in groupby(sorted(map(tuple, only or ())), key=lambda key: key[0]):
            for ids in batched((key[1] for key in keys), _CHECKPOINTS_IN_A_QUERY):
                yield from self.writes(thread, ns, checkpoints=ids)

    def stops(self, thread: str) -> set[tuple[str, str]]:
        """Each checkpoint at which a task was interrupted or failed, with the channel that says which."""
        writes = self._writes
        if writes is None:
            return set()
        channel = writes.column("channel")
        query = sa.select(writes.id, channel).where(writes.thread == thread, channel.in_([INTERRUPT, ERROR]))
        return {(row[0], row[1]) for row in self._fetch(query)}

    def _top_rows(self, threads: Sequence[str], ids: Sequence[str]) -> list[CheckpointRow]:
        """Return at least the top graph's rows that these pairs of a thread and an id name."""
        return self._read(self._rows.thread.in_(set(threads)), self._rows.ns == ROOT, self._rows.id.in_(ids))

    def _read(self, *conditions: sa.ColumnElement[bool]) -> list[CheckpointRow]:
        return list(map(checkpoint_row, self._fetch(self._select_rows.where(*conditions))))


def checkpoint_row(columns: Sequence[Any]) -> CheckpointRow:
    thread, ns, key, parent, encoding, data, metadata = columns
    return CheckpointRow(thread, ns, key, str(parent) if parent else None, Blob(encoding, data), metadata)


def _checksums(read: Stream, tables: Sequence[sa.TableClause], threads: Sequence[str]) -> dict[str, int]:
    """Of all that each thread stores in SQLite, where nothing else shows that a row was edited.

    Every byte is read, but none is decoded. Each read is short: without WAL, the agent waits for it.
    """
    sums = dict.fromkeys(threads, 0)
    for table in tables:
        thread = table.c.thread_id
        content = sa.select(thread, *map(_guarded, table.c))
        for names in batched(threads, _THREADS_IN_A_CHECKSUM):
            with sharing_connections():
                rowids = sorted(rowid for (rowid,) in read(sa.select(_ROWID).where(thread.in_(names))))
                for batch in batched(rowids, _ROWS_IN_A_READ):
                    some = _LISTED.bindparams(rowids=json.dumps(batch))
                    for row in map(tuple, read(content.where(_ROWID.in_(some)))):
                        if row[0] in sums:  # another thread may have taken over the rowid meanwhile
                            sums[row[0]] = zlib.crc32(encode(row), sums[row[0]])
    return sums


def _guarded(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return within_limit(column, column)[1] if column.key in ("checkpoint", "value") else column
