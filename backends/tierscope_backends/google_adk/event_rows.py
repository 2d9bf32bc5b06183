"""An event as plain data, from a row of either schema. v0 has a column for each field, and pickles one."""

import json
import pickletools
from collections.abc import Iterator
from typing import Any

from tierscope_core.errors import Unreadable
from tierscope_core.kit import pickles
from tierscope_core.kit.tables import Row, json_in
from tierscope_core.util.times import stored_time

Event = dict[str, Any]

_V0_JSON = (
    "content grounding_metadata custom_metadata usage_metadata citation_metadata "
    "input_transcription output_transcription"
).split()
_V0_TEXT = ("author", "branch", "error_code", "error_message")


def event_in(row: Row) -> Event:
    """Raises `Unreadable`."""
    if "event_data" in row:
        return _document(row["event_data"])
    if "actions" not in row:
        raise Unreadable("the table of events has a schema that is not known")
    event = {name: row.get(name) for name in _V0_TEXT} | {name: _document(row.get(name)) for name in _V0_JSON}
    actions = _actions(pickle_in(row)) if row["actions"] else None
    return event | {
        "actions": actions,
        "long_running_tool_ids": json_in(row.get("long_running_tool_ids_json")),
    }


def row_with(row: Row, event: Event) -> Row:
    """The row that holds this event in place of its own. Raises `Unreadable` if no row can."""
    old = event_in(row)
    changed = {name: value for name, value in event.items() if value != old.get(name)}
    if "event_data" in row:
        return row | {"event_data": json.dumps(event)} if changed else row
    after = row | {name: changed[name] for name in _V0_TEXT if name in changed}
    after |= {name: json.dumps(changed[name]) for name in _V0_JSON if name in changed}
    if "actions" in changed:
        data = _with_texts(pickle_in(row), dict(_replacements(old["actions"], event["actions"])))
        # A pickle keeps one copy of a repeated text, which may be a field's name as well.
        if _actions(data) != event["actions"]:
            raise Unreadable("its pickled actions cannot be changed in that way")
        after["actions"] = data if isinstance(row["actions"], bytes) else f"\\x{data.hex()}"
    return after


def pickle_in(row: Row) -> bytes:
    cell = row["actions"]
    try:
        return cell if isinstance(cell, bytes) else bytes.fromhex(str(cell).removeprefix("\\x"))
    except ValueError as error:
        raise Unreadable("its actions are no pickle") from error


def epoch(value: object) -> float | None:
    if isinstance(value, int | float):
        return value
    moment = stored_time(value)
    return moment.timestamp() if moment else None


def field(holder: object, *path: str) -> dict[str, Any]:
    """The mapping at this path, or an empty one."""
    for key in path:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def _document(cell: Any) -> dict[str, Any]:
    if cell in (None, "null"):
        return {}
    if not isinstance(value := json_in(cell), dict):
        raise Unreadable("its JSON is damaged, or nested too deeply")
    return value


def _actions(data: bytes) -> Any:
    def fields(made: pickles.Instance) -> Any:
        if isinstance(made.state, dict):
            return made.state.get("__dict__", made.state)
        return made.entries or made.items or (made.args[0] if made.args else made.name)

    return pickles.plain(pickles.load(data), fields, 4 * len(data))


def _replacements(old: Any, new: Any) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _replacements([*old, *old.values()], [*new, *new.values()])
    elif isinstance(old, list) and isinstance(new, list):
        for pair in zip(old, new, strict=False):
            yield from _replacements(*pair)
    elif isinstance(old, str) and isinstance(new, str) and old != new:
        yield old, new


def _with_texts(data: bytes, texts: dict[str, str]) -> bytes:
    """Copy a pickle's opcodes, which runs none. Frames are optional, and their lengths would be wrong."""
    codes, copy = [*pickletools.genops(data)], bytearray()
    for (code, value, start), end in zip(codes, [*(at for _, _, at in codes[1:]), None], strict=True):
        if "BINUNICODE" in code.name and value in texts:
            text = texts[str(value)].encode(errors="surrogatepass")
            copy += b"X" + len(text).to_bytes(4, "little") + text
        elif code.name != "FRAME":
            copy += data[start:end]
    return bytes(copy)
