"""A small offline embedder: texts are near when they share words."""

import math
import re
from hashlib import blake2b

DIMENSIONS = 512

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be been but by can could d did do does for from had has have he
        her his how i if in is it its ll m me my no not of on or our please s she so t than thanks that the
        their them then there they this to ve was we were what when where which will with would you your""",
    )
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$")


def embed(texts: list[str]) -> list[list[float]]:
    """Return a unit vector for each text, the same in every process."""
    return [_vector(text) for text in texts]


def _vector(text: str) -> list[float]:
    words = re.findall(r"\w+", text.casefold())
    stems = {_ENDING.sub("", word) for word in words if word not in _STOP_WORDS}
    vector = [0.0] * DIMENSIONS
    # A text without words still needs a direction: cosine distance is undefined at zero.
    for stem in stems or {""}:
        # Several slots a word, so that two words which share one still look different.
        digest = blake2b(stem.encode(), digest_size=8).digest()
        for start in range(0, len(digest), 2):
            vector[int.from_bytes(digest[start : start + 2]) % DIMENSIONS] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]
