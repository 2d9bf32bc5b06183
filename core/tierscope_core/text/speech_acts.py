"""What a sentence does in a conversation: whether it admits, dodges, recalls or objects.

People say these things in endless ways, so a linear classifier on words and pairs of words decides. The
sentence model is of no use here: it hears the topic, and not the tone. `benchmarks/speech_acts/` has the
examples, and the script that fits the weights.
"""

import json
import math
import re
from functools import cache, lru_cache
from itertools import combinations, pairwise
from pathlib import Path
from typing import Literal

Speaker = Literal["assistant", "user"]

ACTS: dict[Speaker, tuple[str, str, str]] = {
    "assistant": ("answer", "admission", "dodge"),
    "user": ("other", "recall", "objection"),
}
"""The first of each is the ordinary case. A feature has a weight for each of the other two."""
WEIGHTS = Path(__file__).with_suffix(".json")

_TOKEN = re.compile(r"n't\b|'\w+|[^\W_]+?(?=n't\b)|[^\W_]+|[?!]")
_BARE = re.compile(r"\b(do|does|did|is|are|was|has|have|ca|wo|would|could)nt\b", re.IGNORECASE)
_MOST_WORDS = 24


def features(sentence: str) -> set[str]:
    """Its words, its neighbours and its pairs at any distance. All numbers are one word, and all names."""
    found = _TOKEN.findall(_BARE.sub(r"\1n't", sentence[:300].replace("’", "'")))
    words = [_generalised(word, at) for at, word in enumerate(found[:_MOST_WORDS])]
    apart = map("…".join, combinations(words, 2))
    return {"", *words, *map(" ".join, pairwise(["^", *words])), *apart}


@lru_cache(maxsize=4096)
def chances(speaker: Speaker, sentence: str) -> dict[str, float]:
    """How likely each of the speaker's `ACTS` is."""
    weights = _weights()[speaker]
    found = [weights[each] for each in features(sentence) if each in weights]
    odds = [1, *(math.exp(sum(column) / 100) for column in zip(*found, strict=True))]
    return {act: each / sum(odds) for act, each in zip(ACTS[speaker], odds, strict=True)}


def _generalised(word: str, at: int) -> str:
    if any(map(str.isdigit, word)):
        return "#"
    return "Name" if at and word.istitle() and word != "I" else word.lower()


@cache
def _weights() -> dict[Speaker, dict[str, tuple[int, int]]]:
    """In hundredths."""
    found: dict[Speaker, dict[str, tuple[int, int]]] = json.loads(WEIGHTS.read_bytes())
    return found
