"""Notice changes on a server, which has no counter of them."""

import threading
from collections.abc import Hashable

from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.vector_store.rows import StoredCollection

ROWS_PER_LOOK = 1000


class ServerWatcher:
    """Each call compares the counts and up to `ROWS_PER_LOOK` rows, going on from where the last stopped."""

    def __init__(self, source: ServerSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._counts: dict[StoredCollection, int] = {}
        self._digests: dict[tuple[str, int], int] = {}
        self._turn = 0
        self._changes = 0
        self._unsure = False

    def version(self) -> Hashable:
        source = self._source
        counts = {found: source.count(found) for found in source.catalog() if found.holds_facts}
        size = source.batch_size()
        pages = [(found, offset) for found, count in counts.items() for offset in range(0, count, size)]
        with self._lock:
            if counts != self._counts:
                self._counts, self._digests, self._turn, self._unsure = counts, {}, 0, False
                self._changes += 1
            first_look, rows_read = not self._digests, 0
            while pages and rows_read < ROWS_PER_LOOK:
                collection, offset = pages[self._turn]
                rows = source.page(collection, offset, size)
                digest = hash(repr(rows))
                self._changes += self._digests.get((collection.id, offset), digest) != digest
                # A page first seen now may have been edited since the version last moved.
                self._unsure |= not first_look and (collection.id, offset) not in self._digests
                self._digests[collection.id, offset] = digest
                rows_read += len(rows)
                self._turn = (self._turn + 1) % len(pages)
                if self._turn == 0:
                    self._changes += self._unsure
                    self._unsure = False
                    break
            return self._changes, source.writes
