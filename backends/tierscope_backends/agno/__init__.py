"""Agno's sessions, runs and user memories, in SQLite or PostgreSQL."""

from tierscope_backends.agno.layout import AgnoLayout
from tierscope_core.backend import Store
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if (database := open_database(source, AgnoLayout())) is None:
        return None

    from tierscope_backends.agno.store import AgnoStore

    return AgnoStore(database, settings)
