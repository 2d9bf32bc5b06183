"""Open a SQLite file or a PostgreSQL URL, if it has a library's tables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_core.errors import SourceError
from tierscope_core.kit.layouts import TableLayout
from tierscope_core.kit.sqlite import table_columns

if TYPE_CHECKING:
    from tierscope_core.kit.databases import Database

_POSTGRES_URL = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def open_database(source: str, layout: TableLayout) -> "Database | None":
    """For a backend's `attach`. Raises `NoTables` for a server without them, and `SourceError`."""
    if _POSTGRES_URL.match(source):
        try:
            import psycopg  # noqa: F401  (it also fails to import where libpq is missing)
        except ImportError as error:
            raise SourceError(
                "Reading PostgreSQL needs its driver: pip install 'tierscope[postgres]'"
            ) from error
        from tierscope_core.kit.databases.postgres import PostgresDatabase

        return PostgresDatabase(source, layout)
    tables = table_columns(Path(source))
    if not layout.written_tables(tables):
        return None
    from tierscope_core.kit.databases.sqlite import SqliteDatabase

    return SqliteDatabase(Path(source), tables, layout)
