"""How a word can be spelled in any letter case, for a database that ignores the case of ASCII only."""

from functools import cache

_LAST_WITH_A_CASE = 0x1E943
_LETTERS_USED = 24

_Placed = tuple[int, int, str]
"""The start and the end of some letters of a word, and one character that stands for them."""


def spellings(word: str, most: int) -> list[str]:
    """Return up to `most` texts. Whatever holds the word after `casefold` holds one, ASCII case aside.

    `strasse` gives `straße` too. Where there would be too many, they spell only a part of the word, or none.
    """
    word = word.casefold()[:_LETTERS_USED]
    placed = [(at, at + 1, letter) for at, letter in enumerate(word)]
    for character, folded in _foldings().items():
        if not set(folded).isdisjoint(word):
            # It may reach over either end of the word, as the ß of `Maße` does for `se`.
            placed += [
                (at, at + len(folded), character)
                for at in range(1 - len(folded), len(word))
                if word[max(at, 0) :].startswith(folded[max(-at, 0) : len(word) - at])
            ]
    best, length = [""], 0
    for start in range(len(word)):
        while (
            start + length < len(word) and len(found := _spelled(placed, start, start + length + 1)) <= most
        ):
            best, length = found, length + 1
    return best


def _spelled(placed: list[_Placed], start: int, end: int) -> list[str]:
    up_to = {start: [""]}
    for first, last, character in sorted(placed):
        if first < end and last > start:
            before = up_to[max(first, start)]
            up_to.setdefault(min(last, end), []).extend(each + character for each in before)
    return up_to[end]


@cache
def _foldings() -> dict[str, str]:
    characters = map(chr, range(128, _LAST_WITH_A_CASE + 1))
    return {each: folded for each in characters if (folded := each.casefold()) != each}
