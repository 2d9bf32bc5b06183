"""Stored text in an editor. Unlike `inert`, this can be turned back into the very same text."""

import re

from tierscope_core.safety.display import UNSAFE_BEYOND_ASCII

_CONTROL = re.compile(rf"[\x00-\x08\x0b-\x1f]|{UNSAFE_BEYOND_ASCII.pattern}")
_SPELLED = re.compile(r"<U\+([0-9A-F]{4})>")


def spell_controls(text: str) -> str:
    return _CONTROL.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def editable(text: str) -> str:
    # Stored text that already reads like `<U+0041>` is escaped, so that saving does not convert it.
    return spell_controls(_SPELLED.sub(r"<U+003C>U+\1>", text))


def exact(edited: str) -> str:
    return _SPELLED.sub(lambda match: chr(int(match[1], 16)), edited)
