"""From what a user types, or a link names, to a snapshot."""

import re
from datetime import datetime

from tierscope_console.tui.links import ToSnapshot
from tierscope_console.views.units import timestamp
from tierscope_core.errors import NotFound
from tierscope_core.history import History
from tierscope_core.util.ids import pick
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import typed_time

SHORTEST_ID = 4


def snapshot_for_input(history: History, typed: str, now: datetime) -> str:
    """The snapshot for a turn's number, a snapshot's id, or a time. Raises `TierscopeError`."""
    if typed.lower() == "head":
        return history.head
    number = re.fullmatch(r"(?:turn\s*)?(\d{1,6})", typed, re.IGNORECASE)
    if number and 1 <= int(number[1]) <= len(history.turns):
        return history.turns[int(number[1]) - 1].first
    ids = [snapshot.id for snapshot in history.snapshots]
    if len(typed) >= SHORTEST_ID and (snapshot_id := pick(typed, ids, noun="snapshot")):
        return snapshot_id
    if number:
        raise NotFound(f"There is no turn {number[1]}: the thread has {counted(len(history.turns), 'turn')}.")
    moment = typed_time(typed, now)
    for snapshot_id in reversed(history.lineage):
        # Times are shown to the second, and typing one as shown should find its snapshot.
        if (at := history.snapshot(snapshot_id).created_at) and at.replace(microsecond=0) <= moment:
            return snapshot_id
    raise NotFound(f"The thread has no snapshot from {timestamp(moment)} or before.")


def snapshot_for_link(history: History, link: ToSnapshot) -> str | None:
    if link.later and link.snapshot in history:
        return link.snapshot
    came = _arrival(history, link.message) if link.message else None
    return came or (link.snapshot if link.snapshot in history else None)


def _arrival(history: History, message: str) -> str | None:
    """The snapshot that brought a message."""
    return next((life.came.id for life in history.lives if life.message.id == message), None)
