"""A turn as the people in it saw it: what was asked, what was answered, and what the user said next."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from tierscope.index.passages import Said
from tierscope_core.util.groups import grouped

_LONGEST = 2000
"""In characters. Of a longer message, such as one with a pasted document, the two ends are read."""


class Exchange(Struct, frozen=True, kw_only=True):
    source: str
    thread: str
    turn: int
    owner: str | None
    at: datetime | None
    question: str
    reply: str
    reaction: str = ""
    """The user's next message."""
    results: tuple[Said, ...] = ()
    """What the turn's tools returned."""


def exchanges(said: Iterable[Said]) -> list[Exchange]:
    """The turns of one thread, from its messages in the order in which they came."""
    spoken = (
        each
        for each in said
        if each.turn and each.status not in ("abandoned", "subgraph") and not each.message.summary
    )
    turns = grouped(spoken, lambda each: each.turn or 0)
    asked = {
        turn: first
        for turn, its in turns.items()
        if (first := next((each for each in its if each.message.role == "user"), None))
    }
    found = []
    for turn, first in asked.items():
        replies = [each.message.text for each in turns[turn] if each.message.role == "assistant"]
        following = asked.get(turn + 1)
        found.append(
            Exchange(
                source=first.source,
                thread=first.thread,
                turn=turn,
                owner=first.owner,
                at=first.at,
                question=ends_of(first.message.text),
                reply=ends_of(next(filter(None, reversed(replies)), "")),
                reaction=ends_of(following.message.text)
                if following and following.owner == first.owner
                else "",
                results=tuple(each for each in turns[turn] if each.message.role == "tool"),
            )
        )
    return found


def ends_of(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
