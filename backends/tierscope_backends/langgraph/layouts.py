"""Tell LangGraph's tables from an application's own, by their columns."""

from collections.abc import Mapping

CHECKPOINT_TABLES = ("checkpoints", "writes", "checkpoint_blobs", "checkpoint_writes")
STORE_TABLES = ("store", "store_vectors")


def has_checkpoints(tables: Mapping[str, set[str]]) -> bool:
    columns = tables.get("checkpoints", set())
    return {"thread_id", "checkpoint", "metadata"} <= columns and bool(
        {"checkpoint_id", "thread_ts"} & columns
    )


def has_store(tables: Mapping[str, set[str]]) -> bool:
    return {"prefix", "key", "value", "created_at", "updated_at"} <= tables.get("store", set())
