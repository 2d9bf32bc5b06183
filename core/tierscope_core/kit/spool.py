"""Chunks of bytes that may not fit in memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator

from tierscope_core.errors import SourceError
from tierscope_core.util.disk import problem

_IN_MEMORY_BYTES = 32_000_000


class Spool:
    """Large content goes to a temporary file that has no name, and that only this process can read."""

    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115  (closed with the spool)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._spans: list[tuple[int, int]] = []
        self.size = 0
        for chunk in chunks:
            self.append(chunk)

    def append(self, chunk: bytes) -> None:
        with self._lock:
            try:
                self._file.seek(self.size)
                self._file.write(chunk)
                self._file.flush()
            except OSError as error:
                raise SourceError(
                    f"{problem(error, tempfile.gettempdir())} Or set TMPDIR to a folder on another disk."
                ) from error
            self._spans.append((self.size, len(chunk)))
            self.size += len(chunk)

    def __iter__(self) -> Iterator[bytes]:
        for start, length in self._spans:
            with self._lock:
                self._file.seek(start)
                chunk = self._file.read(length)
            yield chunk
