"""A recording as a source."""

from collections.abc import Hashable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_backends.recording.reader import RecordingReader
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.kit.sqlite import connect_read_only, explained
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope_core.writers import ContextWriter

VERSION = 1


class Recording(Store):
    kind = "recording"

    def __init__(self, path: Path, settings: Settings) -> None:
        with explained(path), closing(connect_read_only(path)) as db:
            if db.execute("SELECT version FROM tierscope_recording").fetchall() != [(VERSION,)]:
                raise SourceError(f"{path}: a newer release of tierscope recorded this. Upgrade to read it.")
        self.location = str(path)
        self._path = path
        self._file = WatchedFile(path)
        self.contexts = self._reader = RecordingReader(path, settings, self._file)

    @cached_property
    def context_writer(self) -> "ContextWriter":
        from tierscope_backends.recording.writer import RecordingWriter

        return RecordingWriter(self._path)

    def version(self) -> Hashable:
        return self._file.version()

    def details(self) -> dict[str, object]:
        threads = self._reader.threads()
        files = (self._path, Path(f"{self._path}-wal"))
        return {
            "threads": len(threads),
            "requests": sum(recorded.thread.snapshots for recorded in threads),
            "bytes": sum(file.stat().st_size for file in files if file.exists()),
        }
