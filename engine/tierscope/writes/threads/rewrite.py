"""Work out which messages a write changes in each conversation of a thread."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from msgspec import structs

from tierscope.threads.conversations import Conversation
from tierscope.threads.summaries import quoted_summary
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


def edited(unchanged: Rewrites, where: Conversation, at: int, text: str) -> Rewrites:
    return _everywhere(unchanged, where, structs.replace(unchanged[where], texts={at: text}))


def without(unchanged: Rewrites, where: Conversation, at: int) -> Rewrites:
    """Remove a message. A tool call and its results are removed together."""
    removal = structs.replace(unchanged[where], removed=_exchanges(unchanged[where].seen, [at]))
    return {
        each: structs.replace(rewrite, removed=_exchanges(rewrite.seen, rewrite.removed))
        for each, rewrite in _everywhere(unchanged, where, removal).items()
    }


def compacted(messages: Sequence[Message], keep: int, pinned: Collection[int]) -> frozenset[int]:
    """The positions that a compaction to the last `keep` turns removes."""
    turns = turn_starts(messages)
    return removable(messages, turns[-keep], pinned) if len(turns) > keep else frozenset()


def removable(messages: Sequence[Message], cut: int, pinned: Collection[int]) -> frozenset[int]:
    """The positions before `cut`, except the opening system prompt and pinned messages."""
    needed = {*pinned, *(at for at, message in enumerate(messages) if message.pinned)}
    return frozenset(range(instructions_end(messages), cut)) - _exchanges(messages, needed)


def summary_message(removed: Sequence[Message], given: str | None, covered: int = 0) -> Message:
    text = given or quoted_summary(removed, covered)
    return Message(id=str(uuid.uuid4()), role="system", text=text, summary=True)


def turn_starts(messages: Sequence[Message]) -> list[int]:
    return [at for at, message in enumerate(messages) if message.starts_turn]


def instructions_end(messages: Sequence[Message]) -> int:
    return next((at for at, m in enumerate(messages) if m.role != "system" or m.summary), len(messages))


def with_dependents(rewrite: Rewrite, conversation: Conversation, *, force: bool) -> Rewrite:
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


def _everywhere(unchanged: Rewrites, where: Conversation, rewrite: Rewrite) -> Rewrites:
    """Repeat a rewrite in every other conversation, or a subgraph would bring the old message back."""
    return {
        each: rewrite if each is where else carried_to(its.seen, places_in(its.seen, rewrite.seen), rewrite)
        for each, its in unchanged.items()
    }


def _pending_calls(messages: Sequence[Message]) -> set[str | None]:
    return {call.id for at, call in dangling_calls(messages, running=False) if at == len(messages)}


def _exchanges(messages: Sequence[Message], positions: Iterable[int]) -> frozenset[int]:
    strays = set(orphaned_results(messages))
    return frozenset(
        place for at in positions for place in ([at] if at in strays else exchange_of(messages, at))
    )
