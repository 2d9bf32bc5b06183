"""Follow the server's files. It replaces each one whole, through a `.tmp` file, even if nothing changed."""

import os
import threading
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from tierscope_core.errors import Damaged, SourceError, Unreadable
from tierscope_core.kit import pickles
from tierscope_core.util.plurals import counted

Built = TypeVar("Built")


class SavedFile:
    """One content of a file. With `data` None, the server has not saved it yet."""

    def __init__(self, path: Path, data: bytes | None) -> None:
        self.path, self._data = path, data
        self.size = len(data or b"")
        self.checksum = "none" if data is None else f"{self.size}:{zlib.crc32(data)}"

    def entries(self) -> dict[Any, Any]:
        if isinstance(self._loaded, str):
            raise Damaged(f"{self.path}: {self._loaded}. Put back a good copy of it.")
        return self._loaded

    def skipped(self, count: int) -> list[str]:
        return [f"{self.path}: left out {counted(count, 'record')} that cannot be read."] if count else []

    @cached_property
    def _loaded(self) -> dict[Any, Any] | str:
        try:
            loaded = {} if self._data is None else pickles.load(self._data)
        except Unreadable as error:
            return str(error)
        return loaded if isinstance(loaded, dict) else "it is not the dictionary that langgraph dev saves"


class Followed(Generic[Built]):
    """What is built from some files. It is built on demand, and again when their content has changed."""

    def __init__(
        self, folder: Path, names: Iterable[str], build: Callable[[Mapping[str, SavedFile]], Built]
    ) -> None:
        """The files are read in the order of `names`."""
        self._folder, self._build = folder, build
        self._files = {name: SavedFile(folder / name, None) for name in names}
        self._stamps: dict[str, Hashable] = {}
        self._built: tuple[str, Built] | None = None
        self._lock = threading.RLock()

    def revision(self) -> str:
        return " ".join(file.checksum for file in self._refreshed())

    def size(self) -> int:
        return sum(file.size for file in self._refreshed())

    def current(self) -> Built:
        with self._lock:
            revision = self.revision()
            if self._built is None or self._built[0] != revision:
                self._built = revision, self._build(dict(self._files))
            return self._built[1]

    def _refreshed(self) -> Sequence[SavedFile]:
        with self._lock:
            for name, known in self._files.items():
                try:
                    self._refresh(name, known)
                except OSError as error:
                    raise SourceError(
                        f"{error.filename}: {error.strerror}. Check the path and its permissions."
                    ) from error
            return list(self._files.values())

    def _refresh(self, name: str, known: SavedFile) -> None:
        stamp, data = None, None
        try:
            if _stamp(known.path.stat()) == self._stamps.get(name):
                return
            with known.path.open("rb") as file:
                status = os.fstat(file.fileno())
                stamp, data = _stamp(status), file.read(min(status.st_size, pickles.MOST_BYTES + 1))
        except FileNotFoundError:
            self._folder.stat()
        self._stamps[name] = stamp
        if (fresh := SavedFile(known.path, data)).checksum != known.checksum:
            self._files[name] = fresh


def _stamp(status: os.stat_result) -> Hashable:
    return status.st_ino, status.st_size, status.st_mtime_ns
