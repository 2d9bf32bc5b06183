"""Cut a text into the separate things that it says."""

import re

from tierscope_core.text.terms import sentences, terms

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
                word[0].islower() or not word.isascii() for word in piece.split()
            ):
                found[-1] = sentence[sentence.rindex(found[-1], 0, start) : start + len(piece)]
            elif terms(piece):
                found.append(piece)
            start = joint.end() if joint else start
    return found


def sentence_with(clause: str, text: str) -> str:
    """The sentence of the text that one of its clauses is part of."""
    return next((each for each in sentences(text) if clause in each), clause)
