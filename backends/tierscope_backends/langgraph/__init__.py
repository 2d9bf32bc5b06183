"""LangGraph's checkpoints and its Store, read with SQL and a decoder that runs nothing."""

import re
from pathlib import Path

from tierscope_backends.langgraph.layouts import has_checkpoints, has_store
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite import table_columns
from tierscope_core.settings import Settings

_POSTGRES_URL = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def attach(source: str, settings: Settings) -> Store | None:
    if _POSTGRES_URL.match(source):
        return _attach_postgres(source, settings)
    tables = table_columns(Path(source))
    if not (has_checkpoints(tables) or has_store(tables)):
        return None

    from tierscope_backends.langgraph.source import LangGraphLayout, LangGraphSource
    from tierscope_core.kit.databases.sqlite import SqliteDatabase

    return LangGraphSource(SqliteDatabase(Path(source), tables, LangGraphLayout()), settings)


def _attach_postgres(url: str, settings: Settings) -> Store:
    try:
        import psycopg  # noqa: F401  (it also fails to import where libpq is missing)
    except ImportError as error:
        raise SourceError("Reading PostgreSQL needs its driver: pip install 'tierscope[postgres]'") from error

    from tierscope_backends.langgraph.source import LangGraphLayout, LangGraphSource
    from tierscope_core.kit.databases.postgres import PostgresDatabase

    return LangGraphSource(PostgresDatabase(url, LangGraphLayout()), settings)
