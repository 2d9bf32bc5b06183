"""What the index holds: each wording of each message, each summary, and each fact."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from tierscope_core.history import History, MessageStatus
from tierscope_core.messages import Message

_CONTEXT_CHARACTERS = 400


class Said(Struct, frozen=True, kw_only=True):
    """A message, or a summary kept in a state key."""

    source: str
    thread: str
    owner: str | None
    """The owner that the message's own run named, or else the thread's."""
    message: Message
    snapshot: str
    """The first snapshot that has the message."""
    at: datetime | None
    step_began: datetime | None = None
    """When the snapshot before that one was saved."""
    turn: int | None
    status: MessageStatus
    went: str | None = None
    """The first snapshot that lacks it again."""
    state_key: str | None = None
    follows: str = ""
    """The end of the message before it, from which a short reply takes its topic."""


def said_in(history: History) -> Iterator[Said]:
    thread, previous = history.thread, ""
    # Trust a snapshot's owner only if the thread's owner comes from snapshot metadata too.
    by_run = any(snapshot.owner == thread.owner for snapshot in history.snapshots)
    times: dict[str | None, datetime | None] = {each.id: each.created_at for each in history.snapshots}
    for life in history.lives:
        yield Said(
            source=thread.source,
            thread=thread.id,
            owner=(life.came.owner if by_run else None) or thread.owner,
            message=life.message,
            snapshot=life.came.id,
            at=life.came.created_at,
            step_began=times.get(life.came.parent),
            turn=life.turn or None,
            status=life.status,
            went=life.went.id if life.went else None,
            follows=previous,
        )
        if life.message.role != "tool" and life.message.text:
            previous = life.message.text[-_CONTEXT_CHARACTERS:]
    current = history.summaries_at(history.head) if history.head in history else {}
    seen: set[tuple[str, str]] = set()
    for snapshot in history.snapshots:
        for key, text in sorted(history.summaries_at(snapshot.id).items() - seen):
            seen.add((key, text))
            gone: MessageStatus = "abandoned" if snapshot.abandoned else "removed"
            yield Said(
                source=thread.source,
                thread=thread.id,
                owner=thread.owner,
                message=Message(id=None, role="system", text=text, summary=True),
                snapshot=snapshot.id,
                at=snapshot.created_at,
                turn=snapshot.turn,
                status="present" if current.get(key) == text else gone,
                state_key=key,
            )
