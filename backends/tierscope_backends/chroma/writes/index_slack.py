"""The unused room in Chroma's index files.

hnswlib writes it out as it got it from the allocator, so it can hold any text that the agent had in memory.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tierscope_backends.chroma.index_files import ELEMENTS, HEADER, LENGTHS, layout
from tierscope_core.errors import SourceError
from tierscope_core.forgetting import Forgetting, byte_pattern

_ZEROS = bytes(1 << 20)
UNIT_LENGTH = struct.pack("<f", 1)
LENGTH_BYTES = len(UNIT_LENGTH)


def clear_slack(store: Path, forgetting: Forgetting) -> None:
    """Only for a store that no agent holds: a flush would be filling the same room."""
    for path, used in _files(store):
        with mapped(path, mmap.ACCESS_WRITE) as data:
            for start in range(used, len(data), len(_ZEROS)):
                zeros = _ZEROS[: len(data) - start]
                if data[start : start + len(zeros)] != zeros:
                    data[start : start + len(zeros)] = zeros
            for start, end in _places(path, data, used, forgetting):
                data[start:end] = bytes(end - start)
            data.flush()


def clear_lengths(folder: Path) -> None:
    """Only for an index that is not under cosine. It never sets its lengths, so that whole file is unused."""
    if (path := folder / LENGTHS).is_file() and path.stat().st_size:
        with mapped(path, mmap.ACCESS_WRITE) as data:
            data[:] = (UNIT_LENGTH * len(data))[: len(data)]
            data.flush()


def slack_leftovers(store: Path, forgetting: Forgetting) -> Iterator[str]:
    for path, used in _files(store) if forgetting.text else ():
        with mapped(path, mmap.ACCESS_READ) as data:
            if _places(path, data, used, forgetting):
                yield f"{path}: its unused room. Stop the agent, and forget again"


def _places(path: Path, data: mmap.mmap, used: int, forgetting: Forgetting) -> list[tuple[int, int]]:
    """Find the text in the unused room. A text longer than one float is sought among all the lengths."""
    if forgetting.text is None:
        return []
    start = 0 if path.name == LENGTHS and len(forgetting.text) > LENGTH_BYTES else used
    return [match.span() for match in byte_pattern(forgetting.text).finditer(data, start)]


def _files(store: Path) -> Iterator[tuple[Path, int]]:
    """Yield each file that has unused room, and how many of its bytes are in use."""
    for header in store.glob(f"*/{HEADER}"):
        count, size, _, _ = read_layout(header)
        for name, each in ((ELEMENTS, size), (LENGTHS, LENGTH_BYTES)):
            if (path := header.with_name(name)).is_file() and path.stat().st_size:
                yield path, count * each


def read_layout(header: Path) -> tuple[int, int, int, int]:
    try:
        return layout(header.read_bytes())
    except (OSError, ValueError, struct.error) as error:
        raise SourceError(f"{header}: the vector index cannot be read ({error}).") from error


@contextmanager
def mapped(path: Path, access: int) -> Iterator[mmap.mmap]:
    try:
        with (
            path.open("r+b" if access == mmap.ACCESS_WRITE else "rb") as file,
            mmap.mmap(file.fileno(), 0, access=access) as data,
        ):
            yield data
    except (OSError, ValueError) as error:
        raise SourceError(f"{path}: {getattr(error, 'strerror', error)}.") from error
