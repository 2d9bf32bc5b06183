"""The files that `facts export` writes and `facts import` reads. Start at `export` and `read_rows`.

`rows` is one fact in any format. The `csv_` modules and `dates` make CSV survive a spreadsheet.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import tzinfo
from pathlib import Path
from typing import Any

from tierscope.facts.files.csv_format import read_csv
from tierscope.facts.files.rows import SHAPE, ImportRow, checked_row, without_repeated_keys
from tierscope.sources.locations import is_compressed
from tierscope_core.errors import InvalidInput
from tierscope_core.safety.nesting import TOO_DEEP

MAX_BYTES = 2 * 1024**3

# Lines picked out of an export still end in commas.
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_JSON_START = re.compile(r'\s*(\[\s*[]{]|\{\s*")')


def read_rows(path: str | os.PathLike[str], zone: tzinfo | None = None) -> list[ImportRow]:
    """Read a JSON array, JSON Lines or CSV; `-` is standard input. Raises `InvalidInput`."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        text = _text(path, name)
        if name.lower().endswith((".json", ".jsonl")) or _JSON_START.match(text):
            return [checked_row(value, f"{name}, row {n}", zone) for n, value in enumerate(_values(text), 1)]
        return [checked_row(value, place, zone) for value, place in read_csv(text, name)]
    except OSError as error:
        raise InvalidInput(f"{name}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name}: not text at byte {error.start:,}. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{name}:{error.lineno}:{error.colno}: not JSON ({error.msg}). {SHAPE}") from error
    except RecursionError:
        raise InvalidInput(f"{name}: it is {TOO_DEEP}. Flatten it.") from None
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}. {SHAPE}") from error


def _text(path: str | os.PathLike[str], name: str) -> str:
    too_large = InvalidInput(
        f"{name}: larger than the limit of 2 GB. Split its rows, or export with --collection or --owner."
    )
    if path != "-" and Path(path).stat().st_size > MAX_BYTES:
        raise too_large
    data = bytearray()
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
        while chunk := stream.read(1024**2):
            if not data:
                _require_text(chunk, name)
            data += chunk
            if len(data) > MAX_BYTES:
                raise too_large
    text = data.decode(json.detect_encoding(data))
    if not text or text.isspace():
        raise InvalidInput(f"{name}: it is empty. {SHAPE}")
    return text


def _require_text(opening: bytes, name: str) -> None:
    """Refuse a binary file at its first bytes, and not after reading gigabytes."""
    if name.lower().endswith((".xlsx", ".xls", ".ods")):
        raise InvalidInput(f'{name}: it is a workbook. Save it as "CSV UTF-8".')
    if is_compressed(opening):
        raise InvalidInput(f"{name}: it is compressed. Unpack it, or pipe it in and give - as the file.")
    if b"\0" * 8 in opening:
        raise InvalidInput(f"{name}: it is not text. {SHAPE}")


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(object_pairs_hook=without_repeated_keys), 0
    while (space := _BETWEEN_ROWS.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]
