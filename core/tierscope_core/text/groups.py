"""Find the statements that say the same, or conflict, among many, without comparing every pair."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

from tierscope_core.text.relations import Relation, is_same, relate
from tierscope_core.text.statements import ATTRIBUTES, Statement, read
from tierscope_core.text.terms import framing_terms
from tierscope_core.text.thresholds import Certainty
from tierscope_core.text.words import words
from tierscope_core.util.groups import grouped

LONGEST_TEXT = 2000
"""A longer text is a document: it can be a copy of another, but is not read for statements."""
_RAREST_TERMS = 3
_NEIGHBOURS = 6
"""Under each of its rarest terms, a statement is compared with this many earlier ones."""
_LONGEST_HISTORY = 5
"""More statements that differ only in a value are a log or a catalogue, not one value that changed."""

_read = lru_cache(maxsize=4096)(read)


class Known:
    """Texts of one owner, which can be asked whether one of them already says something.

    Two texts can be the same only if their terms are equal, or if one has a single term more. So each is
    filed under the sum of its terms' hashes, and under that sum less each term. Only texts that meet there
    are read.
    """

    def __init__(self, owner: str | None, texts: Iterable[str] = ()) -> None:
        self._owner = owner
        self._whole: dict[int, list[str]] = defaultdict(list)
        self._less_one: dict[int, list[str]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self._file(text, self._keys(text))

    def same_as(self, text: str, strictness: Certainty) -> list[str]:
        return self._same(text, self._keys(text), strictness)

    def covers(self, text: str) -> bool:
        """Whether a known text says the same, and leaves out none of its terms."""
        same = self.same_as(text, Certainty.LIKELY)
        return any(_read(known, self._owner).terms >= _read(text, self._owner).terms for known in same)

    def find_or_add(self, text: str, strictness: Certainty) -> list[str]:
        """As `same_as`, and the text is known from then on."""
        keys = self._keys(text)
        same = self._same(text, keys, strictness)
        self._file(text, keys)
        return same

    def _keys(self, text: str) -> tuple[int, list[int]]:
        found = {term for word in words(text) for term in word.terms} - framing_terms(self._owner)
        whole = sum(map(hash, found))
        return whole, [whole - hash(term) for term in sorted(found) if term.isalpha()]

    def _file(self, text: str, keys: tuple[int, list[int]]) -> None:
        self._whole[keys[0]].append(text)
        for key in keys[1]:
            self._less_one[key].append(text)

    def _same(self, text: str, keys: tuple[int, list[int]], strictness: Certainty) -> list[str]:
        whole, less_one = keys
        near = [*self._whole.get(whole, ()), *self._less_one.get(whole, ())]
        near += [known for key in less_one for known in self._whole.get(key, ())]
        return [k for k in near if is_same(_read(k, self._owner), _read(text, self._owner), strictness)]


def same_groups(texts: Sequence[str], owner: str | None, strictness: Certainty) -> list[list[int]]:
    """The positions of the texts that say the same. Each is in one group, and copies always share theirs.

    Every two texts of a group agree, so "green tea" and "black tea" are not joined by "tea".
    """
    known, groups = Known(owner), list[list[str]]()
    group_of: dict[str, int] = {}
    for text, _ in Counter(texts).most_common():
        same = set(known.find_or_add(text, strictness) if len(text) <= LONGEST_TEXT else ())
        fitting = (
            number for number in sorted({group_of[each] for each in same}) if same >= set(groups[number])
        )
        group_of[text] = next(fitting, len(groups))
        if group_of[text] == len(groups):
            groups.append([])
        groups[group_of[text]].append(text)
    return list(grouped(range(len(texts)), lambda position: group_of[texts[position]]).values())


def conflicts_among(said: Sequence[Statement], strictness: Certainty) -> Iterator[tuple[int, int, Relation]]:
    """The positions of each older and newer statement that conflict. `said` is in the order of time."""
    shapes = Counter((each.topic, *each.values) for each in said)
    keys = [_keys(each, is_log=shapes[each.topic, *each.values] > _LONGEST_HISTORY) for each in said]
    having: dict[Hashable, list[int]] = defaultdict(list)
    for position, its_keys in enumerate(keys):
        for key in its_keys:
            having[key].append(position)
    for newer, its_keys in enumerate(keys):
        lists = sorted((having[key] for key in its_keys if having[key][0] < newer), key=len)
        near: set[int] = set()
        for positions in lists[: _RAREST_TERMS + len(its_keys) // 4]:
            at = bisect_left(positions, newer)
            near.update(positions[max(0, at - _NEIGHBOURS) : at])
        for older in sorted(near):
            found = relate(said[older], said[newer], strictness)
            if found and found.kind == "conflict":
                yield older, newer, found


def _keys(statement: Statement, *, is_log: bool) -> list[Hashable]:
    """What a statement must share with another, to be compared with it."""
    attributes = [(kind, statement.subject) for kind, _ in statement.values if kind in ATTRIBUTES]
    if is_log:
        return [*attributes]
    is_state = statement.auxiliary == "be" and len(statement.topic) < 2
    return [*attributes, *sorted(statement.terms), *[statement.subject] * is_state]
