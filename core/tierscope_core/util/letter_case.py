"""Compare texts without regard to letter case."""

import unicodedata


def caseless(text: str) -> str:
    """Fold letter case, and spell each accented letter in one way."""
    return unicodedata.normalize("NFC", text).casefold()
