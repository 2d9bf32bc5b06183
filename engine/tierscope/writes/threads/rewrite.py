"""Which messages a write touches in the conversations of a thread, and what must stay in step with them."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from msgspec import structs

from tierscope.threads.conversations import Conversation
from tierscope.writes.threads.summary import quoted_summary
from tierscope_core.errors import Refused
from tierscope_core.kit.positions import carried_to, messages_after, moved, places_in
from tierscope_core.kit.tool_pairs import dangling_calls, exchange_of, orphaned_results
from tierscope_core.messages import Message
from tierscope_core.requests import Rewrite

Rewrites = dict[Conversation, Rewrite]
"""One for each conversation of a thread, the top graph's first."""


def untouched(conversations: Iterable[Conversation], at: datetime) -> Rewrites:
    return {
        each: Rewrite(thread=each.history.thread, at=at, seen=each.head.messages) for each in conversations
    }


def edited(blank: Rewrites, where: Conversation, at: int, text: str) -> Rewrites:
    return _everywhere(blank, where, structs.replace(blank[where], texts={at: text}))


def without(blank: Rewrites, where: Conversation, at: int) -> Rewrites:
    """A tool call is never parted from its results."""
    removal = structs.replace(blank[where], removed=_exchanges(blank[where].seen, [at]))
    return {
        each: structs.replace(rewrite, removed=_exchanges(rewrite.seen, rewrite.removed))
        for each, rewrite in _everywhere(blank, where, removal).items()
    }


def compacted(messages: Sequence[Message], keep: int, pinned: Collection[int]) -> frozenset[int]:
    """The positions that a compaction to the last `keep` turns removes."""
    turns = turn_starts(messages)
    return removable(messages, turns[-keep], pinned) if len(turns) > keep else frozenset()


def removable(messages: Sequence[Message], cut: int, pinned: Collection[int]) -> frozenset[int]:
    """The positions before `cut`, except the opening instructions and what is pinned."""
    needed = {*pinned, *(at for at, message in enumerate(messages) if message.pinned)}
    return frozenset(range(instructions_end(messages), cut)) - _exchanges(messages, needed)


def summary_message(removed: Sequence[Message], given: str | None, covered: int = 0) -> Message:
    text = given or quoted_summary(removed, covered)
    return Message(id=str(uuid.uuid4()), role="system", text=text, summary=True)


def turn_starts(messages: Sequence[Message]) -> list[int]:
    return [at for at, message in enumerate(messages) if message.role == "user" and not message.summary]


def instructions_end(messages: Sequence[Message]) -> int:
    return next((at for at, m in enumerate(messages) if m.role != "system" or m.summary), len(messages))


def in_step(rewrite: Rewrite, conversation: Conversation, *, force: bool) -> Rewrite:
    """Add what changes with the messages: the values that point at them, and a run that waits on one."""
    if not (rewrite.removed or rewrite.inserted):
        return rewrite
    marks = conversation.bookmarks
    for mark in marks:
        if not (mark.sure or force) and moved(mark, mark.value, rewrite) != mark.value:
            raise Refused(
                f'The state key "{mark.name}" of {rewrite.thread.id} may point into the list of messages, '
                "and its history does not tell. If it does, this change would make the agent skip messages. "
                "If it does not, --force leaves it as it is."
            )
    cancelled = _pending_calls(rewrite.seen) - _pending_calls(messages_after(rewrite))
    return structs.replace(
        rewrite,
        bookmarks=tuple(mark for mark in marks if mark.sure),
        ends_run=bool(cancelled and conversation.head.next),
    )


def _everywhere(blank: Rewrites, where: Conversation, rewrite: Rewrite) -> Rewrites:
    """Otherwise a subgraph would bring the old message back, or go on sending it to its model."""
    return {
        each: rewrite if each is where else carried_to(its.seen, places_in(its.seen, rewrite.seen), rewrite)
        for each, its in blank.items()
    }


def _pending_calls(messages: Sequence[Message]) -> set[str | None]:
    return {call.id for at, call in dangling_calls(messages, running=False) if at == len(messages)}


def _exchanges(messages: Sequence[Message], positions: Iterable[int]) -> frozenset[int]:
    strays = set(orphaned_results(messages))
    return frozenset(
        place for at in positions for place in ([at] if at in strays else exchange_of(messages, at))
    )
