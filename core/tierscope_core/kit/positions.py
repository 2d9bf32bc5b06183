"""What a rewrite does to the positions in a list of messages, and to other copies of that list."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import structs

from tierscope_core.bookmarks import Bookmark
from tierscope_core.messages import Message, identity
from tierscope_core.requests import Rewrite
from tierscope_core.util.groups import grouped

T = TypeVar("T")

Places = dict[int, list[int]]
"""For a position in one list, where that message stands in another."""


def reshaped(
    rewrite: Rewrite, items: Sequence[T], with_text: Callable[[T, str], T], made: Callable[[Message], T]
) -> list[T]:
    """`items` stand for the rewrite's messages, one for one, in any form."""
    slots = [[item] for item in items]
    for at, text in rewrite.texts.items():
        slots[at] = [with_text(items[at], text)]
    for at in rewrite.removed:
        slots[at] = []
    slots.append([])
    for at, message in reversed(rewrite.inserted):
        slots[at].insert(0, made(message))
    return [item for slot in slots for item in slot]


def messages_after(rewrite: Rewrite) -> list[Message]:
    return reshaped(rewrite, rewrite.seen, lambda old, text: structs.replace(old, text=text), lambda new: new)


def moved(bookmark: Bookmark, value: Any, rewrite: Rewrite) -> Any:
    """Return the bookmark's new value, so that the same messages are before it and after it."""
    if type(value) is int and value > 0:
        is_last = bookmark.marks == "last"
        return max(_boundary(rewrite, value + is_last) - is_last, 0)
    ids, after = [message.id for message in rewrite.seen], messages_after(rewrite)
    if not isinstance(value, str) or value not in ids or any(message.id == value for message in after):
        return value
    at = _boundary(rewrite, ids.index(value)) - (bookmark.marks == "last")
    return after[at].id if 0 <= at < len(after) else None


def _boundary(rewrite: Rewrite, position: int) -> int:
    """Where a position is after the rewrite. A tool result inserted there is before it; a summary, after."""
    added = sum(at < position or (at == position and not new.summary) for at, new in rewrite.inserted)
    return position + added - sum(at < position for at in rewrite.removed)


def places_in(copy: Sequence[Message], messages: Sequence[Message]) -> Places:
    """Pair the messages with those of a subgraph, which may have been given only their text."""
    places: Places = {}
    theirs = _positions(copy, identity)
    for key, ours in _positions(messages, identity).items():
        found = theirs.get(key, [])
        places.update((at, [place]) for at, place in zip(ours, found, strict=False))
        if messages[ours[-1]].id and len(found) > len(ours):
            places[ours[-1]] += found[len(ours) :]
    taken = {place for found in places.values() for place in found}
    theirs = _positions(copy, _wording)
    for key, ours in _positions(messages, _wording).items():
        found = theirs.get(key, [])
        # With more on one side, nothing tells which is which.
        if len(found) == len(ours) and taken.isdisjoint(found) and messages[ours[0]].text:
            places.update((at, [place]) for at, place in zip(ours, found, strict=True))
    return places


def places_in_update(update: Sequence[Message], messages: Sequence[Message]) -> Places:
    """Pair the messages with a node's output. Equal text is not enough there: the message may be new."""
    by_id = _positions(update, lambda message: message.id)
    places = {at: by_id[m.id] for at, m in enumerate(messages) if m.id and m.id in by_id}
    ours, theirs = [*map(identity, messages)], [*map(identity, update)]
    for start in range(max(len(ours) - 1, 1)):
        if ours[start : start + 1] == theirs[:1] and ours[start:] == theirs[: len(ours) - start]:
            return places | {at: [at - start] for at in range(start, len(ours))}
    return places


def carried_to(copy: Sequence[Message], places: Places, rewrite: Rewrite) -> Rewrite:
    """Return the same rewrite for another list that holds some of the messages."""
    kept = {place for at, found in places.items() if at not in rewrite.removed for place in found}
    removed = frozenset(place for at in rewrite.removed for place in places.get(at, ())) - kept
    inserted = []
    for at, message in rewrite.inserted:
        if any(held.id == message.id for held in copy):
            continue
        if message.summary and removed:
            following = (found[0] for place, found in places.items() if place >= at)
            inserted.append((min(following, default=max(removed) + 1), message))
        elif not message.summary and at - 1 in places:
            inserted.append((places[at - 1][0] + 1, message))
    return Rewrite(
        thread=rewrite.thread,
        at=rewrite.at,
        seen=tuple(copy),
        texts={place: text for at, text in rewrite.texts.items() for place in places.get(at, ())},
        removed=removed,
        inserted=tuple(inserted),
    )


def _positions(messages: Sequence[Message], key: Callable[[Message], Hashable]) -> dict[Hashable, list[int]]:
    return grouped(range(len(messages)), lambda at: key(messages[at]))


def _wording(message: Message) -> Hashable:
    return message.role, message.full_text
