"""The message that a write was made from. The ledger gives the turn, so words only choose within it."""

from tierscope.index.calls import Call
from tierscope.index.index import Index
from tierscope.index.passages import Said
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.results import Version
from tierscope_core.text.clauses import clauses
from tierscope_core.text.groups import LONGEST_TEXT
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.paraphrases import nearest_clauses
from tierscope_core.text.query import Query
from tierscope_core.text.support import support
from tierscope_core.text.terms import term_set, wording
from tierscope_core.text.thresholds import LIKELY
from tierscope_core.util.times import seconds

_MESSAGES_BACK = 30
_THIS_TURN, _THE_USER = 0.3, 0.1
"""Bonuses for a message of the turn that wrote, and for the user's words over a tool's."""


def added_by(version: Version) -> str:
    """What a version says and the one before did not."""
    before = wording(version.previous.text) if version.previous else ""
    new = [clause for clause in clauses(version.text) if wording(clause) not in before] if before else []
    return "\n".join(new) or version.text


def claims_in(text: str, heard: str) -> list[str]:
    """Its clauses, the longest first, less the fields that the agent filled in itself, such as a rating."""
    found = sorted(clauses(text), key=lambda clause: -len(clause.rpartition(": ")[2]))
    is_own = (
        ": " in each and term_set(each.partition(": ")[2]).isdisjoint(term_set(heard)) for each in found
    )
    return [
        each
        for at, (each, own) in enumerate(zip(found, is_own, strict=True))
        if not (at and own and len(each.split()) < 3)
    ]


def dropped_by(version: Version) -> list[str]:
    """What the version before said and this one does not."""
    earlier = clauses(version.previous.text) if version.previous else []
    return [clause for clause in earlier if not term_set(clause) <= term_set(version.text)]


def source_in_thread(
    text: str, call: Call, index: Index, memory: OwnerMemory, meaning: Meaning | None
) -> Said | None:
    """The user's message or the tool result that best holds the text; by default the turn's user message."""
    query = Query(text[:LONGEST_TEXT], call.owner)
    recent = index.newest_said(
        roles=("user", "tool"), thread=call.thread, before=call.ended, limit=_MESSAGES_BACK
    )

    def likelihood(said: Said) -> tuple[float, float]:
        is_user = said.message.role == "user"
        held = support(query, said.message.text, follows=said.follows if is_user else "")
        score = held.score if held.score >= LIKELY or is_user else 0
        if is_user and score < LIKELY:  # A fact may misstate its source, or share no word with it.
            nearest = nearest_clauses(text, said.message.text, call.owner, meaning)
            score = max(score, min(LIKELY + _THE_USER, nearest[0][0] if nearest else 0))
        return score + _THIS_TURN * (said.turn == call.turn) + _THE_USER * is_user, seconds(said.at)

    fair = (said for said in recent if not memory.is_echo(said) and (said.turn or 0) <= (call.turn or 0))
    return max(fair, key=likelihood, default=None)
