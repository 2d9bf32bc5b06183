"""A sentence without the request or the afterthought around it. It serves to group, and is never stored.

The gist of "Book a flight, I prefer aisle seats because I am tall" is "I prefer aisle seats".
"""

import re

_REQUEST_BEFORE = re.compile(
    r"^\W{0,9}(?:please|(?:can|could|would) you|book|find|order|send|recommend|suggest|help|plan|get|make"
    r"|show|pick|reserve|heads up|by the way|(?:just )?a reminder)\b[^,;:]{0,120}[,;:] (?=(?:i|my)\b)",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(r"(?:[,;] (?:so|please|as you|if you)| because)\b.*", re.IGNORECASE)
_FRONTED = re.compile(r"^((?:on|in|at|for|during|with) [^,]{1,60}?),? (i\b.*?)[.!]?$", re.IGNORECASE)
_LIGHT_VERB = re.compile(
    r"\b(prefer|like|love|enjoy) (?:to (?:use|eat|have|drink|get|take|sit in)"
    r"|using|eating|having|drinking|getting|taking|sitting in)\b",
    re.IGNORECASE,
)
_FOOD = re.compile(r"\b(?:meals?|dishes|cuisine)\b", re.IGNORECASE)


def gist(sentence: str) -> str:
    """Conditions and exceptions stay: "if", "but" and "not" make it another statement."""
    bare = _AFTERTHOUGHT.sub("", _REQUEST_BEFORE.sub("", sentence))
    if not re.search(r"(?i)\b(?:i|my)\b", bare):
        return sentence
    return _FOOD.sub("food", _LIGHT_VERB.sub(r"\1", _FRONTED.sub(r"\2 \1", bare)))
