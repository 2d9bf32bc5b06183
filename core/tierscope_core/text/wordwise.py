"""Faster `words` and `terms` for very many short texts: each distinct word is read only once."""

from functools import lru_cache
from itertools import chain

from tierscope_core.text import vocabulary
from tierscope_core.text.terms import terms, words

Words = list[tuple[str, tuple[str, ...]]]

_JOINS_NUMBERS = frozenset(vocabulary.SCALES).union(
    word for word, number in vocabulary.NUMBERS.items() if number >= 20
)
_words_of = lru_cache(maxsize=100_000)(words)
_terms_of = lru_cache(maxsize=100_000)(terms)


def words_in(text: str) -> Words:
    return words(text) if _spans_words(text) else list(chain.from_iterable(map(_words_of, text.split())))


def terms_in(text: str) -> frozenset[str]:
    return frozenset(terms(text) if _spans_words(text) else chain.from_iterable(map(_terms_of, text.split())))


def _spans_words(text: str) -> bool:
    """Whether a number may run over several words, as "two hundred" does."""
    return not _JOINS_NUMBERS.isdisjoint(text.lower().replace(".", " ").replace(",", " ").split())
