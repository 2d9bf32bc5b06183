"""Letta's Agent Files (`.af`), read only."""

import re
from pathlib import Path

from tierscope_core.backend import Store
from tierscope_core.settings import Settings

_SNIFFED_BYTES = 8192
_MARKS = rb'(?s)"agent_type\\?".*"core_memory\\?"|"agents\\?"\s*:.*"(?:block_ids|memory_blocks)\\?"'
# A trace of a Letta agent may quote those marks.
_TRACE = rb'\W*resource(?:S|_s)pans"'


def attach(source: str, settings: Settings) -> Store | None:
    path = Path(source)
    suffix = path.suffix.lower()
    if (
        suffix not in (".af", ".json")
        or not path.is_file()
        or (suffix == ".json" and not _opens_like_one(path))
    ):
        return None

    from tierscope_backends.letta.store import AgentFile

    return AgentFile(path, settings)


def _opens_like_one(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            opening = file.read(_SNIFFED_BYTES)
    except OSError:
        return False
    if opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        return False  # a list of messages may quote an Agent File
    return bool(re.search(_MARKS, opening)) and not re.match(_TRACE, opening)
