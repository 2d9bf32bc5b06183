"""The folder's `.lock`, which a client holds with `flock` for as long as it is open."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tierscope_core.errors import Refused


class FolderLock:
    def __init__(self, folder: Path) -> None:
        self._path = folder / ".lock"
        self._threads = threading.RLock()
        self._is_ours = False
        self.in_use = (
            f"An agent has {folder} open, and works from its own copy of the points. Stop it and try again, "
            "or move it to a Qdrant server, which takes writes at any time."
        )

    def is_taken(self) -> bool:
        """Whether Linux lists it as held. To try the lock could fail an agent that starts just then."""
        try:
            file, locks = self._path.stat(), Path("/proc/locks").read_text()
        except OSError:
            return False
        name = f" {os.major(file.st_dev):02x}:{os.minor(file.st_dev):02x}:{file.st_ino} "
        return name in locks and not self._is_ours

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raises `Refused` if a client has it. Blocks may be nested."""
        with self._threads:
            if self._is_ours:
                yield
                return
            descriptor = self._acquire()
            self._is_ours = True
            try:
                yield
            finally:
                os.close(descriptor)
                self._is_ours = False

    def _acquire(self) -> int:
        descriptor = None
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if descriptor is not None:
                os.close(descriptor)
            if isinstance(error, BlockingIOError):
                raise Refused(self.in_use) from None
            raise Refused(f"{self._path} cannot be locked: {error.strerror}. Run as its owner.") from error
        return descriptor
