"""Mem0's keys, and how its collections are told from others."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from tierscope_backends.vector_store.rows import VectorRow
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.expiry import Expiry
from tierscope_core.util.times import later

MEMORY_KEYS = frozenset({"data", "hash"})
SCOPE_KEYS = ("user_id", "agent_id", "run_id")
EXPIRY_KEY = "expiration_date"
LEMMAS_KEY = "text_lemmatized"
"""Only Mem0 2 writes it."""
ENTITIES = "_entities"
"""Ends the name of the collection that holds another's entities."""
LINKS = "linked_memory_ids"
ROWS_TO_TELL_MEM0 = 5

_IDENTITY = ("mem0migrations", "mem0_migrations")


class Mem0Conventions(Conventions):
    def enforced_expiry(self, metadata: Mapping[str, Any]) -> Expiry | None:
        """Mem0 2 hides a memory once the date under its own key is over in UTC."""
        if EXPIRY_KEY not in metadata or LEMMAS_KEY not in metadata:
            return None
        try:
            day = date.fromisoformat(str(metadata[EXPIRY_KEY]))
        except ValueError:
            return None
        return Expiry(later(datetime.combine(day, time(), UTC), timedelta(days=1)), EXPIRY_KEY)


def is_memory(row: VectorRow | None) -> bool:
    return row is not None and row.document is None and (row.metadata or {}).keys() >= MEMORY_KEYS


def holds_memories(name: str, sample: list[VectorRow]) -> bool:
    return any(map(is_memory, sample)) if sample else name == "mem0"


def is_side_collection(name: str, first_row: Callable[[str], VectorRow | None]) -> bool:
    """Whether it is Mem0's bookkeeping. An application may use such a name too, so content decides."""
    if not name.endswith(ENTITIES):
        return name in _IDENTITY
    if entity := first_row(name):
        return entity.document is None and (entity.metadata or {}).keys() >= {"data", "entity_type"}
    return name == f"mem0{ENTITIES}" or is_memory(first_row(name.removesuffix(ENTITIES)))


def without_text(metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key not in (*MEMORY_KEYS, LEMMAS_KEY)}
