"""The messages of LlamaIndex's `Memory` in SQLite or PostgreSQL, read only."""

from tierscope_core.backend import Store
from tierscope_core.kit.layouts import TableColumns, TableLayout
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.settings import Settings

_COLUMNS = {"id", "key", "timestamp", "role", "status", "data"}


class _Layout(TableLayout):
    label = "llamaindex"

    def written_tables(self, tables: TableColumns) -> set[str]:
        """The application names the table, so it is known by its columns."""
        return {name for name, columns in tables.items() if columns >= _COLUMNS}


def attach(source: str, settings: Settings) -> Store | None:
    layout = _Layout()
    if (database := open_database(source, layout)) is None:
        return None

    from tierscope_backends.llamaindex.store import LlamaIndexMemory

    return LlamaIndexMemory(database, sorted(layout.written_tables(database.columns)), settings)
