"""Every query on the checkpoint tables. Only `stream_rows` holds a lock while its caller works."""

import re
from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.msgpack import encode
from xxhash import xxh3_64_intdigest

from tierscope_backends.langgraph.blobs import Blob, BlobKey, ChannelBlob, within_limit
from tierscope_backends.langgraph.checkpoint import ERROR, INTERRUPT, ROOT, CheckpointRow, WriteRow
from tierscope_core.kit.batches import MAX_BYTES, batched, batched_by_bytes
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.util.ids import fits

Fetch = Callable[[str, Mapping[str, object]], Sequence[Any]]
Stream = Callable[[str, Mapping[str, object]], Iterable[Any]]

# Threads are ranked by their heads' ids, then this many at a time by the times that the heads record.
THREADS_IN_A_PAGE = 1000
SMALL_BYTES = 128_000
"""The largest value that a list of threads fetches beside the checkpoints."""
_CHECKPOINTS_IN_A_QUERY = 50
_THREADS_IN_A_QUERY = 200
_WRITES_IN_A_READ = 200
_HEADS_IN_A_READ = 2000
_PARAMETER = re.compile(r":(?<!::)(\w+)")
_LIST = re.compile(r" IN :(\w+)")

# Two descents of the primary key for each thread, however many checkpoints it has.
_HEAD_METADATA = """
    WITH RECURSIVE ids(thread, place) AS (
        SELECT min(thread_id), 1 FROM checkpoints WHERE thread_id > :after
        UNION ALL
        SELECT (SELECT min(thread_id) FROM checkpoints WHERE thread_id > thread), place + 1
        FROM ids WHERE thread IS NOT NULL AND place < :most)
    SELECT thread, (SELECT {metadata} FROM checkpoints WHERE thread_id = thread AND {ns} = ''
                    ORDER BY {id} DESC LIMIT 1)
    FROM ids WHERE thread IS NOT NULL"""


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
    """The SQL for a table's columns. LangGraph 0.1 named some otherwise, and lacked others."""

    def __init__(self, name: str, columns: Collection[str]) -> None:
        def column(*names: str, default: str = "NULL") -> str:
            return next((name for name in names if name in columns), default)

        self.name = name
        self.id = column("checkpoint_id", "thread_ts")
        self.parent = column("parent_checkpoint_id", "parent_ts")
        self.ns = column("checkpoint_ns", default="''")
        self.type = column("type")
        self.data = column("checkpoint", "value", "blob")
        self.blob = ", ".join(within_limit(self.type, self.data))
        self.task_path = f"coalesce({column('task_path')}, '')"


class CheckpointTables:
    """As `SqliteSaver` lays them out, with each checkpoint whole in its row."""

    writes_table = "writes"
    metadata_column = "metadata"
    ends_in_a_query = 25

    def __init__(
        self, fetch: Fetch, columns: Mapping[str, Collection[str]], stream: Stream | None = None
    ) -> None:
        self._fetch, self._stream = fetch, stream
        self.in_sqlite_file = stream is not None
        """Then no connection outlives a read, and a thread's revision is its `checksum`."""
        self._rows = _Table("checkpoints", columns["checkpoints"])
        name = self.writes_table
        self._writes = _Table(name, columns[name]) if name in columns else None

    def threads(self, only: str | None = None) -> list[ThreadKeys]:
        """It reads only the primary key. To reach the metadata, SQLite would have to read each blob."""
        return (
            self._thread_keys("true") if only is None else self._thread_keys("thread_id = :only", only=only)
        )

    def ranked(self, text: str | None) -> Iterator[list[ThreadKeys]]:
        """Pages of threads, newest head first. Those whose id and metadata lack the text may be left out."""
        return _pages(self.threads())

    def ranked_among(self, threads: Iterable[str]) -> Iterator[list[ThreadKeys]]:
        """Like `ranked`, for only these."""
        with sharing_connections():
            batches = batched(threads, _THREADS_IN_A_QUERY)
            return _pages(
                keys for some in batches for keys in self._thread_keys("thread_id IN :ids", ids=some)
            )

    def head_metadata(self) -> Iterator[tuple[str, Any]]:
        """Every thread, with the metadata of its head as stored. It may be None, though there is some."""
        rows, after = self._rows, ""
        query = _HEAD_METADATA.format(metadata=self.metadata_column, ns=rows.ns, id=rows.id)
        yield after, None  # It is an id like any other, but no page starts before it.
        while (page := self._sql(query, after=after, most=_HEADS_IN_A_READ)) and page[-1][0] != after:
            yield from page
            after = page[-1][0]

    def fitting(self, fragment: str) -> list[ThreadKeys]:
        return [keys for keys in self.threads() if fits(keys.thread, fragment)]

    def ends(
        self, threads: Sequence[ThreadKeys]
    ) -> Iterator[tuple[ThreadKeys, CheckpointRow, CheckpointRow]]:
        """Yield each thread's first and last row, without channel blobs. A deleted thread is left out."""
        for batch in batched(threads, self.ends_in_a_query):
            by_key = {(row.thread, row.id): row for row in self._end_rows(batch)}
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
        query = f"""
            SELECT thread_id, {writes.id}, {writes.type}, {writes.data} FROM {writes.name}
            WHERE thread_id IN :threads AND {writes.ns} = '' AND {writes.id} IN :ids AND channel = :channel
            AND length({writes.data}) <= {SMALL_BYTES} ORDER BY {writes.task_path}, task_id, idx"""
        for batch in batched(rows, _CHECKPOINTS_IN_A_QUERY):
            wanted = {(row.thread, row.id) for row in batch}
            threads, ids = zip(*wanted, strict=True)
            for thread, key, *blob in self._sql(query, threads=threads, ids=ids, channel=channel):
                if (thread, key) in wanted:
                    found.setdefault(thread, []).append(Blob(*blob))
        return found

    def revisions(self, threads: Sequence[str]) -> Mapping[str, object]:
        """For each thread, a value that changes with any of its rows or writes.

        In SQLite nothing shows that a row was edited, so every byte is read, though none is decoded.
        """
        with sharing_connections():
            return {
                thread: self.checksum(thread, map(CheckpointRow.digest, self.all_rows(thread)))
                for thread in threads
            }

    def checksum(self, thread: str, digests: Iterable[int]) -> int:
        """Of a thread's rows, given by their digests, and of its writes."""
        total = xxh3_64_intdigest(encode([*digests]))
        if (writes := self._writes) is None:
            return total
        # One column of bytes is fetched far quicker than six of text. The plus keeps SQLite to the rowids.
        names = f"{writes.ns}, {writes.id}, {writes.task_path}, task_id, idx, channel, {writes.type}"
        _, data = within_limit(writes.type, writes.data)
        query = f"""
            SELECT CAST(printf('%s %s %s %s %s %s %s', {names}) AS BLOB), {data}
            FROM {writes.name} WHERE rowid IN (SELECT value FROM json_each(:rowids)) AND +thread_id = :t"""
        rowids = self._sql(f"SELECT rowid FROM {writes.name} WHERE thread_id = :t", t=thread)
        for batch in batched((rowid for (rowid,) in rowids), _WRITES_IN_A_READ):
            for write in (self._stream or self._fetch)(query, {"t": thread, "rowids": str(batch)}):
                total = xxh3_64_intdigest(encode(write), total)
        return total

    def stamps(self, thread: str) -> frozenset[Hashable] | None:
        """A mark for each row of a thread that changes when the row does. None if rows have no such mark."""
        return None

    def any_encrypted(self) -> bool:
        return bool(self._sql(f"SELECT 1 FROM checkpoints WHERE {self._rows.type} LIKE '%+%' LIMIT 1"))

    def ids(self, thread: str) -> list[str]:
        query = f"SELECT {self._rows.id} FROM checkpoints WHERE thread_id = :t"
        return [row[0] for row in self._sql(query, t=thread)]

    def keys(self, thread: str) -> list[RowKey]:
        """Every row of a thread, oldest first."""
        rows = self._rows
        query = f"SELECT {rows.id}, {rows.ns}, coalesce(length(checkpoint), 0) FROM checkpoints"
        return sorted(map(RowKey._make, self._sql(f"{query} WHERE thread_id = :t", t=thread)))

    def rows(self, thread: str, keys: Sequence[RowKey], *, complete: bool = True) -> Iterator[CheckpointRow]:
        """Stream the rows of `keys`, oldest first, a batch at a time."""
        condition = f"{self._rows.ns} IN :spaces AND {self._rows.id} IN :ids"
        last: list[CheckpointRow] = []
        for batch in batched_by_bytes(keys, lambda key: key.size):
            spaces, ids = {key.ns for key in batch}, [key.id for key in batch]
            found = sorted(self._read(thread, condition, spaces=spaces, ids=ids), key=lambda row: row.id)
            last = self.completed(found, last[-1:]) if complete else found
            yield from last

    def stream_rows(self, thread: str, keys: Sequence[RowKey]) -> Generator[CheckpointRow, None, None]:
        """Like `rows`, but a read stays open meanwhile. The caller must be quick, and must close it.

        One row at a time uses the same memory again and again, which is three times as fast as batches.
        The read ends with each batch, because without WAL the agent cannot write until then.
        """
        if self._stream is None:
            yield from self.rows(thread, keys)
            return
        # glibc maps new pages for any block larger than the largest it has freed, and each row is larger
        # than the last. Freeing a large block first saves a third of a long thread's time.
        bytes(min(MAX_BYTES, 8 * max((key.size for key in keys), default=0)))
        rows = self._rows
        query = self._select(f"{rows.ns} = :ns AND {rows.id} BETWEEN :first AND :last ORDER BY {rows.id}")
        for ns, run in groupby(keys, key=lambda key: key.ns):
            for some in batched_by_bytes(run, lambda key: key.size):
                span = {"thread": thread, "ns": ns, "first": some[0].id, "last": some[-1].id}
                yield from map(checkpoint_row, self._stream(query, span))

    def all_rows(self, thread: str) -> Generator[CheckpointRow, None, None]:
        return self.stream_rows(thread, self.keys(thread))

    def row(self, thread: str, checkpoint: str, ns: str | None = None) -> CheckpointRow | None:
        condition = f"{self._rows.id} = :id" + ("" if ns is None else f" AND {self._rows.ns} = :ns")
        return next(iter(self.completed(self._read(thread, condition, id=checkpoint, ns=ns)[:1])), None)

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
        query = f"""
            SELECT {writes.ns}, {writes.id}, {writes.task_path}, task_id, idx, channel, {writes.blob}
            FROM {writes.name} WHERE thread_id = :thread AND {writes.ns} = :ns"""
        if checkpoints is not None:
            query += f" AND {writes.id} IN :ids"
        if channel is not None:
            query += " AND channel = :channel"
        found = self._sql(query, thread=thread, ns=ns, ids=checkpoints, channel=channel)
        return sorted((WriteRow._make((*row[:6], Blob(*row[6:]))) for row in found), key=lambda w: w[:5])

    def write_sizes(self, thread: str) -> dict[str, dict[str, int]]:
        """The bytes that tasks wrote, by checkpoint and channel."""
        sizes: dict[str, dict[str, int]] = {}
        if writes := self._writes:
            query = f"SELECT {writes.id}, channel, length({writes.data}) FROM {writes.name}"
            for key, channel, length in self._sql(f"{query} WHERE thread_id = :t", t=thread):
                own = sizes.setdefault(key, {})
                own[channel] = own.get(channel, 0) + (length or 0)
        return sizes

    def thread_ids(self) -> list[str]:
        """Every thread that has a row of any kind."""
        names = [table.name for table in (self._rows, self._writes) if table]
        return sorted(
            {row[0] for name in names for row in self._sql(f"SELECT DISTINCT thread_id FROM {name}")}
        )

    def thread_writes(
        self, thread: str, only: Collection[tuple[str, str]] | None = None
    ) -> Iterator[WriteRow]:
        """Stream a thread's writes, or `only` those of some checkpoints, given with their namespaces."""
        if only is None and (writes := self._writes):
            query = f"SELECT DISTINCT {writes.ns}, {writes.id} FROM {writes.name} WHERE thread_id = :t"
            only = self._sql(query, t=thread)
        for ns, keys in groupby(sorted(map(tuple, only or ())), key=lambda key: key[0]):
            for ids in batched((key[1] for key in keys), _CHECKPOINTS_IN_A_QUERY):
                yield from self.writes(thread, ns, checkpoints=ids)

    def stops(self, thread: str) -> set[tuple[str, str]]:
        """Each checkpoint at which a task was interrupted or failed, with the channel that says which."""
        writes = self._writes
        if writes is None:
            return set()
        query = f"SELECT {writes.id}, channel FROM {writes.name} WHERE thread_id = :t AND channel IN :stops"
        return {(row[0], row[1]) for row in self._sql(query, t=thread, stops=[INTERRUPT, ERROR])}

    def _thread_keys(self, condition: str, **values: object) -> list[ThreadKeys]:
        rows = self._rows
        query = f"""
            SELECT thread_id, min({rows.id}), max({rows.id}), count(*) FROM checkpoints
            WHERE {rows.ns} = '' AND {condition} GROUP BY thread_id"""
        return list(map(ThreadKeys._make, self._sql(query, **values)))

    def _end_rows(self, threads: Sequence[ThreadKeys]) -> list[CheckpointRow]:
        condition = f"{self._rows.ns} = :ns AND {self._rows.id} IN (:first, :head)"
        return [
            row
            for keys in threads
            for row in self._read(keys.thread, condition, ns=ROOT, first=keys.first, head=keys.head)
        ]

    def _select(self, condition: str) -> str:
        rows = self._rows
        return f"""
            SELECT thread_id, {rows.ns}, {rows.id}, {rows.parent}, {rows.blob}, {self.metadata_column}
            FROM checkpoints WHERE thread_id = :thread AND {condition}"""

    def _read(self, thread: str, condition: str, **values: object) -> list[CheckpointRow]:
        return list(map(checkpoint_row, self._sql(self._select(condition), thread=thread, **values)))

    def _sql(self, query: str, **values: Any) -> Sequence[Any]:
        """A value that follows IN is a collection. One that the query does not name is left out."""
        used = {name: values[name] for name in _PARAMETER.findall(query)}

        def spread(name: re.Match[str]) -> str:
            items = {f"{name[1]}_{at}": item for at, item in enumerate(used.pop(name[1]))}
            used.update(items)
            return f" IN (:{', :'.join(items)})" if items else " IN (NULL)"

        return self._fetch(_LIST.sub(spread, query), used)


def checkpoint_row(columns: Sequence[Any]) -> CheckpointRow:
    thread, ns, key, parent, encoding, data, metadata = columns
    return CheckpointRow(thread, ns, key, str(parent) if parent else None, Blob(encoding, data), metadata)


def _pages(threads: Iterable[ThreadKeys]) -> Iterator[list[ThreadKeys]]:
    return batched(sorted(threads, key=lambda keys: keys.head, reverse=True), THREADS_IN_A_PAGE)
