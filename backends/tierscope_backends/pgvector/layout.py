"""How a collection is told from other tables."""

from tierscope_core.kit.layouts import TableColumns, TableLayout

COLUMNS = frozenset({"id", "vector", "payload"})


class PgvectorLayout(TableLayout):
    label = "mem0"

    def written_tables(self, tables: TableColumns) -> set[str]:
        return {name for name, columns in tables.items() if columns >= COLUMNS}
