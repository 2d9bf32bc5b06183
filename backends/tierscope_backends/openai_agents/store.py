"""A database with sessions."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from tierscope_backends.openai_agents.layout import unknown_schema
from tierscope_backends.openai_agents.rows import SessionRows
from tierscope_backends.openai_agents.threads import SessionThreads
from tierscope_core.backend import Store
from tierscope_core.kit.databases import Database
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import ThreadWriter


class SessionStore(Store):
    kind = "openai-agents"

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._rows = database, SessionRows(database, settings)
        self.location = database.location
        self.threads = SessionThreads(self._rows)

    @property
    def identity(self) -> str:
        return self._database.identity

    @cached_property
    def thread_writer(self) -> "ThreadWriter":
        from tierscope_backends.openai_agents.writer import ItemWriter

        return ItemWriter(self._rows)

    def version(self) -> Hashable:
        return self._database.version()

    def details(self) -> dict[str, object]:
        pairs, unknown = self._rows.pairs, unknown_schema(self._database.columns)
        found = {
            "tables": [pair.messages for pair in pairs],
            "branches": any(pair.advanced for pair in pairs),
        }
        return found | ({"read_only": unknown} if unknown else {})

    def close(self) -> None:
        self._database.close()
