"""The file that `facts export` writes and `facts import` reads."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from tierscope.locations import is_compressed
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact
from tierscope_core.nesting import TOO_DEEP, too_deep
from tierscope_core.plain import to_plain
from tierscope_core.times import stored_time

FORMAT = 1
MAX_BYTES = 2 * 1024**3

_FROM_METADATA = ("owner", "kind", "created_at", "expires_at", "pinned")
_SHAPE = 'Give what `tierscope facts export` wrote, or rows like {"collection": "facts", "text": "…"}.'
# Lines picked out of an export still end in commas.
_BETWEEN_ROWS = re.compile(r"[\s,]*")


class Row(Struct, kw_only=True):
    """One fact of a file. Only an exported one has `stored`."""

    place: str
    id: str | int | None = None
    collection: str | None = None
    source: str | None = None
    text: str | UnsetType | None = UNSET
    metadata: dict[str, Any] | None = None
    owner: str | int | None = None
    kind: str | None = None
    created_at: datetime | None = None
    expires_at: datetime | None = None
    pinned: bool | None = None
    stored: dict[str, Any] | None = None
    summary_edited: bool = False
    """Whether a key that only repeats the metadata, such as `owner`, was changed after the export."""


_READ = frozenset(Row.__struct_fields__) - {"place", "summary_edited"}
_KEYS = _READ | {*Fact.__struct_fields__, "format", "hashes"}


def exported(fact: Fact, stored: dict[str, Any]) -> dict[str, Any]:
    row = to_plain(fact)
    return {**row, "format": FORMAT, "hashes": _hashes(row), "stored": stored}


def read_rows(path: str | os.PathLike[str]) -> list[Row]:
    """Read a JSON array or JSON Lines; `-` is standard input. Raises `InvalidInput`."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        text = _text(path, name)
        return [_row(value, f"{name}, row {n}") for n, value in enumerate(_values(text), 1)]
    except OSError as error:
        raise InvalidInput(f"{name}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name}: not text at byte {error.start:,}. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"{name}:{error.lineno}:{error.colno}: not JSON ({error.msg}). {_SHAPE}"
        ) from error
    except RecursionError:
        raise InvalidInput(f"{name}: it is {TOO_DEEP}. Flatten it.") from None
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}. {_SHAPE}") from error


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
        raise InvalidInput(f"{name}: it is empty. {_SHAPE}")
    return text


def _require_text(opening: bytes, name: str) -> None:
    """Spares reading gigabytes of something else."""
    if is_compressed(opening):
        raise InvalidInput(f"{name}: it is compressed. Unpack it, or pipe it in and give - as the file.")
    if b"\0" * 8 in opening:
        raise InvalidInput(f"{name}: it is not text. {_SHAPE}")


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while (space := _BETWEEN_ROWS.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'the key "{key}" is given twice in one object')
        found[key] = value
    return found


def _row(value: Any, place: str) -> Row:
    if not isinstance(value, dict):
        raise InvalidInput(f"{place}: not an object with keys. {_SHAPE}")
    if too_deep(value):
        raise InvalidInput(f"{place}: it is {TOO_DEEP}. Flatten it.")
    given = _without_repeats([(key.strip().lower(), item) for key, item in value.items()])
    if given.get("format", FORMAT) != FORMAT:
        raise InvalidInput(f"{place}: its format is not {FORMAT}. Import it with a newer tierscope.")
    if "text" not in given:
        raise InvalidInput(f'{place}: "text" is missing. {_SHAPE}')
    if unknown := sorted(given.keys() - _KEYS):
        raise InvalidInput(f'{place}: unknown key "{unknown[0]}". Move it under "metadata", or remove it.')
    fields = {key: item for key, item in given.items() if key in _READ}
    for key in ("created_at", "expires_at"):
        typed = given.get(key)
        fields[key] = stored_time(typed)
        if typed and fields[key] is None:
            raise InvalidInput(f'{place}: "{key}" is not a time. Write it like 2026-03-01T09:30:00Z.')
    try:
        row = msgspec.convert({**fields, "place": place}, Row)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{place}: {str(error).replace('$.', '')}. Correct that value.") from error
    if row.stored is None and not (row.text or "").strip():
        raise InvalidInput(f"{place}: the text is empty. Fill it in, or remove the row.")
    if row.stored is not None:
        recorded, now = given.get("hashes"), _hashes(given)
        recorded = recorded if isinstance(recorded, dict) else {}
        row.summary_edited = recorded.get("summary", now["summary"]) != now["summary"]
        if recorded.get("text") != now["text"]:
            row.stored.pop("vector", None)
    return row


def _hashes(row: dict[str, Any]) -> dict[str, str]:
    """They show what a person edited in the file: a vector belongs to the text that it was made from."""
    parts = {"text": row["text"], "summary": [row.get(key) for key in _FROM_METADATA]}
    return {key: hashlib.sha256(json.dumps(part).encode()).hexdigest()[:16] for key, part in parts.items()}
