"""Ways from one tab to another. A tab posts a link, and the tab that accepts it is opened."""

from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Question:
    thread: Thread = field(hash=False)
    turn: int | None = None
    text: str = ""
    wrong: bool = False
    """Whether `text` is what the agent wrongly said, and not what it should have known."""


@dataclass
class ToWhy(Link):
    question: Question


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
    """To where the message came, else to the snapshot, else to the head."""

    snapshot: str | None = None
    message: str | None = None
    later: bool = False
    """The snapshot is where something befell the message, and is the place to go."""


@dataclass
class ToSearch(ThreadLink):
    """To the search box for this thread's messages."""


@dataclass
class ToFacts(ThreadLink):
    """To the facts made from a message, or from the whole thread."""

    message: str | None = None
