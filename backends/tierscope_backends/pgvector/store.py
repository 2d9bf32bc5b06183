"""Mem0's tables in an attached database."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.pgvector.reader import TableFacts
from tierscope_core.backend import Store
from tierscope_core.kit.databases import Database
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter


class PgvectorStore(Store):
    kind = "pgvector"

    def __init__(self, database: Database, settings: Settings) -> None:
        self.location, self._database = database.location, database
        self.facts = self._reader = TableFacts(database, settings)

    @property
    def identity(self) -> str:
        return self._database.identity

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.pgvector.writer import TableWriter

        return TableWriter(self._reader)

    def takes(self, request: "type[FactRequest]") -> bool:
        return True

    def version(self) -> Hashable:
        return self._database.version()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        return {**self._reader.details(), "bytes": self._database.size()}

    def gaps(self) -> list[str]:
        return list(self._reader.source.gaps())

    def close(self) -> None:
        self._database.close()
