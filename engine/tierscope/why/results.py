"""What `why` answers."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from tierscope.writes.fixes import Fix

Signal = Literal["admission", "dodge", "repeat", "correction", "complaint", "contradiction"]
"""What shows that a turn failed: the reply, the user's next message, or a reply at odds with memory."""


class Clue(Struct, frozen=True, kw_only=True):
    """One step of the trail, with the place to jump to."""

    step: Literal["said", "stored", "kept", "lost", "sent", "absent", "note"]
    what: str
    """One plain sentence."""
    text: str | None = None
    """The stored words that it rests on."""
    at: datetime | None = None
    thread: str | None = None
    turn: int | None = None
    snapshot: str | None = None
    message: str | None = None
    fact: str | None = None
    collection: str | None = None
    source: str | None = None
    match: float | None = None
    """How fully `text` holds what was asked about, from 0 to 1."""


class Diagnosis(Struct, frozen=True, kw_only=True):
    verdict: str
    """The name of one of the `verdicts`, or `unsure`."""
    cause: str | None = None
    """Which part of the agent to change: `never-searched`, `ranked-out`, `filtered-out` or `old-copy`."""
    tier: int | None
    origin: Literal["recorded", "reconstructed"]
    """Whether the request that was judged was recorded, or rebuilt from the thread."""
    thread: str
    turn: int
    owner: str | None = None
    source: str | None = None
    """The store that holds the thread."""
    expect: str | None = None
    wrong: str | None = None
    """The text that was judged. With no text given, it was taken from the turn."""
    signal: Signal | None = None
    """With no text given, what shows that the turn failed."""
    summary: str
    """The verdict in one sentence."""
    evidence: tuple[Clue, ...]
    """In the order in which it happened."""
    found: str | None = None
    """For a topic or a bare question, the answer that was found in memory, and judged."""
    matching: Literal["meaning", "words"] = "words"
    """`words` if the sentence model was switched off, or could not be had."""
    candidates: tuple[str, ...] = ()
    """For `unsure`: what it may be, the likeliest first."""
    ruled_out: tuple[str, ...] = ()
    fix: str | None = None
    """A command that can be run as it stands."""
    advice: str | None = None
    """What to change in the agent so that it does not happen again."""
    question: str | None = None
    reply: str | None = None
    """What the user said in the turn that was judged, and what the agent answered."""
    remedy: Fix | None = None
    """`fix`, for `workspace.plan.fix`."""

    is_intended: bool = False
    """The user asked for the loss, or it is a secret, so it is no incident."""

    not_in_json: ClassVar[tuple[str, ...]] = ("remedy", "is_intended")
