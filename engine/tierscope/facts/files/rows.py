"""One fact of a file, whatever the file's format."""

import hashlib
import json
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, structs

from tierscope.facts.files.dates import parse_time
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact
from tierscope_core.safety.nesting import TOO_DEEP, too_deep
from tierscope_core.util.to_json import to_plain

FORMAT = 1
SHAPE = 'Give what `tierscope facts export` wrote, or rows like {"collection": "facts", "text": "…"}.'
TIMES = ("created_at", "expires_at")
FROM_METADATA = ("owner", "kind", *TIMES, "pinned")
"""The keys of an exported row that repeat what its metadata, or its store, says."""
_HASHED = ("text", "collection", *FROM_METADATA)
_as_json = json.JSONEncoder(sort_keys=True).encode


class ImportRow(Struct, kw_only=True):
    """One fact to import. An exported row has `stored`, and a hand-written one does not."""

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
    given: frozenset[str] = frozenset()
    """The keys that the row has, also those that are empty."""
    edited: frozenset[str] = frozenset()
    """The keys that were changed after the export."""


_READ = frozenset(ImportRow.__struct_fields__) - {"place", "given", "edited"}
_KEYS = _READ | {*Fact.__struct_fields__, "format", "hashes"}


def exported(fact: Fact, stored: dict[str, Any]) -> dict[str, Any]:
    """A fact as a row for `to_json`. Its hashes let an import see which values a person has edited."""
    row = structs.asdict(fact)
    # If the store keeps the text only in the metadata, the vectors depend on the metadata.
    keys = (*_HASHED, "metadata") if stored.get("document") is None else _HASHED
    hashes = {}
    for key in keys:
        if type(value := row[key]) is str or type(value) is bool:
            hashes[key] = _recent_digest(value)
        elif value is not None:
            row[key] = to_plain(value)
            hashes[key] = _digest(row[key])
    row.update(format=FORMAT, hashes=hashes, stored=stored)
    return row


def _digest(value: Any) -> str:
    return hashlib.sha256(_as_json(value).encode()).hexdigest()[:16]


# Collections, owners and kinds repeat.
_recent_digest = lru_cache(maxsize=64)(_digest)


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'the key "{key}" is given twice in one object')
        found[key] = value
    return found


def checked_row(value: Any, place: str, zone: tzinfo | None) -> ImportRow:
    if not isinstance(value, dict):
        raise InvalidInput(f"{place}: not an object with keys. {SHAPE}")
    if too_deep(value):
        raise InvalidInput(f"{place}: it is {TOO_DEEP}. Flatten it.")
    given = without_repeated_keys([(key.strip().lower(), item) for key, item in value.items()])
    if given.get("format", FORMAT) != FORMAT:
        raise InvalidInput(f"{place}: its format is not {FORMAT}. Import it with a newer tierscope.")
    if "text" not in given:
        raise InvalidInput(f'{place}: "text" is missing. {SHAPE}')
    if unknown := sorted(given.keys() - _KEYS):
        raise InvalidInput(f'{place}: unknown key "{unknown[0]}". Move it under "metadata", or remove it.')
    fields = {key: item for key, item in given.items() if key in _READ}
    edited = _edited(given, place) if given.get("stored") is not None else frozenset()
    for key in TIMES:
        fields[key] = parse_time(given.get(key), zone, end_of_day=key == "expires_at")
        is_hand_written = given.get("stored") is None or key in edited
        if is_hand_written and given.get(key) and fields[key] is None:
            raise InvalidInput(
                f'{place}: "{key}" is not a time: {given[key]}. '
                "Write it like 2026-03-01 or 2026-03-01T09:30Z."
            )
    try:
        row = msgspec.convert(
            {**fields, "place": place, "given": frozenset(fields) & given.keys()}, ImportRow
        )
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{place}: {str(error).replace('$.', '')}. Correct that value.") from error
    if (row.stored is None or "text" in edited) and not (row.text or "").strip():
        raise InvalidInput(f"{place}: the text is empty. Fill it in, or remove the row.")
    if (
        row.created_at
        and row.expires_at
        and row.expires_at < row.created_at
        and (row.stored is None or edited & {*TIMES})
    ):
        raise InvalidInput(
            f"{place}: it expires at {given['expires_at']}, before it was created at {given['created_at']}. "
            "Correct one of them."
        )
    row.edited = edited
    if row.stored is not None and ("text" in edited or not given.get("hashes")):
        # A vector belongs to the text that it was made from.
        row.stored.pop("vector", None)
    return row


def _edited(given: dict[str, Any], place: str) -> frozenset[str]:
    recorded = given.get("hashes")
    if not (recorded and isinstance(recorded, dict)):
        return frozenset()
    if "summary" not in recorded:
        now = {
            key: None if given[key] is None else _digest(given[key])
            for key in {*_HASHED, *recorded} & given.keys()
        }
        return frozenset(key for key in now if now[key] != recorded.get(key))
    # Version 0.1 had one hash for all of these keys.
    if recorded["summary"] != _digest([given.get(key) for key in FROM_METADATA]):
        raise InvalidInput(
            f"{place}: its owner, kind, times or pin were edited, and this older export cannot tell which. "
            'Make the edit under "metadata", or in a new export.'
        )
    return frozenset() if recorded.get("text") == _digest(given["text"]) else frozenset({"text"})
