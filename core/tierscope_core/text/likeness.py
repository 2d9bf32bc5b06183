"""How alike two topics are.

`likeness` goes by words, and `alike` by a sentence model. Values, denial and the subject are compared apart
from both, and overrule them.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache

from tierscope_core.text import vocabulary
from tierscope_core.text.statements import NAME, Statement
from tierscope_core.text.terms import framing_terms
from tierscope_core.text.words import words

Meaning = Callable[[str, str], float | None]
"""The cosine of two texts under a sentence model. None if it cannot read one of them."""

_PERSONS = vocabulary.SPEAKER | vocabulary.word_set("you your he she his her him")


def likeness(
    first: Statement,
    second: Statement,
    weights: Mapping[str, float] | None = None,
    found: Mapping[str, float] | None = None,
) -> float:
    """The share of the first statement's topic that the second covers, from 0 to 1.

    With `weights`, those are the terms of the topic, and `found` says how fully each stands in or near the
    second statement. Without them, every term counts alike.
    """
    if weights is None or found is None:
        # A name that both have is part of their topic, and not a value in which they differ.
        topic = first.topic | (first.of_kind(NAME) & second.terms)
        return len(topic & second.terms) / len(topic) if topic else float(not second.topic)
    covered = sum(weights.get(term, 0) * credit for term, credit in found.items())
    return covered / sum(weights.values()) if covered else 0.0


def alike(meaning: Meaning, first: str, second: str, owner: str | None = None) -> float:
    """How near two texts are in meaning, from 0 to 1. Two texts that both say "the user" are no nearer."""
    return meaning(_gist(first, owner), _gist(second, owner)) or 0.0


def can_tell(meaning: Meaning | None, *texts: str) -> bool:
    """Whether the model is at hand, and knows the language of these texts."""
    return meaning is not None and all(meaning(text, "") is not None for text in texts)


@lru_cache(maxsize=4096)
def _gist(text: str, owner: str | None) -> str:
    framing = framing_terms(owner)
    kept = (
        word.text
        for word in words(text)
        if word.base not in _PERSONS and not (word.terms and framing.issuperset(word.terms))
    )
    return " ".join(kept)
