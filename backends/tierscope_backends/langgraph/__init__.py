"""LangGraph's checkpoints, read with SQL and a decoder that runs nothing."""

from pathlib import Path

from tierscope_core.backend import Store
from tierscope_core.settings import Settings
from tierscope_core.sqlite_files import table_columns


def attach(source: str, settings: Settings) -> Store | None:
    tables = table_columns(Path(source))
    columns = tables.get("checkpoints", set())
    if not ({"thread_id", "checkpoint", "metadata"} <= columns and {"checkpoint_id", "thread_ts"} & columns):
        return None

    from tierscope_backends.langgraph.sqlite import SqliteCheckpoints

    return SqliteCheckpoints(Path(source), tables, settings)
