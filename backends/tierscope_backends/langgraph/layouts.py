"""Tell LangGraph's tables from an application's own, by their columns."""

from collections.abc import Mapping

from tierscope_core.kit.layouts import TableColumns, TableLayout

CHECKPOINT_TABLES = ("checkpoints", "writes", "checkpoint_blobs", "checkpoint_writes")
STORE_TABLES = ("store", "store_vectors")


def has_checkpoints(tables: Mapping[str, set[str]]) -> bool:
    columns = tables.get("checkpoints", set())
    return {"thread_id", "checkpoint", "metadata"} <= columns and bool(
        {"checkpoint_id", "thread_ts"} & columns
    )


def has_store(tables: Mapping[str, set[str]]) -> bool:
    return {"prefix", "key", "value", "created_at", "updated_at"} <= tables.get("store", set())


class LangGraphLayout(TableLayout):
    bookkeeping_tables = ("checkpoint_migrations", "store_migrations", "vector_migrations")

    def written_tables(self, tables: TableColumns) -> set[str]:
        names = set(STORE_TABLES if has_store(tables) else ())
        if has_checkpoints(tables):
            names |= set(CHECKPOINT_TABLES) - ({"writes"} if "checkpoint_blobs" in tables else set())
        return names & tables.keys()

    def why_unreadable(self, tables: TableColumns) -> str | None:
        if "checkpoint_blobs" not in tables:
            return None
        return (
            "written by ShallowPostgresSaver, which keeps no history and is not read. "
            "Give the agent a PostgresSaver."
        )
