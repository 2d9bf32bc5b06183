"""The sessions of the OpenAI Agents SDK: SQLiteSession, AdvancedSQLiteSession and SQLAlchemySession."""

from tierscope_backends.openai_agents.layout import SessionLayout
from tierscope_core.backend import Store
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if (database := open_database(source, SessionLayout())) is None:
        return None

    from tierscope_backends.openai_agents.store import SessionStore

    return SessionStore(database, settings)
