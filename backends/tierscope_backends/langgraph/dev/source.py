"""An attached `.langgraph_api` folder."""

from collections.abc import Hashable
from pathlib import Path

from tierscope_backends.langgraph.dev.items import ItemDatabase
from tierscope_backends.langgraph.dev.tables import DevTables
from tierscope_backends.langgraph.reader import CheckpointReader
from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_core.backend import Store
from tierscope_core.errors import Damaged, SourceError
from tierscope_core.settings import Settings


class DevSource(Store):
    kind = "langgraph-dev"
    why_read_only = (
        "langgraph dev keeps everything in memory, and would overwrite a change to its files. "
        "Make the change through its API or Studio."
    )
    unsearchable = (
        "langgraph dev also keeps the input of each run, and what it has not saved yet. "
        "To erase everything, stop it and delete the folder."
    )

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.location = str(folder)
        self._tables = DevTables(folder, settings.owner.metadata_key, lambda warning: self.warn(warning))
        self._items = ItemDatabase(folder)
        revision = self._tables.saved.revision
        self.threads = CheckpointReader(self._tables, self.location, settings, revision, revision)
        self.facts = self._reader = ItemReader(self._items, settings, lambda: self.people())

    def version(self) -> Hashable:
        return self._tables.saved.revision(), self._items.revision()

    def details(self) -> dict[str, object]:
        details: dict[str, object] = {}
        try:
            threads = self._tables.threads()
            details |= {"threads": len(threads), "snapshots": sum(keys.snapshots for keys in threads)}
        except Damaged as error:
            details["threads_problem"] = str(error)
        try:
            details["collections"] = len(self._reader.collections())
        except Damaged as error:
            details["facts_problem"] = str(error)
        return details | {"bytes": self._tables.saved.size() + self._items.size()}

    def gaps(self) -> list[str]:
        gaps = []
        for followed in (self._tables.saved, self._items.saved):
            try:
                gaps += followed.current().gaps
            except SourceError as error:
                gaps.append(str(error))
        return gaps
