"""LangGraph's checkpoints and its Store, read with SQL and a decoder that runs nothing."""

from tierscope_backends.langgraph.layouts import LangGraphLayout
from tierscope_core.backend import Store
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if (database := open_database(source, LangGraphLayout())) is None:
        return None

    from tierscope_backends.langgraph.source import LangGraphSource

    return LangGraphSource(database, settings)
