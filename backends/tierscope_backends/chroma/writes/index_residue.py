"""What Chroma leaves in its index files for good: old vectors, old ids and unused room.

Searches still pass through the element of a deleted or reworded fact, so it cannot be removed. It keeps its
place and its links, and its vector is overwritten with that of a neighbour which is in use.

hnswlib writes unused room as it got it from the allocator, so it can hold any text from the agent's memory.
"""

import mmap
import pickletools
import struct
from collections import deque
from collections.abc import Collection, Container, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from tierscope_backends.chroma.index_files import ELEMENTS, HEADER, LABELS, LENGTHS, layout
from tierscope_core.errors import SourceError
from tierscope_core.forgetting import Forgetting, byte_pattern

_DELETED = 1
_PICKLED_FIELDS = {
    "dimensionality",
    "total_elements_added",
    "max_seq_id",
    "id_to_label",
    "label_to_id",
    "id_to_seq_id",
}
_ZEROS = bytes(1 << 20)
UNIT_LENGTH = struct.pack("<f", 1)
LENGTH_BYTES = len(UNIT_LENGTH)


class OldVectors:
    def __init__(self, folder: Path, outdated: Container[int] | None) -> None:
        """`outdated` are the labels that the queue deletes or replaces. None means every one."""
        self.folder = folder
        self._outdated = outdated
        self._count = 0
        if (folder / HEADER).is_file() and (folder / ELEMENTS).is_file():
            count, self._size, self._label_at, self._vector_at = read_layout(folder / HEADER)
            self._count = min(count, (folder / ELEMENTS).stat().st_size // self._size)

    def labels(self) -> list[int]:
        """Return the labels of the elements that still hold an old vector."""
        if not self._count:
            return []
        with mapped(self.folder / ELEMENTS, mmap.ACCESS_READ) as data:
            return [self._label(data, place) for place in self._still_revealing(data, self._unused(data))]

    def overwrite(self) -> None:
        """Only for a store that no agent holds: it would write them back from its memory."""
        if not self.labels():
            return
        with mapped(self.folder / ELEMENTS, mmap.ACCESS_WRITE) as data:
            unused = self._unused(data)
            places, stand_ins = self._still_revealing(data, unused), self._stand_ins(data, unused)
            # Under cosine the length is in another file. Clear it first: a later run checks only vectors.
            with mapped(self.folder / LENGTHS, mmap.ACCESS_WRITE) as lengths:
                for place in (place for place in places if place < len(lengths) // LENGTH_BYTES):
                    lengths[place * LENGTH_BYTES : (place + 1) * LENGTH_BYTES] = UNIT_LENGTH
                lengths.flush()
            for place in places:
                vector = data[self._span(stand_ins[place])] if place in stand_ins else self._zeros
                data[self._span(place)] = vector
            data.flush()

    def _unused(self, data: mmap.mmap) -> set[int]:
        return {
            place
            for place in range(self._count)
            if self._outdated is None
            or data[place * self._size + 2] & _DELETED
            or self._label(data, place) in self._outdated
        }

    def _still_revealing(self, data: mmap.mmap, unused: set[int]) -> list[int]:
        """Keep the elements whose vector is neither zero nor a copy of one that is in use."""
        in_use = (data[self._span(place)] for place in range(self._count) if unused and place not in unused)
        harmless = {hash(self._zeros), *map(hash, in_use)}
        return [place for place in sorted(unused) if hash(data[self._span(place)]) not in harmless]

    def _stand_ins(self, data: mmap.mmap, unused: set[int]) -> dict[int, int]:
        """Return, for each unused element, the one in use that is the fewest links away."""
        linked_from: dict[int, list[int]] = {}
        for place in sorted(unused):
            start = place * self._size
            count = min(struct.unpack_from("<H", data, start)[0], max(self._vector_at // 4 - 1, 0))
            for neighbour in struct.unpack_from(f"<{count}I", data, start + 4):
                linked_from.setdefault(neighbour, []).append(place)
        nearest = {place: place for place in linked_from if place < self._count and place not in unused}
        waiting = deque(nearest)
        while waiting:
            reached = waiting.popleft()
            for place in linked_from.get(reached, ()):
                if place not in nearest:
                    nearest[place] = nearest[reached]
                    waiting.append(place)
        return nearest

    def _label(self, data: mmap.mmap, place: int) -> int:
        return int(struct.unpack_from("<Q", data, place * self._size + self._label_at)[0])

    def _span(self, place: int) -> slice:
        return slice(place * self._size + self._vector_at, place * self._size + self._label_at)

    @property
    def _zeros(self) -> bytes:
        return bytes(self._label_at - self._vector_at)


def rename_ids(folder: Path, ids: Collection[str], taken: set[str]) -> dict[str, str]:
    """Overwrite ids in the index's list with meaningless names of the same length. Return old to new."""
    names = {}
    for id in set(ids) - _PICKLED_FIELDS:
        if name := next((name for name in _names(len(id.encode())) if name not in taken), None):
            names[id] = name
            taken.add(name)
    if names:
        with mapped(folder / LABELS, mmap.ACCESS_WRITE) as data:
            for _, text, start in list(pickletools.genops(data[:])):
                if isinstance(text, str) and text in names:
                    old = text.encode()
                    # An opcode and the text's length come first.
                    at = data.find(old, (start or 0) + 2)
                    data[at : at + len(old)] = names[text].encode()
            data.flush()
    return names


def _names(length: int) -> Iterator[str]:
    return map("".join, product("~^|!$%&*+;<=>?@", repeat=length))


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
