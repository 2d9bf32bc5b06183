"""Google ADK's sessions, `user:` state and memory service, on SQLite and PostgreSQL."""

from tierscope_backends.google_adk.layout import AdkLayout
from tierscope_core.backend import Store
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings

HIDDEN_FOLDERS = (".adk",)


def attach(source: str, settings: Settings) -> Store | None:
    if (database := open_database(source, AdkLayout())) is None:
        return None

    from tierscope_backends.google_adk.store import AdkStore

    return AdkStore(database)
