"""Ways from one tab to another. A tab posts a link, and the tab that accepts it is opened."""

from dataclasses import dataclass

from textual.message import Message


@dataclass
class Link(Message):
    pass


@dataclass
class ToFact(Link):
    """To one fact, by its whole id."""

    fact: str
    collection: str | None = None


@dataclass
class ThreadLink(Link):
    thread: str
    source: str | None = None
    """The store that holds the thread, where it is known."""


@dataclass
class ToTurn(ThreadLink):
    turn: int | None = None


@dataclass
class ToSnapshot(ThreadLink):
    """To where the message came, else to the snapshot, else to the head."""

    snapshot: str | None = None
    message: str | None = None


@dataclass
class ToSearch(ThreadLink):
    """To the search box for this thread's messages."""


@dataclass
class ToFacts(ThreadLink):
    """To the facts made from a message, or from the whole thread."""

    message: str | None = None
