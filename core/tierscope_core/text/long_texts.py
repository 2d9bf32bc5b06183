"""Narrow a long text to what bears on a claim. Reading a megabyte as statements takes two seconds."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

from tierscope_core.safety.hinted import lowered
from tierscope_core.text import vocabulary
from tierscope_core.text.spellings import other_spellings
from tierscope_core.text.terms import terms, tokens
from tierscope_core.util.groups import grouped

READ_WHOLE = 50_000
"""A text of up to this many characters is not narrowed."""
_BLOCK = 500
_BLOCKS_KEPT = 16
_BREAKS = tuple(map(re.compile, (r"[.!?]\s+|[\n。！？]", r"\s+")))


def narrowed(text: str, claim: str) -> str:
    """The text's opening, and the stretches that have the most of the claim's words, a line apart."""
    return text if len(text) <= READ_WHOLE else _narrowed(text, claim)


@lru_cache(maxsize=8)
def _narrowed(text: str, claim: str) -> str:
    plain, scores = lowered(text), defaultdict[int, float](float)
    for spellings in _wanted(claim):
        blocks = {block for spelling in spellings for block in _blocks_with(spelling, plain)}
        rarity = math.log(len(text) / _BLOCK / (len(blocks) or 1) + 1)
        for block in blocks:
            scores[block] += rarity
    # A sentence may lie across two blocks, and takes its topic from those around it.
    best = heapq.nlargest(
        _BLOCKS_KEPT, scores, key=lambda block: 2 * scores[block] + scores.get(block + 1, 0)
    )
    kept = {0, *(near for block in best for near in (block - 1, block, block + 1) if near >= 0)}
    starts = sorted(block for block in kept if block - 1 not in kept)
    ends = sorted(block + 1 for block in kept if block + 1 not in kept)
    return "\n".join(text[_edge(text, a) : _edge(text, b)] for a, b in zip(starts, ends, strict=True))


def _wanted(claim: str) -> list[set[str]]:
    """The ways to write each term of the claim. Its pairs of words tell a quotation from chance."""
    written = [(lowered(word), its_terms) for word, its_terms in tokens(claim[: 2 * _BLOCK])]
    spellings = {term: {word} for word, its_terms in written for term in its_terms}
    spellings |= {term: set() for term in other_spellings(claim) if term not in spellings}
    pairs = {f"{a} {b}" for (a, _), (b, _) in pairwise(written)}
    for term, found in spellings.items():
        found |= {term.removesuffix("i") or term, *_kin().get(term, ())}  # "Allergy" has the stem "allergi".
    return [*spellings.values(), *({pair} for pair in sorted(pairs))]


@cache
def _kin() -> dict[str, list[str]]:
    """For a term, the words that are reduced to it but are spelled otherwise."""
    words = (*vocabulary.SYNONYMS, *vocabulary.BASE_FORMS, *vocabulary.NUMBERS)
    return grouped(words, lambda word: " ".join(terms(word)))


def _blocks_with(spelling: str, text: str) -> Iterator[int]:
    block = -1
    while (place := text.find(spelling, (block + 1) * _BLOCK)) >= 0:
        yield (block := place // _BLOCK)


def _edge(text: str, block: int) -> int:
    """Where a block starts: at a sentence if one starts soon, or else at a word."""
    start = block * _BLOCK
    found = (pattern.search(text, start, start + _BLOCK // 2) for pattern in _BREAKS if block)
    return next((match.end() for match in found if match), start)
