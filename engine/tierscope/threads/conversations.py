"""A list of messages that the agent will read again: the top graph's, or a subgraph's."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from tierscope.threads.repeats import Repeats, repeats_in
from tierscope.threads.summaries import blames_summariser, is_failure
from tierscope_core.bookmarks import (
    DEEP_AGENTS_EVENT,
    Bookmark,
    Path,
    ValueChange,
    bookmarks_in,
    is_about_summaries,
    value_at,
)
from tierscope_core.history import History
from tierscope_core.kit.tool_pairs import dangling_calls
from tierscope_core.messages import Message
from tierscope_core.threads import ThreadState

DEEP_AGENTS_SUMMARY: Path = (DEEP_AGENTS_EVENT, "summary_message", "content")
_MOVES_TO_JUDGE = 4


class StoredSummary(NamedTuple):
    place: int | Path
    """A position among the messages, or a path into the state."""
    text: str


class Conversation:
    """Each property is computed on first use."""

    def __init__(
        self, history: History, read: Callable[[str], ThreadState], top: "Conversation | None"
    ) -> None:
        self.history = history
        self.read = read
        self.ns = history.snapshot(history.head).ns if top else ""
        self._top = top

    @property
    def title(self) -> str:
        """Its name, for the start of a sentence. It leaves out the task ids in the namespace."""
        names = "/".join(level.partition(":")[0] for level in self.ns.split("|"))
        return f"The subgraph {names}" if self.ns else "The conversation"

    @cached_property
    def head(self) -> ThreadState:
        return self.read(self.history.head)

    @cached_property
    def messages(self) -> list[Message]:
        """The head's messages or, if it cannot be read, those of the last snapshot that can."""
        return self.history.messages_at(self.history.head)

    @cached_property
    def is_running(self) -> bool:
        """Whether the calls at the end of the messages may yet be answered."""
        if self.head.next or self.head.unreadable:
            return True
        # A subgraph may leave it to the top graph to run its tools.
        waiting = {call.id for _, call in dangling_calls(self.messages[-1:], running=False)}
        above = self._top.messages if self._top and waiting else ()
        return any(call.id in waiting for message in above for call in message.tool_calls)

    @cached_property
    def repeats(self) -> Repeats:
        return repeats_in(self.history)

    @cached_property
    def bookmarks(self) -> list[Bookmark]:
        pending = {write.channel: write.value for write in self.head.pending_writes}
        pending.pop(self.head.messages_channel or "", None)
        return list(
            {
                mark.path: mark for state in (pending, self.head.state) for mark in self._bookmarks_in(state)
            }.values()
        )

    @cached_property
    def hidden(self) -> int:
        """How many messages at the start the model no longer receives, because a summary covers them."""
        state = {key: value for key, value in self.head.state.items() if is_about_summaries(key, value)}
        return min((mark.behind for mark in self._bookmarks_in(state) if mark.hides and mark.sure), default=0)

    @cached_property
    def sent(self) -> list[Message]:
        """The messages that the model still receives."""
        return self.messages[self.hidden :]

    @cached_property
    def summaries(self) -> list[StoredSummary]:
        found = [
            StoredSummary(at, message.text) for at, message in enumerate(self.messages) if message.summary
        ]
        keys = DEEP_AGENTS_EVENT, *self.history.summaries_at(self.history.head)
        paths = [path for key in keys for path in summary_paths(key)]
        texts = {path: value_at(self.head.state, path) for path in paths}
        return found + [StoredSummary(path, text) for path, text in texts.items() if isinstance(text, str)]

    @cached_property
    def failed_summaries(self) -> list[StoredSummary]:
        """The summaries that hold a summariser's error message."""
        suspects = [summary for summary in self.summaries if is_failure(summary.text)]
        said = (
            [life.message.text for life in self.history.lives if not life.message.summary] if suspects else []
        )
        return [
            summary
            for summary in suspects
            if is_failure(summary.text, said)
            and (blames_summariser(summary.text) or self._replaced_messages(summary))
        ]

    def replaced_by(self, failed: StoredSummary) -> list[Message]:
        """What a failed summary should have covered: the last good summary, and the messages since."""
        history, lost = self.history, list[Message]()
        for parent, key in reversed(list(pairwise(history.lineage))):
            removed = history.change(key).removed
            lost[:0] = removed
            texts = [message.text for message in removed if message.summary]
            if not isinstance(failed.place, int) and not self.hidden:
                old, new = (history.summaries_at(each).get(str(failed.place[0])) for each in (parent, key))
                if old and old != new:
                    texts.append(old)
                    lost.insert(0, Message(id=None, role="system", text=old, summary=True))
            if not all(map(is_failure, texts)):
                break
        return [*lost, *self.messages[: self.hidden]]

    def _replaced_messages(self, summary: StoredSummary) -> bool:
        """True if messages were removed as it was written. A key like `build_summary` may hold any error."""
        if isinstance(summary.place, int) or self.hidden:
            return True
        history, key = self.history, str(summary.place[0])
        holders = (each for each in history.lineage if history.summaries_at(each).get(key) == summary.text)
        written = history.lineage.index(next(holders, history.head))
        return any(history.change(each).removed for each in history.lineage[written : written + 2])

    def _bookmarks_in(self, state: dict[str, Any]) -> Iterator[Bookmark]:
        return bookmarks_in(state, self.messages, self._moves_of)

    @cached_property
    def _state_at(self) -> Callable[[int], dict[str, Any]]:
        return cache(lambda place: self.read(self.history.lineage[place]).state)

    def _moves_of(self, path: Path) -> list[ValueChange]:
        """The latest changes of a number in the state. It bisects, as threads have thousands of snapshots."""
        history, moves = self.history, list[ValueChange]()

        def number(place: int) -> Any:
            return value_at(self._state_at(place), path)

        place = len(history.lineage) - 1
        while len(moves) < _MOVES_TO_JUDGE and type(value := number(place)) is int and value > 0:
            place = bisect_left(range(place), True, key=lambda at: number(at) == value)
            if place == 0:
                break
            parent, key = history.lineage[place - 1 : place + 1]
            summarised = history.summaries_at(key) != history.summaries_at(parent)
            moves.append(
                ValueChange(
                    value, len(history.messages_at(key)), summarised, bool(history.change(key).removed)
                )
            )
            place -= 1
        return moves[::-1]


def summary_paths(key: str) -> list[Path]:
    """Where a state key may hold the text of a summary."""
    if key == DEEP_AGENTS_EVENT:
        return [DEEP_AGENTS_SUMMARY]
    return [(key,), (key, "summary"), (key, "running_summary"), (key, "running_summary", "summary")]


def conversations_of(history: History, read: Callable[[str], ThreadState]) -> list[Conversation]:
    """The top graph's conversation first, then those of its subgraphs."""
    top = Conversation(history.top_graph, read, None)
    return [top, *(Conversation(inner, read, top) for inner in history.subgraphs())]
