"""A checksum of all that a thread stores in SQLite, where nothing else shows that a row was edited."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.msgpack import encode

from tierscope_backends.langgraph.blobs import within_limit
from tierscope_core.kit.batches import batched
from tierscope_core.kit.sqlite import sharing_connections

_THREADS_IN_A_QUERY = 200
_ROWS_IN_A_READ = 200
_ROWID = sa.column("rowid", sa.Integer)
_LISTED = sa.text("SELECT value FROM json_each(:rowids)").columns(sa.column("value"))


def checksums(
    read: Callable[[sa.Executable], Iterable[Any]], tables: Sequence[sa.TableClause], threads: Sequence[str]
) -> dict[str, int]:
    """Every byte is read, but none is decoded. Each read is short: without WAL, the agent waits for it."""
    sums = dict.fromkeys(threads, 0)
    for table in tables:
        thread = table.c.thread_id
        content = sa.select(thread, *map(_guarded, table.c))
        for names in batched(threads, _THREADS_IN_A_QUERY):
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
