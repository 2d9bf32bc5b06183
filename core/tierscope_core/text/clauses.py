"""Cut a text into the separate things that it says."""

import re
from itertools import pairwise

from tierscope_core.text import vocabulary
from tierscope_core.text.statements import read, values_of
from tierscope_core.text.terms import sentences, terms
from tierscope_core.text.words import words

_JOINT = re.compile(
    r"(?:[,;](?= )| [-–—] |[，、；])\s*(?:(?:and|but|so) )?"
    r"| (?:and|but|so(?! far)|because|although|plus|y|pero|und|aber|et|mais|e|mas) "
)
_MOST = 40


def clauses(text: str) -> list[str]:
    """A piece that is only a name or a number, such as the town of an address, stays with the one before."""
    found: list[str] = []
    for sentence in sentences(text)[:_MOST]:
        start, first = 0, len(found)
        for joint in (*_JOINT.finditer(sentence), None):
            piece = sentence[start : joint.start() if joint else None]
            if len(found) > first and not any(
                word[0].islower() or not (word.isascii() or word[0].isupper()) for word in piece.split()
            ):
                found[-1] = sentence[sentence.rindex(found[-1], 0, start) : start + len(piece)]
            elif terms(piece):
                found.append(piece)
            start = joint.end() if joint else start
    return found


def sentence_with(clause: str, text: str) -> str:
    """The sentence of the text that one of its clauses is part of."""
    return next((each for each in sentences(text) if clause in each), clause)


def qualified_by(clause: str, text: str) -> str | None:
    """The clause before this one, if that ends in a value of which this one only says where or when."""
    said = words(clause)
    # "With" brings in something else, such as a companion or an illness.
    if not said or said[0].base not in vocabulary.PREPOSITIONS - {"with"}:
        return None
    if any(
        w.base in vocabulary.AUXILIARIES or (w.base in vocabulary.SPEAKER and not w.possessive) for w in said
    ):
        return None  # "At weekends I sail" is a statement of its own.
    for before, each in pairwise(clauses(text)):
        if each == clause and f"{before}, {clause}" in text:
            return before if values_of(read(before)).intersection(terms(before)[-1:]) else None
    return None
