"""A collection's flushed vectors, read from its HNSW folder. Nothing is unpickled."""

import math
import pickletools
import struct
from array import array
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from time import sleep

from tierscope_core.errors import SourceError

LABELS, HEADER, ELEMENTS, LENGTHS = "index_metadata.pickle", "header.bin", "data_level0.bin", "length.bin"
_TRIES = 5


class IndexFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: tuple[Hashable, dict[str, int]] = (None, {})
        self._displaced: dict[int, int] = {}
        """The places of labels that are out of order. Without it, an export would search for each batch."""

    def vectors(self, ids: Collection[str], *, normalised: bool) -> dict[str, bytes]:
        """Return float32 vectors. A flush rewrites the files in place, so a change means reading again."""
        cause = "it keeps changing"
        for attempt in range(_TRIES):
            sleep(0.1 * attempt)
            try:
                if not (self.folder / LABELS).exists():
                    return {}
                stamp = self._stamp()
                kept_stamp, labels = self._kept
                if stamp != kept_stamp:
                    labels = _labels((self.folder / LABELS).read_bytes())
                found = self._read({labels[id]: id for id in ids if id in labels}, normalised)
                if stamp == self._stamp():
                    self._kept = stamp, labels
                    return found
            except (OSError, ValueError, struct.error) as error:
                cause = str(error)
        raise SourceError(
            f"{self.folder}: the vector index cannot be read ({cause}). "
            "Try again with the agent stopped, or restore the folder."
        )

    def labels(self) -> Mapping[str, int]:
        """Return the ids that have a flushed vector, each with the label of its element."""
        self.vectors((), normalised=False)
        return self._kept[1] if (self.folder / LABELS).exists() else {}

    def _stamp(self) -> Hashable:
        found = [(self.folder / name).stat() for name in (LABELS, HEADER, ELEMENTS)]
        return tuple((status.st_mtime_ns, status.st_size) for status in found)

    def _read(self, wanted: dict[int, str], normalised: bool) -> dict[str, bytes]:
        if not wanted:
            return {}
        header = (self.folder / HEADER).read_bytes()
        count, size, label_at, vector_at = layout(header)
        lengths = (self.folder / LENGTHS).read_bytes() if normalised else b""
        found = {}
        with (self.folder / ELEMENTS).open("rb") as file:

            def element(place: int) -> tuple[int, bytes]:
                """Its label and its vector."""
                file.seek(place * size + vector_at)
                data = file.read(label_at - vector_at + 8)
                return struct.unpack_from("<Q", data, label_at - vector_at)[0], data[:-8]

            # Labels count from 1 in the order of adding, which is the order of the file unless threads raced.
            places = {label: self._displaced.get(label, label - 1) for label in wanted}
            elements = {place: element(place) for place in places.values() if 0 <= place < count}
            if any(place not in elements or elements[place][0] != label for label, place in places.items()):
                elements, displaced = {}, {}
                for place in range(count):
                    file.seek(place * size + label_at)
                    if (label := struct.unpack("<Q", file.read(8))[0]) in wanted:
                        elements[place] = element(place)
                    if label != place + 1:
                        displaced[label] = place
                self._displaced = displaced
            for place, (label, vector) in elements.items():
                if normalised and 0 < (length := struct.unpack_from("<f", lengths, place * 4)[0]) < math.inf:
                    vector = array("f", [value * length for value in array("f", vector)]).tobytes()
                found[wanted[label]] = vector
        return found


def layout(header: bytes) -> tuple[int, int, int, int]:
    """Return the number of elements, the size of each, and where its label and its vector start."""
    *_, count, size, label_at, vector_at = struct.unpack_from("<i6Q", header)
    if not vector_at < label_at <= size - 8 or (label_at - vector_at) % 4:
        raise ValueError("its header is damaged")
    return count, size, label_at, vector_at


def _labels(pickled: bytes) -> dict[str, int]:
    """Read `id_to_label` from the opcodes: pairs of a text and a number, up to the next dictionary."""
    labels: dict[str, int] = {}
    inside, text = False, ""
    for opcode, argument, _ in pickletools.genops(pickled):
        if opcode.name == "EMPTY_DICT":
            if inside:
                break
            inside = text == "id_to_label"
        elif isinstance(argument, str):
            text = argument
        elif inside and isinstance(argument, int) and opcode.name.startswith(("BININT", "LONG1")):
            labels[text] = argument
    return labels
