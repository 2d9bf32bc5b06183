"""One database of ADK's: sessions with their state, a memory service, or both."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import sqlalchemy as sa

from tierscope_backends.google_adk.facts import Facts
from tierscope_backends.google_adk.layout import KEYS, TESTED_SCHEMAS, AdkLayout
from tierscope_backends.google_adk.threads import Sessions
from tierscope_core.backend import Store
from tierscope_core.kit.databases import Database
from tierscope_core.kit.tables import Tables

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter, ThreadWriter


class AdkStore(Store):
    kind = "google-adk"
    threads: Sessions | None
    facts: Facts

    def __init__(self, database: Database) -> None:
        self._database, self.location = database, database.location
        own = AdkLayout().written_tables(database.columns)
        self._tables = Tables(database, {table: key for table, key in KEYS.items() if table in own})
        self.threads = Sessions(self._tables) if "sessions" in own else None
        self.facts = Facts(self._tables, lambda warning: self.warn(warning))

    @property
    def identity(self) -> str:
        return self._database.identity

    @property
    def thread_writer(self) -> "ThreadWriter | None":
        from tierscope_backends.google_adk.thread_writer import AdkThreadWriter

        return AdkThreadWriter(self._tables, self._unknown_schema(), self.threads) if self.threads else None

    @property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.google_adk.fact_writer import AdkFactWriter

        return AdkFactWriter(self._tables, self._unknown_schema(), self.facts)

    def takes(self, request: "type[FactRequest]") -> bool:
        """A new `user:` key is no fix, since the agent reads only the keys that it knows."""
        from tierscope_core.requests import AddFact

        return (request is not AddFact or "memory_events" in self._tables) and not self._unknown_schema()

    def version(self) -> Hashable:
        return self._database.version()

    def details(self) -> dict[str, object]:
        is_old = self.threads and "actions" in self._database.columns["events"]
        return {"schema": "newer than tested" if self._unknown_schema() else "v0" if is_old else "v1"}

    def gaps(self) -> list[str]:
        return self.facts.gaps()

    def close(self) -> None:
        self._database.close()

    def _unknown_schema(self) -> str | None:
        for table, tested in TESTED_SCHEMAS.items():
            if {"key", "value"} <= self._database.columns.get(table, set()):
                its = sa.table(table, sa.column("key"), sa.column("value"))
                for (found,) in self._database.fetch(sa.select(its.c.value).filter_by(key="schema_version")):
                    if str(found) not in tested:
                        return f"ADK's schema version {found} is newer than the tested ones."
        return None
