"""An Agno database as a source."""

import re
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from tierscope_backends.agno.layout import MEMORIES, OF_A_SESSION, VERSIONS
from tierscope_backends.agno.memories import MemoryReader
from tierscope_backends.agno.requests import RequestReader
from tierscope_backends.agno.sessions import Sessions
from tierscope_backends.agno.threads import SessionReader
from tierscope_core.backend import Store
from tierscope_core.kit.databases import Database
from tierscope_core.kit.tables import Tables
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import FactWriter, ThreadWriter

_NEWEST_SCHEMA = [3, 0, 0]


class AgnoStore(Store):
    kind = "agno"

    def __init__(self, database: Database, settings: Settings) -> None:
        self.location, self._database, columns = database.location, database, database.columns
        keys = {table: kind.key for kind in (*OF_A_SESSION, MEMORIES) for table in kind.among(columns)}
        self._tables = Tables(database, keys)
        self._sessions = Sessions(self._tables, settings)
        self._memories = MemoryReader(Tables(database, dict.fromkeys(MEMORIES.among(columns), MEMORIES.key)))
        if self._sessions.names:
            self.threads = reader = SessionReader(self._sessions)
            self.contexts = RequestReader(self._sessions, reader)
        if self._memories.tables.keys:
            self.facts = self._memories

    @property
    def identity(self) -> str:
        return self._database.identity

    @cached_property
    def thread_writer(self) -> "ThreadWriter | None":
        from tierscope_backends.agno.session_writer import AgnoSessionWriter

        return AgnoSessionWriter(self._sessions, self._unknown_schema()) if self.threads else None

    @cached_property
    def fact_writer(self) -> "FactWriter | None":
        from tierscope_backends.agno.memory_writer import MemoryWriter

        return MemoryWriter(self._memories, self._unknown_schema()) if self.facts else None

    def version(self) -> Hashable:
        return self._database.version()

    def details(self) -> dict[str, object]:
        counts = (
            sa.select(sa.func.count()).select_from(self._tables[table]) for table in self._sessions.names
        )
        threads = sum(self._database.fetch(count)[0][0] for count in counts)
        return {"threads": threads, "tables": sorted(self._tables.keys), "bytes": self._database.size()}

    def gaps(self) -> list[str]:
        return [*self._sessions.gaps()] if self.threads else []

    def close(self) -> None:
        self._database.close()

    def _unknown_schema(self) -> str | None:
        for versions in VERSIONS.among(self._database.columns):
            query = sa.select(sa.table(versions, sa.column("table_name"), sa.column("version")))
            for table, version in self._database.fetch(query):
                numbers = [*map(int, re.findall(r"\d{1,9}", str(version)))]
                if table in self._tables and numbers > _NEWEST_SCHEMA:
                    return (
                        f"the table {table} has Agno's schema {version}, which is newer than the tested ones."
                    )
        return None
