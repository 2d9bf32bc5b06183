"""Compact every conversation of a thread, and put the summary where the model receives it."""

from collections.abc import Collection

from msgspec import structs

from tierscope.threads.conversations import Conversation
from tierscope.writes.threads.rewrite import (
    Rewrites,
    compacted,
    instructions_end,
    removable,
    summary_message,
    turn_starts,
)
from tierscope_core.kit.positions import Places, places_in
from tierscope_core.messages import Message


def compaction(
    unchanged: Rewrites, main: Conversation, keep: int, pinned: Collection[int], given: str | None
) -> Rewrites:
    """Keep the last `keep` turns of `main`. A subgraph loses the older turns that it took part in."""
    messages = main.messages
    shared = {each: places_in(each.messages, messages) for each in unchanged if each is not main}
    # Keep what a subgraph must keep: otherwise it would hand those messages back, as the newest.
    needed = {each: _must_stay(each) for each in shared}
    held = {at for each in shared for at, found in shared[each].items() if needed[each].intersection(found)}
    gone = compacted(messages, keep, {*pinned, *held, *_must_stay(main)})
    if all(messages[at].summary for at in gone):
        return unchanged
    removed = {main: gone}
    for each, places in shared.items():
        kept = {place for at, found in places.items() if at not in gone for place in found}
        if its := removable(each.messages, _cut_position(each, places, gone), needed[each] | kept):
            removed[each] = its
    positions = {
        each: _summary_position(each, its, must_be_read=bool(given)) for each, its in removed.items()
    }
    # Providers accept a system message only at the very start, where the agent may have its own summary.
    is_at_start = all(
        position == instructions_end(each.messages) and not any(mark.hides for mark in each.bookmarks)
        for each, position in positions.items()
    )
    # All copies share one id, so that they merge when a subgraph hands its messages back.
    summary = structs.replace(_summary(main, gone, given), role="system" if is_at_start else "user")
    rewrites = dict(unchanged)
    for each, its in removed.items():
        shared_positions = {place for found in shared.get(each, {}).values() for place in found}
        own = summary.text if each is main or its <= shared_positions else _summary(each, its, given).text
        inserted = ((positions[each], structs.replace(summary, text=own)),)
        rewrites[each] = structs.replace(unchanged[each], removed=its, inserted=inserted)
    return rewrites


def _must_stay(conversation: Conversation) -> set[int]:
    """The positions of pinned messages, and of those that the state points at, with their questions."""
    messages, turns = conversation.messages, turn_starts(conversation.messages)
    anchors = {at for mark in conversation.bookmarks if (at := mark.anchor) is not None}
    questions = {max((turn for turn in turns if turn <= at), default=at) for at in anchors}
    return {*anchors, *questions, *(at for at, message in enumerate(messages) if message.pinned)}


def _cut_position(other: Conversation, places: Places, gone: frozenset[int]) -> int:
    """Where a subgraph's first turn starts that shares no message with the removed turns."""
    last = max((place for at in gone for place in places.get(at, ())[:1]), default=None)
    if last is None:
        return 0
    turns = turn_starts(other.messages)
    end = max(turns, default=0) if other.head.next else len(other.messages)
    return next((turn for turn in turns if turn > last), end)


def _summary_position(conversation: Conversation, removed: frozenset[int], *, must_be_read: bool) -> int:
    """Where the summary goes. It must follow every bookmark that the removed messages follow.

    Otherwise an agent that sends only the messages after its bookmark would never send the summary.
    """
    messages = conversation.messages
    passed = [mark.behind for mark in conversation.bookmarks if mark.behind <= max(removed)]
    at = max(instructions_end(messages), *passed, conversation.hidden if must_be_read else 0)
    return next(
        (place for place in range(at, len(messages)) if messages[place].role != "tool"), len(messages)
    )


def _summary(conversation: Conversation, removed: frozenset[int], given: str | None) -> Message:
    covered = sum(at < conversation.hidden for at in removed)
    return summary_message([conversation.messages[at] for at in sorted(removed)], given, covered)
