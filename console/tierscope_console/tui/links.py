"""Ways from one tab to another. A tab posts a link, and the tab that accepts it is opened."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

from tierscope import NotFound, Thread, Workspace

if TYPE_CHECKING:
    from tierscope import Diagnosis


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

    thread: Thread | None = None
    turn: int | None = None
    text: str = ""
    """If empty, the question is taken from the turn."""
    wrong: bool = False
    """Whether `text` is what the agent wrongly said, and not what it should have known."""
    owner: str | None = None
    """Whose threads to look through for the turn, if there is no `thread`."""


@dataclass
class ToAnswer(Link):
    """To the Why tab, with an answer that is already known."""

    diagnosis: "Diagnosis"


@dataclass
class ToOwner(Link):
    owner: str


@dataclass
class ThreadLink(Link):
    thread: str
    source: str | None = None
    """The store that holds the thread, where it is known."""

    def find(self, workspace: Workspace) -> Thread:
        # Not `threads.get`: an id from metadata is whole, and must not pass for the start of another.
        for thread in workspace.threads.list(text=self.thread):
            if thread.id == self.thread and self.source in (None, thread.source):
                return thread
        raise NotFound(f'No attached source holds the thread "{self.thread}".')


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
