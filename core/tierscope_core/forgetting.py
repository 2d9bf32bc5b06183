"""What `forget` is to erase, and how to recognise it."""

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

from msgspec import Struct

BLANK = "[forgotten]"
MAX_LENGTH = 2000


class Forgetting(Struct, frozen=True, kw_only=True):
    """Either a literal text in any letter case, or everything of one owner."""

    text: str | None = None
    owner: str | None = None

    def found_in(self, value: Any) -> bool:
        """Whether plain data holds the text: in a string, a key or a number."""
        if self.text is None or value is None or isinstance(value, bool):
            return False
        if isinstance(value, dict):
            return any(map(self.found_in, value)) or any(map(self.found_in, value.values()))
        if isinstance(value, list | tuple):
            return any(map(self.found_in, value))
        if isinstance(value, bytes):
            return bool(byte_pattern(self.text).search(value))
        return bool(_pattern(self.text).search(str(value)))

    def blanked(self, text: str) -> str:
        if self.text is None:
            return text
        pattern = _pattern(self.text)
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
