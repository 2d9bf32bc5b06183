"""Values as the cells of a CSV file, in a form that survives a spreadsheet."""

import re
import struct
from base64 import b64decode, b64encode
from typing import Any

_FORMULA = r"[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]"
# A spreadsheet would save 007 as 7, a long id as 1.2E+18, and 3/4 as a date. A plain count is safe.
_CONVERTED = r"(?![1-9]\d{0,10}$|0$)(?=.*\d)[\d\s.,:/%$()e+-]+$|(?:true|false)$"
_NEEDS_GUARD = re.compile(rf"'*\s*(?:{_FORMULA}|{_CONVERTED})", re.IGNORECASE)
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def guarded(text: str) -> str:
    """An apostrophe in front keeps a cell text."""
    text = _UNWRITABLE.sub("\ufffd", text)
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(cell: str) -> str:
    """Also evens out what editors change unasked: the space around a cell, and its line ends."""
    cell = cell.lstrip(" ")
    text = cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell
    return re.sub(r"\r+\n?", "\n", text).strip()


def with_packed_vectors(stored: dict[str, Any]) -> dict[str, Any]:
    """In decimal, a vector of 1,536 numbers is more than a spreadsheet's cell can hold."""
    return _recoded(stored, lambda numbers: b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode())


def with_unpacked_vectors(stored: dict[str, Any]) -> dict[str, Any]:
    return _recoded(stored, lambda text: [x for (x,) in struct.iter_unpack("<f", b64decode(text))])


def _recoded(stored: dict[str, Any], recode: Any) -> dict[str, Any]:
    recoded = dict(stored)
    if stored.get("vector") is not None:
        recoded["vector"] = recode(stored["vector"])
    if "other_vectors" in stored:
        recoded["other_vectors"] = [*map(recode, stored["other_vectors"])]
    return recoded
