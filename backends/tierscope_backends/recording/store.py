"""A recording as a source."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.recording.reader import RecordingReader
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import ContextWriter

VERSION = 1


class Recording(Store):
    kind = "recording"

    def __init__(self, path: Path, settings: Settings) -> None:
        self.location, self._file = str(path), SqliteFile(path)
        if self._file.rows("SELECT version FROM tierscope_recording") != [(VERSION,)]:
            raise SourceError(f"{path}: a newer release of tierscope recorded this. Upgrade to read it.")
        self.contexts = self._reader = RecordingReader(self._file, settings)

    @cached_property
    def context_writer(self) -> "ContextWriter":
        from tierscope_backends.recording.writer import RecordingWriter

        return RecordingWriter(self._file)

    def version(self) -> Hashable:
        return self._file.version()

    def details(self) -> dict[str, object]:
        threads = self._reader.threads()
        return {
            "threads": len(threads),
            "requests": sum(recorded.thread.snapshots for recorded in threads),
            "bytes": self._file.size(),
        }
