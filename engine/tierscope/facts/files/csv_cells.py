"""Values as the cells of a CSV file, in a form that survives a spreadsheet."""

import re
import struct
from base64 import b64decode, b64encode
from typing import Any

_FORMULA = r"[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]"
# A spreadsheet would save 007 as 7, a long id as 1.2E+18, and 3/4 as a date. A plain count is safe.
_CONVERTED = r"(?![1-9]\d{0,10}$|0$)(?=.*\d)[\d\s.,:/%$()e+-]+$|(?:true|false)$"
_NEEDS_ESCAPE = re.compile(rf"'*\s*(?:{_FORMULA}|{_CONVERTED})", re.IGNORECASE)
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def escaped(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from reading the cell as a formula, number or date."""
    text = _UNWRITABLE.sub("\ufffd", text)
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text


def unescaped(cell: str) -> str:
    """Undo `escaped`, and what editors change by themselves: the space around a cell, and line ends."""
    cell = cell.lstrip(" ")
    text = cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell) else cell
    return re.sub(r"\r+\n?", "\n", text).strip()


def with_packed_vectors(stored: dict[str, Any]) -> dict[str, Any]:
    """Vectors as base64, because 1,536 decimal numbers do not fit in a spreadsheet's cell."""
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
