"""Some facts of a large store, indexed in memory: one owner's, or those that have certain words."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from tierscope.index.file import IndexFile
from tierscope.index.passages import digest, encoded, fact_row, fact_unit
from tierscope_core.backend import FactReader
from tierscope_core.facts import Fact, FactKey, FactQuery
from tierscope_core.text.terms import telling, term_set, terms

SMALL_FACTS = 10_000
"""So many are indexed in about a second."""

Words = tuple[str, ...]

_MOST_HOLDING, _MOST_WORDS, _WORDS_TRIED_ALONE, _MOST_LINES = 300, 6, 3, 8
_SHORTEST_WORD = _SHORTEST_LINE = 3
_GLANCED_AT = 20
_WORD = re.compile(r"[^\W_]+")
_LINE_END = re.compile(r'\n|\\n|"')
_AROUND_A_FACT = re.compile(r"^.*: |\[[^\]]*\]|\([^)]*\)")


class Excerpt:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self.facts = {fact.key: fact for fact in facts if not fact.logged}

    @cached_property
    def file(self) -> IndexFile:
        file, rows = IndexFile(None), []
        for fact in self.facts.values():
            data = encoded(fact)
            rows.append((fact_unit(fact.collection, fact.id), digest(data), [fact_row(fact, data)]))
        file.replace(rows, file.generation())
        return file


class Excerpts:
    """It keeps what it has read, so make a new one when the store changes."""

    def __init__(self, reader: FactReader) -> None:
        self._reader = reader
        self.of_owner = lru_cache(maxsize=32)(self._of_owner)
        self.on_topic = lru_cache(maxsize=8)(self._on_topic)
        self._holding = lru_cache(maxsize=64)(lambda words: reader.holding(words, _MOST_HOLDING))

    @cached_property
    def is_small(self) -> bool:
        return not self._reader.outnumbers(SMALL_FACTS)

    def quoted_by(self, lines: Sequence[str], apart_from: Sequence[Excerpt]) -> Excerpt:
        """The facts that these lines may show. Each costs a search, so only the last few are tried."""
        known: set[FactKey] = {key for excerpt in apart_from for key in excerpt.facts}
        wanted = filter(None, (_words(_AROUND_A_FACT.sub(" ", line)) for line in lines[-_MOST_LINES:]))
        return Excerpt(fact for words in wanted for fact in self._holding(words) if fact.key not in known)

    def _of_owner(self, owner: str) -> Excerpt | None:
        """None if they are too many, or may be among facts that name no owner."""
        facts = [*islice(self._reader.scan(FactQuery(owner=owner)), SMALL_FACTS + 1)]
        return Excerpt(facts) if len(facts) <= SMALL_FACTS and (facts or self._names_owners) else None

    @cached_property
    def _names_owners(self) -> bool:
        return any(fact.owner for fact in self._reader.page(FactQuery(), 0, _GLANCED_AT).facts)

    def _on_topic(self, text: str, but_not_of: tuple[str | None, ...]) -> Excerpt:
        """The facts with all of the text's words or, if nobody else has such a fact, with one of them."""
        words = _words(text)
        alone = [(word,) for word in sorted(words, key=len, reverse=True)[:_WORDS_TRIED_ALONE]]
        for tried in ([words], alone) if words else ():
            found = [f for each in tried for f in self._holding(each) if f.owner not in but_not_of]
            if found:
                return Excerpt(found)
        return Excerpt(())


def lines_in(text: str) -> Iterator[str]:
    """The lines of a prompt, or the strings of a tool's JSON, that are long enough to state a fact."""
    yield from (line for line in _LINE_END.split(text) if len(line.split()) >= _SHORTEST_LINE)


def bears_on(line: str, topic: Collection[str]) -> bool:
    """Whether it has half of the topic's terms."""
    return bool(topic) and 2 * len(term_set(line).intersection(topic)) >= len(topic)


def _words(text: str) -> Words:
    """The start of each telling word, as far as its other forms share it."""
    wanted, found = telling(term_set(text)), []
    for word in _WORD.findall(text.lower()):
        for term in wanted.intersection(terms(word)[:1]):
            start = next((term[:end] for end in range(len(term), 0, -1) if word.startswith(term[:end])), "")
            found.append(start if len(start) >= _SHORTEST_WORD else word)
    return tuple(dict.fromkeys(word for word in found if len(word) >= _SHORTEST_WORD))[:_MOST_WORDS]
