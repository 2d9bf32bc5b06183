"""Mem0 on PostgreSQL with pgvector. Each collection is a table of its own name."""

from tierscope_backends.pgvector.layout import PgvectorLayout
from tierscope_core.backend import Store
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if not source.lower().startswith("postgres") or not (database := open_database(source, PgvectorLayout())):
        return None

    from tierscope_backends.pgvector.store import PgvectorStore

    return PgvectorStore(database, settings)
