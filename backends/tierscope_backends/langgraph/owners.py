"""Whose thread it is."""

import re
from collections.abc import Callable
from typing import Any

from tierscope_backends.langgraph.blobs import plain_or_cause
from tierscope_backends.langgraph.checkpoint import Checkpoint, CheckpointRow
from tierscope_core.metadata.conventions import owner_in, owner_name
from tierscope_core.settings import ThreadOwner

_EDITS_LOOKED_PAST = 50


def thread_owner(
    first: CheckpointRow,
    head: CheckpointRow,
    state: Checkpoint | None,
    where: ThreadOwner,
    parent_of: Callable[[CheckpointRow], CheckpointRow | None],
) -> str | None:
    metadata = head.metadata()
    return (
        (where.metadata_key and owner_name(metadata.get(where.metadata_key)))
        or (where.state_key and state and _in_state(state, where.state_key))
        or (where.thread_pattern and _in_id(head.thread, where.thread_pattern))
        or _last_run_owner(head, metadata, where, parent_of)
        or owner_in(first.metadata(), where.metadata_key)
    )


def evident_owner(thread: str, head_metadata: dict[str, Any], where: ThreadOwner) -> str | None:
    """What `thread_owner` gives, where the id and the head's metadata settle it."""
    owner = owner_name(head_metadata.get(where.metadata_key)) if where.metadata_key else None
    if owner or where.state_key:
        return owner
    in_id = where.thread_pattern and _in_id(thread, where.thread_pattern)
    return in_id or owner_in(head_metadata, where.metadata_key)


def _last_run_owner(
    row: CheckpointRow,
    metadata: dict[str, Any],
    where: ThreadOwner,
    parent_of: Callable[[CheckpointRow], CheckpointRow | None],
) -> str | None:
    """`update_state` is often called without the run's config, so its snapshots name nobody."""
    for _ in range(_EDITS_LOOKED_PAST):
        owner = owner_in(metadata, where.metadata_key)
        if owner or metadata.get("source") not in ("update", "fork") or not (parent := parent_of(row)):
            return owner
        row, metadata = parent, parent.metadata()
    return None


def _in_state(state: Checkpoint, path: str) -> str | None:
    channel, *keys = path.split(".")
    value = plain_or_cause(state.values[channel]) if channel in state.values else None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return owner_name(value)


def _in_id(thread: str, pattern: str) -> str | None:
    match = re.search(pattern, thread)
    return match and match[min(1, match.re.groups)]
