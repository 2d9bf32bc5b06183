"""Styled text as plain data, and stored values as text.

A style is words such as `bold $error`. A word with `$` names a colour, which the TUI's themes and the CLI's
`terminal` each define. Views may quote stored text, so a face makes it inert as it paints it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tierscope
from tierscope_core.safety.display import inert
from tierscope_core.safety.hinted import lowered
from tierscope_core.safety.secrets import LONGEST_SECRET, mask, mask_values

QUIET = "$quiet"
FAINT = "$faint"
UNKNOWN = "–"
NO_TEXT = "(no text)"

_COLOURS = {
    "$primary": ("user", "semantic", "info"),
    "$secondary": ("system", "procedural", "review", "waiting"),
    "$success": ("assistant", "live", "applied", "create"),
    "$warning": ("summary", "soon", "interrupt", "warning", "partial", "deferred", "update"),
    "$error": ("expired", "unreadable", "error", "unsettled", "delete", "drop"),
    "$teal": ("tool", "tool_result", "read"),
    "$orange": ("tool_call", "episodic", "archive", "prune"),
    "$pink": ("facts", "compaction"),
}
_COLOUR_OF = {word: name for name, words in _COLOURS.items() for word in words}


class Span(NamedTuple):
    text: str
    style: str = ""


Phrase = Span | str | None
"""A face puts dots between phrases, and leaves out the empty ones."""
Field = tuple[str, Sequence[Phrase]]
"""A label and its value. A face leaves out a field whose value is empty."""


def colour(word: str | None) -> str:
    """The colour of a role, a kind, a state, a severity or a rule's outcome."""
    return _COLOUR_OF.get(word or "", QUIET)


def value_text(value: Any, key: str = "", *, indent: int | None = None) -> str:
    """A stored value with its secrets masked. Its key may be all that marks it as a secret."""
    masked = mask_values({key: value})[key]
    return masked if masked and isinstance(masked, str) else tierscope.to_json(masked, indent=indent)


def excerpt(text: str, wanted: str, *, lead_in: int, limit: int) -> str:
    """One inert line that starts shortly before `wanted`, so that cutting the line does not hide it."""
    # Masking comes before the cut, because a secret that has lost its start is no longer recognised.
    place = lowered(text).find(lowered(wanted))
    masked = mask(text[max(0, place - 4 * LONGEST_SECRET) : max(0, place) + limit + 4 * LONGEST_SECRET])
    start = lowered(masked).find(lowered(wanted)) - lead_in
    if start < -lead_in:  # The text was found inside a secret, so the line starts where the message does.
        return inert(text, one_line=True, limit=limit)
    return inert("…" + masked[start:] if start > lead_in else masked, one_line=True, limit=limit)
