"""Find the youngest facts without decoding every point, which takes seconds in a large collection."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from operator import itemgetter

from msgspec import msgpack

from tierscope_backends.qdrant.folder.source import FolderSource, Span, one_for_each_point
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_core.util.forks import forked_map, usable_cores

# No text can hold these, since 0x94 after an ASCII letter is not UTF-8.
_PAYLOAD = b"\x8c\x07payload\x94}\x94("
_CREATED = b"\x8c\ncreated_at\x94\x8c"
_A_DICT = b"}\x94"
_BYTES_OF_A_FLOAT = 9
_SPANS_WORTH_A_FORK = 5


def youngest_keys(source: FolderSource, collection: StoredCollection, count: int) -> tuple[list[str], int]:
    """Return the keys of the points that may be among the `count` youngest, and how many others there are."""
    timed, unknown = list[tuple[float, str]](), list[str]()
    for key, created in one_for_each_point(_times(source, collection), itemgetter(0)):
        if created is None:
            unknown.append(key)
        else:
            timed.append((created, key))
    floor = min(sorted((created for created, _ in timed), reverse=True)[:count], default=0.0)
    youngest = [key for created, key in timed if created >= floor]
    return [*unknown, *youngest], len(timed) - len(youngest)


def _times(source: FolderSource, collection: StoredCollection) -> Iterator[tuple[str, float | None]]:
    """SQLite must read each vector to reach the payload behind it, so the cores share that work."""

    def packed(span: Span) -> bytes:
        records = source.between(collection.id, span, _BYTES_OF_A_FLOAT * (collection.dimension or 0))
        return msgpack.encode([(key, _created(data)) for _, key, data in records])

    *spans, since = source.spans(collection.id)
    with closing(
        forked_map(packed, spans, usable_cores() if len(spans) >= _SPANS_WORTH_A_FORK else 1)
    ) as parts:
        for part in parts:
            yield from msgpack.decode(part)
    yield from msgpack.decode(packed(since))


def _created(data: bytes) -> float | None:
    """The payload's own `created_at`, if it is plainly there as an ISO time with a zone."""
    start = data.find(_PAYLOAD)
    at = data.find(_CREATED, start)
    if start < 0 or at < 0 or data.find(_A_DICT, start + len(_PAYLOAD), at) >= 0:
        return None
    at += len(_CREATED) + 1
    try:
        moment = datetime.fromisoformat(data[at : at + data[at - 1]].decode())
    except (ValueError, IndexError):
        return None
    return moment.timestamp() if moment.tzinfo and 2000 < moment.year < 2100 else None
