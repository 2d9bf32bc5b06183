"""For a store that keeps each thread in files of its own."""

import hashlib
import heapq
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import count
from typing import TypeVar

from tierscope_core.errors import SourceError

T = TypeVar("T")
U = TypeVar("U")

_COARSEST_TICK_SECONDS = 2


def listed(folder: str) -> list[os.DirEntry[str]]:
    """Nothing if there is no such folder, since the agent may be making or deleting it."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise SourceError(f"{folder}: {error.strerror}. Check its permissions.") from error


def stamp(paths: Iterable[str]) -> str:
    """A text that changes when any of these files does, and that means the same in any process."""
    marks = (
        (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for path in paths
        if (status := _status(path))
    )
    return hashlib.blake2b(repr(sorted(marks)).encode(), digest_size=16).hexdigest()


def written_at(path: str) -> float:
    status = _status(path)
    return status.st_mtime if status else 0.0


def newest_read_first(
    items: Iterable[T], path: Callable[[T], str], read: Callable[[T], Iterable[tuple[datetime | None, U]]]
) -> Iterator[U]:
    """Yield what `read` finds, by the times that it gives, and read only as far as the caller goes.

    No time in a file is later than the file's own, so the older files can wait. Copies are all read.
    """
    ready: list[tuple[float, int, U]] = []
    numbers = count()
    for written, item in sorted(((written_at(path(each)), each) for each in items), key=lambda its: -its[0]):
        while ready and -ready[0][0] > written + _COARSEST_TICK_SECONDS:
            yield heapq.heappop(ready)[2]
        for at, found in read(item):
            heapq.heappush(ready, (-at.timestamp() if at else float("inf"), next(numbers), found))
    while ready:
        yield heapq.heappop(ready)[2]


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116  (a Path for each of many files costs more than the call)
    except OSError:
        return None
