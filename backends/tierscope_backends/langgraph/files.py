"""Deep Agents' `files` channel, which maps a path to a file's record. A write of None deletes the file."""

from collections.abc import Iterable
from typing import Any

FILES = "files"

_BESIDE_THE_CONTENT = frozenset({"encoding", "created_at", "modified_at"})


def replay_files(seed: Any, updates: Iterable[tuple[bool, Any]]) -> dict[str, Any] | None:
    """Each update says first whether it overwrites. None if the channel holds something other than files."""
    files: dict[str, Any] = {}
    for overwrites, update in ((True, seed), *updates):
        if overwrites:
            files, update = {}, {} if update is None else update
        if not _holds_files(update):
            return None
        for path, record in update.items():
            if record is None:
                files.pop(path, None)
            else:
                files[path] = record
    return files


def shown_files(value: Any) -> Any:
    """Each path with its text. A binary file keeps its record, which names the encoding."""
    return {path: _text(record) for path, record in value.items()} if _holds_files(value) else value


def _holds_files(value: Any) -> bool:
    return isinstance(value, dict) and all(record is None or _is_file(record) for record in value.values())


def _is_file(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("content"), str | list)
        and not _BESIDE_THE_CONTENT.isdisjoint(record)
    )


def _text(record: dict[str, Any] | None) -> Any:
    if record is None or record.get("encoding", "utf-8") != "utf-8":
        return record
    content = record["content"]
    # Early releases keep a list of lines.
    return "\n".join(map(str, content)) if isinstance(content, list) else content
