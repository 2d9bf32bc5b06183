"""Tell LangGraph's tables from an application's own, by their columns."""

from collections.abc import Mapping

Columns = Mapping[str, set[str]]

CHECKPOINT_TABLES = ("checkpoints", "writes", "checkpoint_blobs", "checkpoint_writes")
STORE_TABLES = ("store", "store_vectors")


def has_checkpoints(tables: Columns) -> bool:
    columns = tables.get("checkpoints", set())
    return {"thread_id", "checkpoint", "metadata"} <= columns and bool(
        {"checkpoint_id", "thread_ts"} & columns
    )


def has_store(tables: Columns) -> bool:
    return {"prefix", "key", "value", "created_at", "updated_at"} <= tables.get("store", set())


def written_tables(tables: Columns) -> set[str]:
    """Those that tierscope changes."""
    names = set(STORE_TABLES if has_store(tables) else ())
    if has_checkpoints(tables):
        names |= set(CHECKPOINT_TABLES) - ({"writes"} if "checkpoint_blobs" in tables else set())
    return names & tables.keys()
