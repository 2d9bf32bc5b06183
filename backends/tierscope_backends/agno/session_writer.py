"""Delete a session, and blank a text in all that Agno keeps of it."""

from tierscope_backends.agno.layout import OF_A_SESSION, RUNS, SESSIONS
from tierscope_backends.agno.sessions import Sessions
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.table_writers import SessionWriter
from tierscope_core.kit.tables import Row, Tables


class AgnoSessionWriter(SessionWriter):
    visible = "The agent sees it in its next run, unless it keeps the session in memory with cache_session."
    structure = frozenset(
        "id role type status event content_type model model_provider provider tool_name tool_call_id run_id "
        "parent_run_id child_run_id session_id user_id agent_id team_id workflow_id updated_at".split()
    )
    free_form = frozenset("session_state metadata tool_args content input_content".split())

    def __init__(self, sessions: Sessions, unknown_schema: str | None) -> None:
        database = sessions.tables.database
        self._kinds = {table: kind for kind in OF_A_SESSION for table in kind.among(database.columns)}
        super().__init__(
            Tables(database, {table: kind.key for table, kind in self._kinds.items()}), unknown_schema
        )
        self._sessions = sessions
        self.contents = {table: kind.contents for table, kind in self._kinds.items()}

    def rows_of(self, thread: str, fetch: Fetch | None = None) -> list[tuple[str, Row]]:
        home, id = self._sessions.place(thread)
        own = home, self._sessions.runs_tables.get(home)
        tables = (
            table for table, kind in self._kinds.items() if table in own or kind not in (RUNS, SESSIONS)
        )
        return [
            (table, row) for table in tables for row in self.tables.rows(table, fetch=fetch, session_id=id)
        ]

    def thread_of(self, table: str, row: Row) -> str | None:
        sessions = self._sessions
        homes = (home for home in sessions.names if table in (home, sessions.runs_tables.get(home)))
        return sessions.name(next(homes, sessions.place("")[0]), row["session_id"])
