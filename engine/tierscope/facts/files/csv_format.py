"""Facts as CSV. The last column records what was exported, so that an import can tell what was edited."""

import csv
import io
import json
import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from tierscope.facts.files.csv_cells import escaped, unescaped, with_packed_vectors, with_unpacked_vectors
from tierscope.facts.files.dates import Order, is_rounding_of, iso_spellings
from tierscope.facts.files.rows import FORMAT, TIMES, without_repeated_keys
from tierscope_core.errors import InvalidInput
from tierscope_core.metadata.conventions import USUAL_KEYS
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.to_json import to_json

_TEXTS = ("id", "collection", "text", "owner", "kind")
COLUMNS = (*_TEXTS, *TIMES, "pinned", "metadata", "stored")
HEADER = ",".join(COLUMNS) + "\r\n"
_ALIASES = {
    "text": USUAL_KEYS["text"],
    "owner": USUAL_KEYS["owner"],
    "created_at": USUAL_KEYS["created"],
    "expires_at": USUAL_KEYS["expires"],
}
_COLUMN_NAMED = {
    folded_key(name): column for column in COLUMNS for name in (column, *_ALIASES.get(column, ()))
}
_ONE_KEY = "metadata."
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
_LINES_BEFORE_HEADER = 30


class _StoredCell(Struct):
    """The content of a `stored` cell."""

    format: int
    source: str
    hashes: dict[str, str]
    exact: dict[str, str | None]
    """The exact values, for cells that a spreadsheet may alter."""
    stored: dict[str, Any]


def csv_lines(rows: Iterable[dict[str, Any]]) -> str:
    # Spreadsheets also split at a semicolon or a tab, unless the cell is in quotes.
    csv.writer(lines := io.StringIO(newline=""), quoting=csv.QUOTE_ALL).writerows(map(_cells, rows))
    return lines.getvalue()


def _cells(row: dict[str, Any]) -> list[str]:
    cells = {key: escaped(row[key] or "") for key in _TEXTS}
    exact = {key: row[key] for key in _TEXTS if (unescaped(cells[key]) or None) != row[key]}
    exact |= {key: row[key] for key in TIMES if row[key]}
    export = _StoredCell(FORMAT, row["source"], row["hashes"], exact, with_packed_vectors(row["stored"]))
    return [
        *cells.values(),
        *(row[key] or "" for key in TIMES),
        "true" if row["pinned"] else "false",
        "" if row["metadata"] is None else to_json(row["metadata"], indent=None),
        to_json(export, indent=None),
    ]


def read_csv(text: str, name: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each row as a JSON export would hold it, with its place."""
    records = list(_records(text, name))
    # One date such as 25/12/2026 tells how the whole file orders day and month.
    dates = (iso_spellings(cells[key]) for cells, _ in records for key in TIMES if cells.get(key))
    orders = {order for found in dates if len(found) == 1 for order in found if order}
    order = orders.pop() if len(orders) == 1 else None
    return ((_value(cells, place, order), place) for cells, place in records)


def _records(text: str, name: str) -> Iterator[tuple[dict[str, str], str]]:
    """The cells of each row by their column."""
    lines = io.StringIO(text, newline="").readlines()
    skipped, separator = _find_header(lines, name)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{name}, line {skipped + 1}"
    try:
        header = next(reader)
        columns = _columns(header, place)
        while True:
            place = f"{name}, line {skipped + reader.line_num + 1}"
            if (cells := next(reader, None)) is None:
                return
            if cells == header or not any(cell.strip() for cell in cells):
                continue
            for at, cell in enumerate(cells):
                if cell.strip() and not (at < len(columns) and columns[at]):
                    raise InvalidInput(
                        f'{place}: "{cell[:40]}" is under no heading. Give its column one, or put quotes '
                        f"around a text that holds {separator!r}."
                    )
            cells += [""] * len(columns)
            yield {column: cell for column, cell in zip(columns, cells, strict=False) if column}, place
    except csv.Error:
        raise InvalidInput(
            f'{place}: a quote is left open, or text follows a closing one. Inside quotes, write " as "".'
        ) from None


def _find_header(lines: list[str], name: str) -> tuple[int, str]:
    """Find the line that names the most columns. Return its index and its separator."""
    best, found = (0, 0), None
    for at, line in enumerate(islice(lines, _LINES_BEFORE_HEADER)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            known = {_COLUMN_NAMED.get(folded_key(cell.strip())) for cell in cells} - {None}
            if "text" in known and (rank := (len(known), -at)) > best:
                best, found = rank, (at, separator)
    if found is None:
        raise InvalidInput(
            f'{name}: no line names a column "text". Start a CSV file with a line like text,owner,collection.'
        )
    return found


def _columns(header: list[str], place: str) -> list[str]:
    """The key for each heading, or "" where there is none."""
    columns: list[str] = []
    for heading in map(str.strip, header):
        if heading.lower().startswith(_ONE_KEY):
            column = _ONE_KEY + heading[len(_ONE_KEY) :]
        elif not (column := _COLUMN_NAMED.get(folded_key(heading), "")) and heading:
            raise InvalidInput(
                f'{place}: unknown column "{heading}". Name it {_ONE_KEY}{heading} to keep it, or remove it. '
                f"The columns are {', '.join(COLUMNS[:-1])}."
            )
        if column and column in columns:
            raise InvalidInput(f'{place}: "{heading}" is a second column for {column}. Remove one of them.')
        columns.append(column)
    return columns


def _value(cells: dict[str, str], place: str, order: Order | None) -> dict[str, Any]:
    export = _export(cells.get("stored", "").strip(), place)
    exact = export.exact if export else {}
    value: dict[str, Any] = {}
    for key, cell in cells.items():
        text = unescaped(cell)
        if key in _TEXTS:
            untouched = key in exact and text == unescaped(escaped(exact[key] or ""))
            value[key] = exact[key] if untouched else text or None
        elif key in TIMES:
            value[key] = _time(text, exact.get(key), order, f"{place}: {key}") if text else None
        elif key == "pinned":
            if text and text.lower() not in _FLAGS:
                raise InvalidInput(f'{place}: pinned is "{text}". Write true or false.')
            value[key] = _FLAGS.get(text.lower(), False if export else None)
        elif key == "metadata":
            value[key] = _metadata(cell, place) if text else None
    own = {key[len(_ONE_KEY) :]: unescaped(cells[key]) for key in cells if key.startswith(_ONE_KEY)}
    if own := {key: text for key, text in own.items() if text}:
        value["metadata"] = (value.get("metadata") or {}) | own
    if export is None:
        return value
    if "metadata" not in cells:
        raise InvalidInput(
            f'{place}: the column "stored" needs the column "metadata". Keep both, or neither.'
        )
    return value | {
        "format": export.format,
        "source": export.source,
        "hashes": export.hashes,
        "stored": export.stored,
    }


def _export(cell: str, place: str) -> _StoredCell | None:
    if not cell:
        return None
    try:
        export = msgspec.convert(json.loads(cell), _StoredCell)
        export.stored = with_unpacked_vectors(export.stored)
    except (ValueError, TypeError, struct.error, msgspec.ValidationError):
        raise InvalidInput(
            f'{place}: "stored" is damaged. Empty that cell to have the text embedded again.'
        ) from None
    return export


def _metadata(cell: str, place: str) -> Any:
    try:
        return json.loads(cell, object_pairs_hook=without_repeated_keys)
    except ValueError as error:
        raise InvalidInput(
            f'{place}: metadata is not JSON ({error}): {cell[:60]}. Write it like {{"topic": "travel"}}.'
        ) from None


def _time(cell: str, exact: str | None, order: Order | None, what: str) -> str:
    found = iso_spellings(cell)
    spellings = {found[order]} if order in found else set(found.values())
    if exact and any(is_rounding_of(spelling, exact) for spelling in spellings):
        return exact
    if len(spellings) > 1:
        raise InvalidInput(
            f'{what} "{cell}" could be day first or month first. Write {" or ".join(found.values())}.'
        )
    return spellings.pop()
