"""Notes of what a `forget` could not erase yet. With the rows gone, a later one could not know of it.

A reminder is a hash in Chroma's queue, under the topic of no collection. Chroma neither reads nor purges it.
"""

import hashlib
import uuid
from collections.abc import Iterable

from tierscope_backends.chroma.rows import DELETE
from tierscope_backends.chroma.writes.transaction import TOPIC, drop_queued, next_place, signed
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.sqlite_file import SqliteFile

REMINDERS = TOPIC + str(uuid.UUID(int=0))
VECTORS = ""
"""The reminder for vectors that a running agent held. Any other is the id of a Mem0 memory."""


class Reminders:
    def __init__(self, database: SqliteFile, forgetting: Forgetting) -> None:
        self._database = database
        # Only the owner goes into the hash. A text may be a short secret, which its hash would give away.
        self._owner = forgetting.owner
        self._places = dict(
            database.rows("SELECT id, seq_id FROM embeddings_queue WHERE topic = ?", REMINDERS)
        )

    def __contains__(self, what: str) -> bool:
        return bool(self._places) and self._hash(what) in self._places

    def add(self, whats: Iterable[str]) -> None:
        new = {self._hash(what) for what in whats} - self._places.keys()
        self._database.each(
            "INSERT INTO embeddings_queue (seq_id, topic, id, operation, metadata) VALUES (?, ?, ?, ?, ?)",
            ((n, REMINDERS, id, DELETE, signed({})) for n, id in enumerate(new, next_place(self._database))),
        )

    def remove(self, whats: Iterable[str]) -> None:
        drop_queued(self._database, [self._places[self._hash(what)] for what in whats if what in self])

    def _hash(self, what: str) -> str:
        return hashlib.sha256(ascii((self._owner, what)).encode()).hexdigest()
