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
    blank: Rewrites, main: Conversation, keep: int, pinned: Collection[int], given: str | None
) -> Rewrites:
    """Keep the last `keep` turns of `main`. A subgraph loses the older turns that it took part in."""
    messages = main.messages
    shared = {each: places_in(each.messages, messages) for each in blank if each is not main}
    # What a subgraph holds on to, it would hand back, after the newest message.
    needed = {each: _needed(each) for each in shared}
    held = {at for each in shared for at, found in shared[each].items() if needed[each].intersection(found)}
    gone = compacted(messages, keep, {*pinned, *held, *_needed(main)})
    if all(messages[at].summary for at in gone):
        return blank
    removed = {main: gone}
    for each, places in shared.items():
        kept = {place for at, found in places.items() if at not in gone for place in found}
        if its := removable(each.messages, _cut(each, places, gone), needed[each] | kept):
            removed[each] = its
    spots = {each: _spot(each, its, must_be_read=bool(given)) for each, its in removed.items()}
    # Providers take a system message only at the very start, where an agent's own summary may stand already.
    leads = all(
        spot == instructions_end(each.messages) and not any(mark.hides for mark in each.bookmarks)
        for each, spot in spots.items()
    )
    # With one id, the copies of the summary merge into one when a subgraph hands its messages back.
    made = structs.replace(_summary(main, gone, given), role="system" if leads else "user")
    rewrites = dict(blank)
    for each, its in removed.items():
        handed = {place for found in shared.get(each, {}).values() for place in found}
        own = made.text if each is main or its <= handed else _summary(each, its, given).text
        inserted = ((spots[each], structs.replace(made, text=own)),)
        rewrites[each] = structs.replace(blank[each], removed=its, inserted=inserted)
    return rewrites


def _needed(conversation: Conversation) -> set[int]:
    """The pinned messages, and each one that the state names, with the question that led to it."""
    messages, turns = conversation.messages, turn_starts(conversation.messages)
    anchors = {at for mark in conversation.bookmarks if (at := mark.anchor) is not None}
    questions = {max((turn for turn in turns if turn <= at), default=at) for at in anchors}
    return {*anchors, *questions, *(at for at, message in enumerate(messages) if message.pinned)}


def _cut(other: Conversation, places: Places, gone: frozenset[int]) -> int:
    """Where the first turn starts that has nothing to do with the removed ones."""
    last = max((place for at in gone for place in places.get(at, ())[:1]), default=None)
    if last is None:
        return 0
    turns = turn_starts(other.messages)
    end = max(turns, default=0) if other.head.next else len(other.messages)
    return next((turn for turn in turns if turn > last), end)


def _spot(conversation: Conversation, removed: frozenset[int], *, must_be_read: bool) -> int:
    """Ahead of each bookmark that has removed messages ahead of it, or the model would lose those."""
    messages = conversation.messages
    passed = [mark.behind for mark in conversation.bookmarks if mark.behind <= max(removed)]
    at = max(instructions_end(messages), *passed, conversation.hidden if must_be_read else 0)
    return next(
        (place for place in range(at, len(messages)) if messages[place].role != "tool"), len(messages)
    )


def _summary(conversation: Conversation, removed: frozenset[int], given: str | None) -> Message:
    covered = sum(at < conversation.hidden for at in removed)
    return summary_message([conversation.messages[at] for at in sorted(removed)], given, covered)
