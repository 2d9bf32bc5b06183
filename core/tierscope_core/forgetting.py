"""What `forget` is to erase, and how to recognise it."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tierscope_core.facts import Fact

BLANK = "[forgotten]"
MAX_LENGTH = 2000

_SHORT = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,6}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_GENERATED = re.compile(r"([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32,}|(?<=\d:\d\d:\d\d)\.\d+)")
"""UUIDs, hashes and fractions of a second."""


class Forgetting(Struct, frozen=True, kw_only=True):
    """Either a literal text in any letter case, or everything of one owner."""

    text: str | None = None
    owner: str | None = None
    threads: frozenset[str] = frozenset()
    """The ids of the owner's threads. A record that names one of them, and no owner, is theirs too."""
    facts: frozenset[tuple[str, str]] = frozenset()
    """The collection and id of the facts that name no owner, and were found to be theirs."""
    longer_ids: frozenset[str] = frozenset()
    """Other owners whose id holds this one's, as `ana-maria` holds `ana`."""

    spared: frozenset[tuple[str, str]] = frozenset()
    """The facts that name the owner but lie in another person's namespace. They stay."""

    def is_in(self, fact: Fact) -> bool:
        """Whether the fact holds the text, or is the owner's."""
        if self.owner is None:
            return self.found_in([fact.id, fact.text, fact.metadata])
        name = fact.collection, fact.id
        return (
            name in self.facts if fact.owner is None else fact.owner == self.owner and name not in self.spared
        )

    def is_in_row(self, row: Sequence[Any]) -> bool:
        """Whether a row of an unknown table holds the text, or has the owner or their thread as a value."""
        if self.owner is None:
            return self.found_in(tuple(row))
        return any(isinstance(cell, str) and (cell == self.owner or cell in self.threads) for cell in row)

    def is_theirs(self, owner: str | None, thread: str | None) -> bool:
        """Whether a record with this owner, made in this thread, belongs to the owner who is forgotten."""
        return self.owner is not None and (owner == self.owner or (owner is None and thread in self.threads))

    @property
    def is_short(self) -> bool:
        """Whether a key, an id or a number may hold the text by chance, as "timestamp" holds "Tim"."""
        return bool(_SHORT.fullmatch(self.text or ""))

    def found_in(self, value: Any) -> bool:
        """Whether plain data holds the text: in a string, a key or a number."""
        if self.text is None or value is None or isinstance(value, bool):
            return False
        if isinstance(value, dict):
            return any(map(self.named_by, value)) or any(map(self.found_in, value.values()))
        if isinstance(value, list | tuple):
            return any(map(self.found_in, value))
        if isinstance(value, bytes):
            return bool(byte_pattern(self.text).search(value))
        if not _pattern(self.text).search(written := str(value)):
            return False
        if not self.is_short:
            return True
        if isinstance(value, int | float):
            return written.lstrip("-").partition(".")[0] == self.text
        return any(map(_pattern(self.text).search, _GENERATED.split(written)[::2]))

    def named_by(self, name: Any) -> bool:
        """Like `found_in`, for a key or an id: a short text must be a whole word of it."""
        if not self.found_in(name):
            return False
        if self.text and self.is_short and isinstance(name, str) and " " not in name:
            return self.text.lower() in map(str.lower, _WORD.findall(name))
        return True

    def unnamed(self, text: str) -> str:
        """Blank the literal, or the owner's name where it stands as a word."""
        if self.owner is None:
            return self.blanked(text)
        return re.sub(rf"(?<![^\W_]){re.escape(self.owner)}(?![^\W_])", BLANK, text, flags=re.IGNORECASE)

    def blanked(self, text: str) -> str:
        if self.text is None:
            return text
        pattern = _pattern(self.text)
        pieces = _GENERATED.split(text) if self.is_short else [text]
        pieces[::2] = [_without(pattern, piece) for piece in pieces[::2]]
        return "".join(pieces)


class Leftover(Struct, frozen=True, kw_only=True):
    """A place that holds, or may hold, what was to be forgotten."""

    name: str
    """What a person types to accept it: a path, or a short word such as `mem0-history`."""
    reason: str
    """A sentence on what is there. It quotes no stored text."""
    way_out: str = ""
    """A sentence on how to erase it."""
    certain: bool = False
    """True if a trace was seen there; False if the place could not be searched, or its owner is unknown."""


def _without(pattern: re.Pattern[str], text: str) -> str:
    blanked = pattern.sub(BLANK, text)
    # The blank may itself hold the text, or make it anew with its neighbours.
    while pattern.search(blanked):
        blanked = pattern.sub("", blanked)
    return blanked


@lru_cache(maxsize=8)
def byte_pattern(text: str) -> re.Pattern[bytes]:
    """Matches the text's UTF-8, in any letter case."""
    return re.compile(_expression(text).encode(errors="surrogatepass"), re.IGNORECASE)


@lru_cache(maxsize=8)
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(_expression(text), re.IGNORECASE)


def _expression(text: str) -> str:
    letters = re.findall(r"[sS]{2}|.", unicodedata.normalize("NFC", text), re.DOTALL)
    return "".join(map(_spellings, letters))


def _spellings(letter: str) -> str:
    """A letter in either case, composed or not, and escaped as in a tool result that holds JSON."""
    cases = {letter, letter.lower(), letter.upper(), letter.casefold()}
    cases |= {"ss": {"ß", "ẞ"}, "σ": {"σ", "ς"}}.get(letter.casefold(), set())
    forms = cases | {unicodedata.normalize("NFD", case) for case in cases}
    forms |= {json.dumps(form)[1:-1] for form in forms}
    if letter.isascii() and len({form.lower() for form in forms}) == 1:
        return re.escape(letter)
    return f"(?:{'|'.join(map(re.escape, sorted(forms, key=lambda form: (-len(form), form))))})"
