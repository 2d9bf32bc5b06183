"""Find messages that are copies of the thread's own earlier history.

People do say the same thing twice, so equal words prove nothing. A message counts as a copy if it has the id
of its original, if it arrived in one step with other old messages, or if the whole conversation repeats.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from tierscope_core.history import History
from tierscope_core.messages import Message


class Repeats(NamedTuple):
    positions: frozenset[int]
    """The positions of the copies among the head's messages."""
    by_node: bool | None
    """True if a node added the latest copies, False if a run's input did, and None if that is unknown."""


def repeats_in(history: History) -> Repeats:
    messages = history.messages_at(history.head)
    # Number each distinct content, so that runs of messages compare as lists of numbers.
    numbers: dict[Hashable, int] = {}
    said = [numbers.setdefault(_content(message), len(numbers)) for message in messages]
    if len(numbers) == len(messages):
        return Repeats(frozenset(), None)
    by_user = {number for number, message in zip(said, messages, strict=True) if message.role == "user"}
    batches = history.appends()
    start = batches[0].start if batches else len(said)
    copies, doubtful, by_node = _whole_copies(said[:start]), set[int](), None
    if (first := _echoed(said, by_user, 0, start, by_node=False)) and said[max(first)] in by_user:
        # A run that saves only on exit puts its whole first turn, with any copy, in the first snapshot.
        doubtful = first
    for batch in batches:
        found = _echoed(said, by_user, batch.start, batch.end, batch.by_node)
        if not batch.by_node:
            found |= _sent_again(said, by_user, batch.start, min(found, default=batch.end))
        if len(found) > 1 or (found and batch.by_node):
            copies, by_node = copies | found, batch.by_node
        else:
            # One message may be the user's own repeat, unless the thread is known to copy.
            doubtful |= found
    if by_node is not None:
        copies |= doubtful
    return Repeats(frozenset(copies | _same_ids(messages, said)), by_node)


def _content(message: Message) -> Hashable:
    return message.role, message.full_text, message.attachments, message.tool_call_id


def _same_ids(messages: Sequence[Message], said: list[int]) -> set[int]:
    firsts: dict[Hashable, int] = {}
    found = {at for at, m in enumerate(messages) if m.id and firsts.setdefault((m.id, said[at]), at) != at}
    # A canned reply may carry one id every time that it is given.
    return found if any(messages[at].role == "user" for at in found) else set()


def _echoed(said: list[int], by_user: set[int], start: int, end: int, by_node: bool) -> set[int]:
    """The copies made when a node returned the messages that it was given, and they were appended."""
    if by_node:
        spans = [(start, size) for size in range(min(start, end - start), 0, -1)]
    else:
        # The run was saved in one step, so the copy follows its input and starts from the very beginning.
        spans = [(at, at) for at in range(end // 2, start, -1)]
    for at, size in spans:
        ends_alike = said[at] == said[at - size] and said[at + size - 1] == said[at - 1]
        if ends_alike and said[at : at + size] == said[at - size : at]:
            return set(range(at, at + size)) if by_user.intersection(said[at : at + size]) else set()
    return set()


def _sent_again(said: list[int], by_user: set[int], start: int, end: int) -> set[int]:
    """The copies made when the caller sent the history, or the end of it, before a new question."""
    asked = [at for at in range(start, end) if said[at] in by_user]
    if len(asked) < 2:
        return set()
    earlier = [number for number in said[:start] if number in by_user]
    if not earlier or not (said[asked[0]] == earlier[0] or said[asked[-2]] == earlier[-1]):
        return set()
    known = set(said[:start])
    found = {at for at in range(start, asked[-1]) if said[at] in known}
    return found if 2 * len(found) >= asked[-1] - start else set()


def _whole_copies(said: list[int]) -> set[int]:
    """The copies where no snapshots help: the conversation starts over at least twice, and goes on."""
    copies: set[int] = set()
    originals, seen = said[:1], set(said[:1])
    goes_on, at = 0, 1
    while at < len(said):
        if said[at] == said[0]:
            size = next((len(s) for s in (said[:at], originals) if said[at : at + len(s)] == s), 0)
            copies.update(range(at, at + size))
            at += size
            goes_on += size > 0 and not seen.issuperset(said[at : at + 1])
        originals += said[at : at + 1]
        seen.update(said[at : at + 1])
        at += 1
    return copies if goes_on >= 2 else set()
