"""An attached Chroma folder."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_core.backend import Store
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.requests import FactRequest
    from tierscope_core.writers import FactWriter

_BUSY_SECONDS = 15
# The release that introduced each level of the `metadb` migrations.
_FORMATS = {3: "0.4", 4: "0.5 or 0.6", 5: "1.0", 6: "1.5"}


class ChromaStore(Store):
    kind = "chroma"

    def __init__(self, path: Path, location: str, settings: Settings) -> None:
        """`location` is the folder; or the file, if it is a copy of the database under another name."""
        self.location = location
        self._database = SqliteFile(path, _BUSY_SECONDS)
        self._settings = settings
        self.facts = self._reader = ChromaFacts(self._database, location, settings)

    @cached_property
    def fact_writer(self) -> "FactWriter":
        from tierscope_backends.chroma.writes.writer import ChromaWriter

        return ChromaWriter(self._reader, self._settings)

    def takes(self, request: "type[FactRequest]") -> bool:
        return True

    def version(self) -> Hashable:
        return self._database.version()

    def adopt(self, file: str) -> bool:
        return self._reader.histories.adopt(Path(file))

    def details(self) -> dict[str, object]:
        [(level,)] = self._database.rows("SELECT max(version) FROM migrations WHERE dir = 'metadb'")
        details: dict[str, object] = {"format": f"Chroma {_FORMATS.get(level, f'schema {level}, untested')}"}
        source = self._reader.source
        if pending := {found.name: n for found in source.catalog() if (n := source.count_pending(found))}:
            details["pending_writes"] = pending
        return details | self._reader.details()
