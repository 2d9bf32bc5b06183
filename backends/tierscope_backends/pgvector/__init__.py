"""Mem0 on PostgreSQL with pgvector. Each collection is a table of its own name."""

from tierscope_core.backend import Store
from tierscope_core.kit.layouts import TableColumns, TableLayout
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings

COLUMNS = frozenset({"id", "vector", "payload"})


class PgvectorLayout(TableLayout):
    label = "mem0"

    def written_tables(self, tables: TableColumns) -> set[str]:
        return {name for name, columns in tables.items() if columns >= COLUMNS}


def attach(source: str, settings: Settings) -> Store | None:
    if not source.lower().startswith("postgres") or not (database := open_database(source, PgvectorLayout())):
        return None

    from tierscope_backends.pgvector.store import PgvectorStore

    return PgvectorStore(database, settings)
