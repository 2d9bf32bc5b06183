"""How a library's tables are told from others. It imports no driver, so `attach` can say no cheaply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from tierscope_core.errors import SourceError

TableColumns = Mapping[str, set[str]]


class NoTables(SourceError):
    """The server answers, but lacks this library's tables. It may have another's."""

    def __init__(self, location: str, where: str, elsewhere: list[str]) -> None:
        way_out = "Check the database's name, and that the agent has made its tables."
        if elsewhere:
            way_out = f"They are in {', '.join(elsewhere)}: add ?schema={elsewhere[0]} to the URL."
        super().__init__(f"{location}: no tables that tierscope reads in {where}. {way_out}")
        self.elsewhere = elsewhere


class TableLayout(ABC):
    """Tells a library's tables from the application's own."""

    label: str = ""
    """Follows `#` in the location of a store on PostgreSQL, since one database may serve several."""
    default_schemas: tuple[str, ...] = ()
    """Where the library puts its tables by itself. These are tried after the search path."""
    bookkeeping_tables: tuple[str, ...] = ()
    """These hold nothing of a user, so `forget` does not search them."""

    @abstractmethod
    def written_tables(self, tables: TableColumns) -> set[str]:
        """Return those that tierscope changes, or an empty set if these are not the library's tables."""

    def why_unreadable(self, tables: TableColumns) -> str | None:
        """Give the cause and the way out, if the library wrote these tables in a way that is not read."""
        return None
