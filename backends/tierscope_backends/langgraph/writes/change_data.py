"""A change as the journal keeps it: a chunk of guards, then chunks of rows."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from msgspec import Struct

from tierscope_backends.langgraph.writes.storage import RowChange, size
from tierscope_core.errors import Refused
from tierscope_core.kit.row_writer import NEWER_FORMAT
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change

FORMAT = 1
_CHUNK_BYTES = 4_000_000


class ThreadGuard(Struct, frozen=True):
    """The digests of all that a thread holds, in hex. They are equal for a thread that is only read."""

    thread: str
    owner: str | None
    before: str
    after: str


class ChangeData:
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
