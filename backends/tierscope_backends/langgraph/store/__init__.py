"""The items of LangGraph's Store, as facts."""

from functools import cached_property
from typing import TYPE_CHECKING

from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_core.kit.databases import Database
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import FactWriter


class OpenStore:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.reader = ItemReader(database, settings)

    @cached_property
    def writer(self) -> "FactWriter":
        from tierscope_backends.langgraph.store.writer import ItemWriter

        return ItemWriter(self.reader)


def open_store(database: Database, settings: Settings) -> OpenStore:
    return OpenStore(database, settings)
