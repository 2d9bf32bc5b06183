"""The tables of `PostgresSaver`, which keeps a checkpoint's larger values in rows of their own."""

import os
import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

from tierscope_backends.langgraph.blobs import KEY_VARIABLE, Blob, BlobKey, ChannelBlob, within_limit
from tierscope_backends.langgraph.checkpoint import ROOT, CheckpointRow, layout_of
from tierscope_backends.langgraph.split_tables import SplitTables
from tierscope_backends.langgraph.tables import (
    SMALL_BYTES,
    THREADS_IN_A_PAGE,
    Fetch,
    RowKey,
    ThreadKeys,
    checkpoint_row,
)
from tierscope_core.kit.batches import batched, batched_by_bytes

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_FIRST_PAGE = 200
_ROWS_SAMPLED = 200
_SPELLED_ALIKE_IN_JSON = re.compile(r"[A-Za-z][\w .@:+-]*", re.ASCII)

# One descent of the primary key for each thread, however many checkpoints it has.
_HEADS = """
    WITH RECURSIVE heads AS (
        (SELECT thread_id, checkpoint_id FROM checkpoints WHERE checkpoint_ns = ''
         ORDER BY thread_id DESC, checkpoint_id DESC LIMIT 1)
        UNION ALL
        SELECT below.* FROM heads, LATERAL (
            SELECT thread_id, checkpoint_id FROM checkpoints
            WHERE checkpoint_ns = '' AND thread_id < heads.thread_id
            ORDER BY thread_id DESC, checkpoint_id DESC LIMIT 1) below)
    SELECT thread_id FROM heads WHERE {condition} ORDER BY checkpoint_id COLLATE "C" DESC LIMIT :most"""

# A rough filter for threads that whose id or owner may hold a text. The reader checks each one.
_MAY_NAME = """(
    strpos(lower(thread_id COLLATE "C"), :needle) > 0 OR octet_length(thread_id) > length(thread_id)
    OR EXISTS (
        SELECT FROM (
            (SELECT metadata FROM checkpoints WHERE thread_id = heads.thread_id AND checkpoint_ns = ''
             AND checkpoint_id = heads.checkpoint_id)
            UNION ALL
            (SELECT metadata FROM checkpoints WHERE thread_id = heads.thread_id AND checkpoint_ns = ''
             ORDER BY checkpoint_id LIMIT 1)) ends, CAST(metadata AS text) said
        WHERE strpos(lower(said COLLATE "C"), :needle) > 0 OR octet_length(said) > length(said)
           OR metadata->>'source' IN ('update', 'fork')))"""

_KEYS_OF_THREADS = """
    SELECT thread, own.* FROM unnest(CAST(:threads AS text[])) thread, LATERAL (
        SELECT min(checkpoint_id), max(checkpoint_id), count(*) FROM checkpoints
        WHERE thread_id = thread AND checkpoint_ns = '') own
    WHERE own.count > 0"""

# OFFSET keeps the planner from trading these look-ups for a scan.
_TOP_ROWS = """
    SELECT thread, '', id, found.*
    FROM unnest(CAST(:threads AS text[]), CAST(:ids AS text[])) wanted(thread, id),
    LATERAL (SELECT parent_checkpoint_id, type, checkpoint::text, metadata::text FROM checkpoints
             WHERE thread_id = thread AND checkpoint_ns = '' AND checkpoint_id = id OFFSET 0) found"""

_PARTS = """
    SELECT wanted.*, found.*
    FROM unnest(CAST(:spaces AS text[]), CAST(:channels AS text[]), CAST(:versions AS text[]))
        wanted(n, c, v),
    LATERAL (SELECT {} AS type, {} AS blob FROM checkpoint_blobs
             WHERE thread_id = :thread AND checkpoint_ns = n AND channel = c AND version = v
             OFFSET 0) found"""

_SMALL_PARTS = """
    SELECT wanted.*, found.*
    FROM unnest(CAST(:threads AS text[]), CAST(:channels AS text[]), CAST(:versions AS text[]))
        wanted(t, c, v),
    LATERAL (SELECT type, blob FROM checkpoint_blobs
             WHERE thread_id = t AND checkpoint_ns = '' AND channel = c AND version = v
             AND length(blob) <= :most OFFSET 0) found"""

# For each blob, the first checkpoint that names it.
_FIRST_USES = """
    SELECT min(checkpoint_id), checkpoint_ns, named.key, named.value FROM checkpoints, jsonb_each_text(
        CASE jsonb_typeof(checkpoint->'channel_versions')
        WHEN 'object' THEN checkpoint->'channel_versions' END
    ) named WHERE thread_id = :thread GROUP BY 2, 3, 4"""

_THREAD_IDS = """
    WITH RECURSIVE ids(id) AS (
        SELECT min(thread_id) FROM {table}
        UNION ALL
        SELECT (SELECT min(thread_id) FROM {table} WHERE thread_id > id) FROM ids WHERE id IS NOT NULL)
    SELECT id FROM ids WHERE id IS NOT NULL"""


class PostgresTables(SplitTables):
    """`xmin` is the transaction that wrote a row, so it shows a change in place without reading the row."""

    writes_table = "checkpoint_writes"
    metadata_column = "CAST(metadata AS text)"
    ends_in_a_query = THREADS_IN_A_PAGE

    def __init__(self, fetch: Fetch, columns: Mapping[str, Collection[str]]) -> None:
        super().__init__(fetch, columns)
        # The server itself keeps a jsonb value under the limit.
        self._rows.blob = "type, CAST(checkpoint AS text)"
        self._select_parts = _PARTS.format(*within_limit("type", "blob"))

    def ranked(self, text: str | None) -> Iterator[list[ThreadKeys]]:
        needle = text or ""
        condition = _MAY_NAME if _SPELLED_ALIKE_IN_JSON.fullmatch(needle) else "true"
        heads = _HEADS.format(condition=condition)
        first = [row[0] for row in self._sql(heads, needle=needle.lower(), most=_FIRST_PAGE)]
        yield from self._pages(first)
        if len(first) == _FIRST_PAGE:
            # Not from an offset: a thread that the agent has written to meanwhile would be missed.
            given, rest = set(first), self._sql(heads, needle=needle.lower(), most=None)
            yield from self._pages([row[0] for row in rest if row[0] not in given])

    def fitting(self, fragment: str) -> list[ThreadKeys]:
        condition = "(:part <> '' AND :part IN (left(thread_id, :length), right(thread_id, :length)))"
        found = self._sql(_HEADS.format(condition=condition), part=fragment, length=len(fragment), most=None)
        return [keys for page in self._pages([row[0] for row in found]) for keys in page]

    def with_small_parts(
        self, rows: Sequence[CheckpointRow], channels: Collection[str]
    ) -> list[CheckpointRow]:
        keys = [(row.thread, *key[1:]) for row in rows for key in layout_of(row).parts if key[1] in channels]
        if not keys:
            return list(rows)
        threads, names, versions = map(list, zip(*keys, strict=True))
        found = self._sql(_SMALL_PARTS, threads=threads, channels=names, versions=versions, most=SMALL_BYTES)
        parts: dict[str, list[ChannelBlob]] = {}
        for thread, channel, version, *blob in found:
            parts.setdefault(thread, []).append(ChannelBlob(ROOT, channel, version, Blob(*blob)))
        return [row._replace(parts=tuple(parts.get(row.thread, ()))) for row in rows]

    def revisions(self, threads: Sequence[str]) -> Mapping[str, object]:
        marks = ", ".join(
            f"(SELECT count(*) || '/' || sum(xmin::text::bigint) FROM {table} WHERE thread_id = thread)"
            for table in TABLES
        )
        query = f"SELECT thread, {marks} FROM unnest(CAST(:threads AS text[])) thread"
        return {
            thread: extent
            for some in batched(threads, _ROWS_SAMPLED)
            for thread, *extent in self._sql(query, threads=some)
        }

    def stamps(self, thread: str) -> frozenset[Hashable]:
        lists = ", ".join(
            f"(SELECT string_agg('{at}' || ctid || xmin, ' ') FROM {table} WHERE thread_id = :thread)"
            for at, table in enumerate(TABLES)
        )
        return frozenset(" ".join(filter(None, self._sql(f"SELECT {lists}", thread=thread)[0])).split())

    def any_encrypted(self) -> bool:
        """No index can tell, so with a key set the answer is yes. Without one, some rows are sampled."""
        sample = f"SELECT type FROM checkpoint_blobs LIMIT {_ROWS_SAMPLED}"
        return bool(os.environ.get(KEY_VARIABLE)) or any("+" in row[0] for row in self._sql(sample))

    def thread_ids(self) -> list[str]:
        return sorted({row[0] for table in TABLES for row in self._sql(_THREAD_IDS.format(table=table))})

    def keys(self, thread: str) -> list[RowKey]:
        """A blob counts towards the first checkpoint that names it."""
        query = "SELECT checkpoint_ns, checkpoint_id, pg_column_size(checkpoint) FROM checkpoints"
        sizes = {(ns, key): size for ns, key, size in self._sql(f"{query} WHERE thread_id = :t", t=thread)}
        parts = self._part_sizes(thread)
        for key, ns, channel, version in self._sql(_FIRST_USES, thread=thread):
            if (ns, key) in sizes:
                sizes[ns, key] += parts.get((ns, channel, version), 0)
        return sorted(RowKey(key, ns, size) for (ns, key), size in sizes.items())

    def parts(self, thread: str, only: Collection[BlobKey] | None = None) -> Iterator[ChannelBlob]:
        sizes = self._part_sizes(thread)
        keys = sorted(sizes if only is None else sizes.keys() & only)
        for batch in batched_by_bytes(keys, sizes.__getitem__):
            yield from self._fetch_parts(thread, batch)

    def part_keys(self, thread: str) -> set[BlobKey]:
        return set(self._part_sizes(thread))

    def _end_rows(self, threads: Sequence[ThreadKeys]) -> list[CheckpointRow]:
        names, ids = zip(
            *{(keys.thread, end) for keys in threads for end in (keys.first, keys.head)}, strict=True
        )
        return list(map(checkpoint_row, self._sql(_TOP_ROWS, threads=list(names), ids=list(ids))))

    def _pages(self, threads: Sequence[str]) -> Iterator[list[ThreadKeys]]:
        for page in batched(threads, THREADS_IN_A_PAGE):
            yield [ThreadKeys(*row) for row in self._sql(_KEYS_OF_THREADS, threads=page)]

    def _part_sizes(self, thread: str) -> dict[BlobKey, int]:
        query = (
            "SELECT checkpoint_ns, channel, version, length(blob) FROM checkpoint_blobs WHERE thread_id = :t"
        )
        return {
            (ns, channel, version): size or 0 for ns, channel, version, size in self._sql(query, t=thread)
        }

    def _fetch_parts(self, thread: str, keys: Collection[BlobKey]) -> list[ChannelBlob]:
        if not keys:
            return []
        spaces, channels, versions = map(list, zip(*sorted(keys), strict=True))
        found = self._sql(
            self._select_parts, thread=thread, spaces=spaces, channels=channels, versions=versions
        )
        return [ChannelBlob(ns, channel, version, Blob(*blob)) for ns, channel, version, *blob in found]
