"""Event logs in JSON Lines files. They are only read."""

from pathlib import Path

from tierscope_core.backend import Store
from tierscope_core.settings import Settings

_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines")
_OPENING_BYTES = 262_144
_OPENING_LINES = 50


def attach(source: str, settings: Settings) -> Store | None:
    """Takes a file whose first lines hold a message that names its thread, or a fact."""
    if not (lines := _opening(source)):
        return None
    from tierscope_backends.jsonl.store import JsonlStore, opens_a_log

    return JsonlStore(Path(source), settings) if opens_a_log(lines, settings) else None


def attach_named(source: str, settings: Settings) -> Store | None:
    """Reads all of a file that looks like JSON Lines, and says what it lacks if it is no log."""
    if not _opening(source):
        return None
    from tierscope_backends.jsonl.store import JsonlStore

    store = JsonlStore(Path(source), settings)
    store.require_events()
    return store


def _opening(source: str) -> list[bytes]:
    """The first lines, or none if this is plainly not JSON Lines."""
    try:
        if not Path(source).is_file():
            return []
        with Path(source).open("rb") as file:
            start = file.read(512)
            if not (source.lower().endswith(_SUFFIXES) or start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{"):
                return []
            lines = (start + file.read(_OPENING_BYTES)).split(b"\n", _OPENING_LINES)
    except OSError:
        return []  # the other backends say why a file cannot be opened
    is_indented_json = lines[0].strip() == b"{" and not source.lower().endswith(_SUFFIXES)
    return [] if is_indented_json or not start else lines[:_OPENING_LINES]
