"""The Store's two files, as the tables of `SqliteStore`."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import sqlalchemy as sa

from tierscope_backends.langgraph.dev.files import Followed, SavedFile
from tierscope_backends.langgraph.dev.memory_tables import MemoryTables, Table, columns_of
from tierscope_backends.langgraph.dev.names import ITEMS, VECTORS
from tierscope_backends.langgraph.dev.objects import MALFORMED, as_json, data_of, entries_of, fields_of
from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database

_SCHEMA = {
    "store": Table("prefix, key", "value, created_at, updated_at"),
    "store_vectors": Table("prefix, key, field_name", "embedding, created_at, updated_at"),
}


class SavedItems:
    def __init__(self, files: Mapping[str, SavedFile]) -> None:
        self.tables = MemoryTables(_SCHEMA)
        self.gaps: list[str] = []
        self._load("store", files[ITEMS])
        try:
            self._load("store_vectors", files[VECTORS])
        except SourceError as error:
            self.gaps.append(str(error))

    def _load(self, table: str, file: SavedFile) -> None:
        rows: list[Sequence[Any]] = []
        skipped = 0
        for namespace, records in file.entries().items():
            try:
                prefix, by_key = ".".join(namespace), entries_of(records)
            except MALFORMED:
                skipped += 1
                continue
            for key, record in by_key.items():
                try:
                    found = [_item(record, file.size)] if table == "store" else _vectors(record)
                    rows += [(prefix, str(data_of(key, file.size)), *cells) for cells in found]
                except MALFORMED:
                    skipped += 1
        self.gaps += file.skipped(skipped + self.tables.insert(table, rows))


def _item(item: Any, budget: int) -> Sequence[Any]:
    fields = fields_of(item)
    value, *times = data_of([fields["value"], fields.get("created_at"), fields.get("updated_at")], budget)
    return as_json(value), *times


def _vectors(by_field: Any) -> list[Sequence[Any]]:
    """An embedder may give numpy's arrays, which are not read."""
    lists = ((field, vector) for field, vector in entries_of(by_field).items() if isinstance(vector, list))
    return [(field, array("f", vector).tobytes(), None, None) for field, vector in lists]


class ItemDatabase(Database):
    dialect = "sqlite"

    def __init__(self, folder: Path) -> None:
        self.location = self.identity = str(folder)
        self.columns = columns_of(_SCHEMA)
        self.saved = Followed(folder, (ITEMS, VECTORS), SavedItems)

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        return self.saved.current().tables.fetch(query)

    def revision(self) -> str:
        return self.saved.revision()

    def size(self) -> int:
        return self.saved.size()

    def require_writable(self, tables: Collection[str]) -> NoReturn:
        raise Refused(f"tierscope only reads {self.location}.")

    writing = compact = require_writable

    def foreign_tables_holding(self, forgetting: Forgetting) -> list[str]:
        return []

    def close(self) -> None:
        """Nothing is open between reads."""
