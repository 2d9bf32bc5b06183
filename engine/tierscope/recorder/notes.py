"""What the command's processes tell `tierscope record`, so that it can say why requests are missing.

Every Python under `record` imports this as it starts, so it imports next to nothing and keeps to Python 3.8.
"""

from __future__ import annotations

import os

RECORDING_VARIABLE = "TIERSCOPE_RECORD_TO"
NOTES_VARIABLE = "TIERSCOPE_RECORD_NOTES"

PYTHON = "python"
"""A Python started with the hook."""
LANGCHAIN = "langchain"
"""It imported LangChain."""
UNLOADED = "unloaded"
"""It could not load the recorder. The detail names the Python and the error."""
FILE = "file"
"""A recorder, ours or the program's own, has requests for the file in the detail."""
MISSING = "missing"
"""A recorder dropped requests. The detail names the file and the reason."""

_path = os.environ.get(NOTES_VARIABLE)
_noted: set[tuple[str, str]] = set()


def note(kind: str, detail: str = "") -> None:
    """Does nothing outside `record`, and never raises."""
    if not _path or (kind, detail) in _noted:
        return
    try:
        # Never created here: a process may outlive `record`, which then has removed the file.
        # Non-blocking, or a tool that guards an event loop would refuse the write.
        descriptor = os.open(_path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        try:
            os.write(descriptor, os.fsencode(f"{kind} {detail}\0"))
        finally:
            os.close(descriptor)
    except Exception:
        return
    _noted.add((kind, detail))


def parse_notes(written: bytes) -> dict[str, list[str]]:
    """The details under each kind, each once."""
    notes: dict[str, list[str]] = {}
    for each in dict.fromkeys(os.fsdecode(written).split("\0")[:-1]):
        kind, _, detail = each.partition(" ")
        notes.setdefault(kind, []).append(detail)
    return notes
