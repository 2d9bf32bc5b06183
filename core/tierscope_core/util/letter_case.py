"""Compare texts without regard to letter case."""

import unicodedata


def caseless(text: str) -> str:
    """Fold letter case, and spell each accented letter in one way."""
    return unicodedata.normalize("NFC", text).casefold()


def lowered(text: str) -> str:
    """In lower case, with each character in its place. It folds the letters that `re.IGNORECASE` does."""
    return text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()
