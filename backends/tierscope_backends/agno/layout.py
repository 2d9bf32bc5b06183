"""Agno's tables, told by their columns, since their names are the application's choice."""

from typing import NamedTuple

from tierscope_core.kit.layouts import TableColumns, TableLayout


class TableKind(NamedTuple):
    key: tuple[str, ...]
    signs: str
    """Other columns that every release has."""
    contents: tuple[str, ...] = ()
    """The columns that hold what was said."""

    def among(self, tables: TableColumns) -> list[str]:
        wanted = {*self.key, *self.signs.split()}
        return sorted(name for name, columns in tables.items() if wanted <= columns)


SESSIONS = TableKind(
    ("session_id",),
    "session_type user_id session_data agent_data summary created_at updated_at",
    ("session_data", "agent_data", "team_data", "workflow_data", "metadata", "summary", "runs"),
)
RUNS = TableKind(("run_id",), "session_id run_type run_index run_data created_at", ("run_data",))
COMPACTIONS = TableKind(
    ("compaction_id",), "session_id first_kept_message_id", ("summary", "archived_messages")
)
SANDBOXES = TableKind(("namespace", "session_id"), "agent_id epoch queue_attempt")
"""The database deletes these rows with their session, so an undo must put them back."""
MEMORIES = TableKind(("memory_id",), "memory input user_id agent_id team_id topics updated_at")
VERSIONS = TableKind(("table_name",), "version created_at updated_at")
OF_A_SESSION = (SANDBOXES, COMPACTIONS, RUNS, SESSIONS)

DEFAULT_USER = "default"
"""Agno files memories under this name when a run names no user."""


class AgnoLayout(TableLayout):
    label = "agno"
    default_schemas = ("ai",)
    bookkeeping_tables = ("agno_schema_versions",)

    def written_tables(self, tables: TableColumns) -> set[str]:
        if not (SESSIONS.among(tables) or MEMORIES.among(tables)):
            return set()
        return {name for kind in (*OF_A_SESSION, MEMORIES) for name in kind.among(tables)}
