"""Ways from one tab to another. A tab posts a link, and the tab that accepts it is opened."""

from dataclasses import dataclass

from textual.message import Message

from tierscope import Thread


@dataclass
class Link(Message):
    pass


@dataclass
class ToFact(Link):
    """To one fact, by its whole id."""

    fact: str
    collection: str | None = None


@dataclass
class Question(Link):
    """To the Why tab, which answers it."""

    thread: Thread
    turn: int | None = None
    text: str = ""
    wrong: bool = False
    """Whether `text` is what the agent wrongly said, and not what it should have known."""


@dataclass
class ThreadLink(Link):
    thread: str
    source: str | None = None
    """The store that holds the thread, where it is known."""


@dataclass
class ToTurn(ThreadLink):
    """To a turn's request, and there to the line of a message or a fact."""

    turn: int | None = None
    message: str | None = None
    fact: str | None = None


@dataclass
class ToSnapshot(ThreadLink):
    """To the snapshot that added the message. Without a message, to `snapshot`, or else to the head."""

    snapshot: str | None = None
    message: str | None = None
    later: bool = False
    """Go to `snapshot` even with a message, because that is where the message was changed or removed."""


@dataclass
class ToSearch(ThreadLink):
    """To the search box for this thread's messages."""


@dataclass
class ToFacts(ThreadLink):
    """To the facts made from a message, or from the whole thread."""

    message: str | None = None
