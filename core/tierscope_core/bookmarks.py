"""Values in an agent's state that point into its list of messages, by position or by id.

Deep Agents sends the model `messages[cutoff_index:]`, LangMem looks for the last id that it summarised, and
many agents keep a cursor of their own. The code that reads them is not stored, so a number is judged by its
name and by how it has moved as the conversation grew.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from tierscope_core.messages import Message
from tierscope_core.util.key_names import key_words

Path = tuple[str | int, ...]
"""A state key, and the keys and indexes that lead into its value."""

DEEP_AGENTS_EVENT = "_summarization_event"

_SUMMARISING = re.compile(r"summar|compact|condens|compress|fold(?:ed)?$|trim|truncat")
_MESSAGES = frozenset("message messages msg msgs history conversation transcript context window".split())
_CURSORS = frozenset("cursor upto until through thru cutoff watermark bookmark offset pointer ptr".split())
_STARTS = frozenset("first start from next".split())
_INDEXES = frozenset("index idx indexes indices position pos".split())
_PLACES = _CURSORS | _INDEXES | frozenset("cut mark skip first start from end".split())
_PROGRESS = frozenset("processed seen read done synced saved extracted handled consumed covered".split())
_FILLERS = frozenset("last at n num count len length total id keep kept visible".split())
_OTHER_UNITS = frozenset(
    "turn step round token char word line byte page call retry attempt version time".split()
)
_SETTINGS = frozenset("max min limit keep threshold every interval budget".split())


class Bookmark(Struct, frozen=True, kw_only=True):
    path: Path
    value: int | str
    marks: Literal["next", "last"]
    """Whether its value names the first message after the bookmark, or the last one before it."""
    behind: int
    """How many messages come before the bookmark."""
    hides: bool
    """True if a summary replaces the messages before it, so that the model does not receive them."""
    sure: bool
    """False if the value may be something else, such as a counter."""

    @property
    def name(self) -> str:
        return path_name(self.path)

    @property
    def anchor(self) -> int | None:
        """The position of the message that it refers to, and which must stay. None for a plain index."""
        if self.marks == "last":
            return self.behind - 1 if self.behind else None
        return self.behind if isinstance(self.value, str) else None


class ValueChange(NamedTuple):
    """A snapshot at which a number took a new value."""

    value: int
    messages: int
    """How many messages the snapshot had."""
    with_summary: bool
    with_removal: bool


def bookmarks_in(
    state: dict[str, Any], messages: Sequence[Message], moves_of: Callable[[Path], list[ValueChange]]
) -> Iterator[Bookmark]:
    """`moves_of` gives a number's latest changes, oldest first. It is slow, so names are looked at first."""
    places = {message.id: at for at, message in enumerate(messages)}
    for path, value in _leaves(state, ()):
        name = _KeyName(path)
        if isinstance(value, str):
            # An id in a list is no bookmark: the list still works if that message is gone.
            if isinstance(path[-1], str) and (value in places or path[-1] == "last_summarized_message_id"):
                yield _by_id(name, value, places.get(value))
        elif path[0] == DEEP_AGENTS_EVENT:
            yield Bookmark(path=path, value=value, marks="next", behind=value, hides=True, sure=True)
        elif 0 < value <= len(messages) and (found := _by_position(name, value, messages, moves_of)):
            yield found


def is_about_summaries(key: str, value: Any) -> bool:
    """Whether a state key, or one right inside it, is named for a summary."""
    names = key, *(value if isinstance(value, dict) else ())
    return any(_KeyName((str(name),)).summarises for name in names)


def path_name(path: Path) -> str:
    return ".".join(map(str, path))


def value_at(state: Any, path: Path) -> Any:
    try:
        for key in path:
            state = state[key]
    except (LookupError, TypeError):
        return None
    return state


class _KeyName:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys = [key for key in path if isinstance(key, str)]

    @property
    def words(self) -> set[str]:
        """The words of the innermost key."""
        return _words(self._keys[-1])

    @property
    def summarises(self) -> bool:
        return any(map(_SUMMARISING.match, _words(" ".join(self._keys))))

    @property
    def is_about_messages(self) -> bool:
        return self.summarises or bool(self.words & _MESSAGES)

    @property
    def says_summarised(self) -> bool:
        """True of `n_summarized`, and not of `summary_count`, which counts summaries."""
        return any(_SUMMARISING.match(word) and word.endswith("ed") for word in self.words)

    @property
    def names_nothing_else(self) -> bool:
        """True of `last_index`, and not of `question_index`."""
        return self.is_about_messages or self.words <= _PLACES | _PROGRESS | _FILLERS


def _by_id(name: _KeyName, value: str, at: int | None) -> Bookmark:
    is_start = bool(name.words & _STARTS)
    return Bookmark(
        path=name.path,
        value=value,
        marks="next" if is_start else "last",
        behind=0 if at is None else at + (not is_start),
        hides=name.summarises,
        sure=name.summarises or bool(name.words & {"last", *_STARTS, *_CURSORS, *_PROGRESS}),
    )


def _by_position(
    name: _KeyName, value: int, messages: Sequence[Message], moves_of: Callable[[Path], list[ValueChange]]
) -> Bookmark | None:
    units = {word.removesuffix("s") for word in name.words} & _OTHER_UNITS
    if units and not (units == {"turn"} and name.says_summarised):
        return None
    if name.words & _SETTINGS and not name.words & _PLACES:
        return None
    if any(isinstance(key, int) for key in name.path) and not name.is_about_messages:
        return None
    moves = moves_of(name.path)
    # How many messages a number of turns stands for is up to the agent's code.
    sure = False if units else _is_position(name, value, len(messages), moves)
    if sure is None:
        return None
    # A slice usually starts at a user's message. A `last_index` at any other message is inclusive.
    includes = name.words & {"last", "through", "thru"} and not name.words & {"count", "len", "length"}
    is_last = bool(includes) and value < len(messages) and messages[value].role != "user"
    return Bookmark(
        path=name.path,
        value=value,
        marks="last" if is_last else "next",
        behind=value + is_last,
        hides=name.summarises or bool(moves and all(move.with_summary for move in moves)),
        sure=sure,
    )


def _is_position(name: _KeyName, value: int, length: int, all_moves: Sequence[ValueChange]) -> bool | None:
    """True if it surely is one, False if it may be, and None if it is not."""
    words = name.words
    moves = [move for move in all_moves if not move.with_removal]
    strides = {later.value - earlier.value for earlier, later in pairwise(moves)}
    counts_by_one = strides == {1} or (value == 1 and not strides)
    gaps = Counter(move.messages - move.value for move in moves)
    follows_the_end = max(gaps.values(), default=0) >= max(2, len(moves) - 1)
    # A count of turns falls ever further behind the count of messages.
    lags = len(gaps) > 1 and not follows_the_end and all(2 * move.value <= move.messages for move in moves)
    if name.is_about_messages and words & _PLACES:
        return not lags or bool(words & _MESSAGES)
    if any(gap < 0 for gap in gaps) or (counts_by_one and not (follows_the_end and words & _MESSAGES)):
        return None
    if name.says_summarised:
        # An agent that removes what it summarises keeps a tally, not a place.
        return not lags if moves or not all_moves else None
    says_place = bool(words & _PLACES or (words & _PROGRESS and name.names_nothing_else))
    if follows_the_end:
        # A score that grows by two in each turn also keeps pace with the messages.
        return says_place or name.is_about_messages or strides != {2}
    if moves and all(move.with_summary for move in moves) and all(stride > 0 for stride in strides):
        return (says_place or name.is_about_messages) and not lags
    if words & _MESSAGES and value == length > 2:
        return True
    if says_place and name.names_nothing_else:
        return len(moves) == 1 and min(gaps) <= 1
    return False if words & _CURSORS or (name.summarises and "at" in words) else None


def _words(name: str) -> set[str]:
    return set(" ".join(key_words(name)).replace("up to", "upto").split())


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, int | str]]:
    if isinstance(value, dict):
        # Skip a copy of a message: it has a message's id, but is no bookmark.
        if not (path and "content" in value and ("type" in value or "role" in value)):
            for key, item in value.items():
                yield from _leaves(item, (*path, key))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from _leaves(item, (*path, at))
    elif isinstance(value, str) or type(value) is int:
        yield path, value
