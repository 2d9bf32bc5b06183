"""The one way from stored text to a terminal."""

import re

from tierscope_core.safety.secrets import LONGEST_SECRET, mask

# C1 controls, bidi controls, line separators and lone surrogates.
_BEYOND_ASCII = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
UNSAFE_BEYOND_ASCII = re.compile(f"[{_BEYOND_ASCII}]")
_UNSAFE = re.compile(rf"[\x00-\x08\x0b-\x1f{_BEYOND_ASCII}]")
_CONTROL_PICTURES = 0x2400


def inert(text: str, *, one_line: bool = False, limit: int | None = None) -> str:
    """Mask secrets, and make every character that a terminal would obey visible instead.

    Brackets are left alone, so hand the result to something that parses no markup, such as `rich.text.Text`.
    `limit` cuts it to that many characters, so that a huge text costs no more than what is shown.
    """
    # A secret that straddles the cut must still be seen whole.
    shown = mask(text if limit is None else text[: limit + LONGEST_SECRET]).replace("\r\n", "\n")
    if one_line:
        shown = " ".join(filter(None, map(str.strip, shown.replace("\t", "\n").split("\n"))))
    if limit is not None and (len(shown) > limit or len(text) > limit + LONGEST_SECRET):
        shown = shown[: limit - 1] + "…"
    return shown if shown.isprintable() else _UNSAFE.sub(_visible, shown.expandtabs(4))


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"<U+{code:04X}>"
