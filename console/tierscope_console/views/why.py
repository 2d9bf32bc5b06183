"""A diagnosis, and its trail of clues."""

from typing import TYPE_CHECKING

from tierscope_console.views.text import QUIET, Phrase, Span, colour
from tierscope_console.views.units import short_id, timestamp
from tierscope_core.util.ids import short_snapshot

if TYPE_CHECKING:
    from tierscope import Clue, Diagnosis

STEP_MARKS = {
    "said": Span("●", colour("user")),
    "stored": Span("◆", colour("facts")),
    "kept": Span("●", "$success"),
    "sent": Span("●", "$teal"),
    "lost": Span("✕", "$error"),
    "absent": Span("○", "$warning"),
    "note": Span("·", QUIET),
}
BY_WORDS = "Texts were compared by words, without the sentence model, so a paraphrase may have been missed."
_CAUSES = {
    "never-searched": "the agent did not read its memory",
    "ranked-out": "other facts came first",
    "filtered-out": "the read looked elsewhere",
    "old-copy": "the thread kept an earlier copy",
}


def cause_text(diagnosis: "Diagnosis") -> str:
    return ": ".join(filter(None, [diagnosis.cause, _CAUSES.get(diagnosis.cause or "")]))


def verdict_colour(diagnosis: "Diagnosis") -> str:
    return "$warning" if diagnosis.verdict == "unsure" else "$error" if diagnosis.tier else "$success"


def clue_place(clue: "Clue", thread: str) -> list[Phrase]:
    """Where and when a clue was found. `thread` is the one asked about, which is not named again."""
    lost_in = clue.snapshot if clue.step == "lost" and not clue.fact else None
    return [
        clue.thread if clue.thread != thread else None,
        f"turn {clue.turn}" if clue.turn else None,
        f"fact {short_id(clue.fact)}" if clue.fact else None,
        f"snapshot {short_snapshot(lost_in)}" if lost_in else None,
        timestamp(clue.at) if clue.at else None,
    ]
