"""Which messages a compaction removes, and where its summary goes so that the model receives it."""

import uuid
from collections.abc import Collection, Sequence

from msgspec import structs

from tierscope.writes.quoting import quoted_summary
from tierscope.writes.rewriting import Rewrites
from tierscope_core.conversations import Conversation
from tierscope_core.messages import Message
from tierscope_core.reshaping import Places, places_in
from tierscope_core.tool_pairs import exchange_of


def compacted(
    blank: Rewrites, main: Conversation, keep: int, pinned: Collection[int], given: str | None
) -> Rewrites:
    """Keep the last `keep` turns of `main`. A subgraph loses the older turns that it took part in."""
    messages, turns = main.messages, _turns(main.messages)
    if len(turns) <= keep:
        return blank
    shared = {each: places_in(each.messages, messages) for each in blank if each is not main}
    # What a subgraph holds on to, it would hand back, after the newest message.
    needed = {each: _needed(each) for each in shared}
    held = {at for each in shared for at, found in shared[each].items() if needed[each].intersection(found)}
    gone = _removable(messages, turns[-keep], {*pinned, *held, *_needed(main)})
    if all(messages[at].summary for at in gone):
        return blank
    removed = {main: gone}
    for each, places in shared.items():
        kept = {place for at, found in places.items() if at not in gone for place in found}
        if its := _removable(each.messages, _cut(each, places, gone), needed[each] | kept):
            removed[each] = its
    spots = {each: _spot(each, its, must_be_read=bool(given)) for each, its in removed.items()}
    # Providers take a system message only at the very start, where an agent's own summary may stand already.
    leads = all(
        spot == _opening(each.messages) and not any(mark.hides for mark in each.bookmarks)
        for each, spot in spots.items()
    )
    # With one id, the copies of the summary merge into one when a subgraph hands its messages back.
    made = Message(id=str(uuid.uuid4()), role="system" if leads else "user", text="", summary=True)
    text, rewrites = given or _quoted(main, gone), dict(blank)
    for each, its in removed.items():
        handed = {place for found in shared.get(each, {}).values() for place in found}
        own = text if given or each is main or its <= handed else _quoted(each, its)
        inserted = ((spots[each], structs.replace(made, text=own)),)
        rewrites[each] = structs.replace(blank[each], removed=its, inserted=inserted)
    return rewrites


def _turns(messages: Sequence[Message]) -> list[int]:
    return [at for at, message in enumerate(messages) if message.role == "user" and not message.summary]


def _opening(messages: Sequence[Message]) -> int:
    """How many instructions the list opens with."""
    return next((at for at, m in enumerate(messages) if m.role != "system" or m.summary), len(messages))


def _needed(conversation: Conversation) -> set[int]:
    """The pinned messages, and each one that the state names, with the question that led to it."""
    messages, turns = conversation.messages, _turns(conversation.messages)
    anchors = {at for mark in conversation.bookmarks if (at := mark.anchor) is not None}
    questions = {max((turn for turn in turns if turn <= at), default=at) for at in anchors}
    return {*anchors, *questions, *(at for at, message in enumerate(messages) if message.pinned)}


def _removable(messages: Sequence[Message], cut: int, needed: set[int]) -> frozenset[int]:
    kept = {place for at in needed for place in exchange_of(messages, at)}
    return frozenset(range(_opening(messages), cut)) - kept


def _cut(other: Conversation, places: Places, gone: frozenset[int]) -> int:
    """Where the first turn starts that has nothing to do with the removed ones."""
    last = max((place for at in gone for place in places.get(at, ())[:1]), default=None)
    if last is None:
        return 0
    turns = _turns(other.messages)
    end = max(turns, default=0) if other.head.next else len(other.messages)
    return next((turn for turn in turns if turn > last), end)


def _spot(conversation: Conversation, removed: frozenset[int], *, must_be_read: bool) -> int:
    """Ahead of each bookmark that has removed messages ahead of it, or the model would lose those."""
    messages = conversation.messages
    passed = [mark.behind for mark in conversation.bookmarks if mark.behind <= max(removed)]
    at = max(_opening(messages), *passed, conversation.hidden if must_be_read else 0)
    return next(
        (place for place in range(at, len(messages)) if messages[place].role != "tool"), len(messages)
    )


def _quoted(conversation: Conversation, removed: frozenset[int]) -> str:
    covered = sum(at < conversation.hidden for at in removed)
    return quoted_summary([conversation.messages[at] for at in sorted(removed)], covered)
