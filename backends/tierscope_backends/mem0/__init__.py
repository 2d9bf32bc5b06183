"""Mem0 keeps memories in one collection of a vector store, entities in another, and a history in SQLite.

A backend supplies a `RowSource`, reads it with `Mem0Facts`, and writes it with a subclass of `Mem0Writer`.
Collections that are not Mem0's are read and written as plain rows.
"""


def is_mem0_history(tables: dict[str, set[str]]) -> bool:
    """It is asked about every SQLite file in a searched folder, so it lives here and imports nothing."""
    return tables.get("history", set()) >= {"id", "memory_id", "old_memory", "new_memory", "event"}
