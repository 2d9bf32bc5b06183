"""What an update or a delete dropped, and whether the user had asked for that."""

import re

from tierscope.index.index import Index
from tierscope.index.passages import Said
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.results import Version
from tierscope.ledger.sources import added_by
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses, qualified_by
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.paraphrases import supersedes
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import read, statements
from tierscope_core.text.terms import telling, term_set, wording
from tierscope_core.text.thresholds import RELATED, Certainty

_WITHDRAWAL = re.compile(
    r"(?:^|[.!?,;]\s*|\b(?:please|and|just|but) )"
    r"(?:forget (?!it\b)|(?:do not|don'?t|never) (?:remember|save|store|keep|record|note)\b)"
    r"(?![^.!]*\?)|\boff the record\b",
    re.IGNORECASE,
)
_REMOVING = vocabulary.word_set("forget delete remove drop cancel clear erase scrap stop unsubscribe wrong")


def withdraws(message: str) -> bool:
    """Whether the user asks the agent to forget something, or not to keep it."""
    return bool(_WITHDRAWAL.search(message.replace("’", "'")))


def successor(version: Version, memory: OwnerMemory) -> Version | None:
    return next((each for each in memory.versions if each.previous is version), None)


def number_of(version: Version, memory: OwnerMemory) -> int:
    """Its place among its fact's versions, from 1."""
    return next((at for at, each in enumerate(memory.of(version.fact), 1) if each is version), 1)


def request_behind(version: Version, index: Index) -> Said | None:
    """The user's message in the turn that ended the version."""
    call = version.ended.call if version.ended else None
    found = index.newest_said(roles=("user",), thread=call.thread, before=call.ended, limit=1) if call else []
    return found[-1] if found else None


def was_asked_for(
    dropped: str, version: Version, memory: OwnerMemory, index: Index, meaning: Meaning | None
) -> Certainty | None:
    """How sure it is that the user took the dropped clause back, or gave another value for it.

    A phrase that only qualifies a value, as a street does a town, goes with that value.
    """
    certainty = _taken_back(dropped, version, memory, index, meaning)
    head, following = qualified_by(dropped, version.text), successor(version, memory)
    if head is None or (following and wording(head) in wording(following.text)):
        return certainty
    return max(filter(None, [certainty, was_asked_for(head, version, memory, index, meaning)]), default=None)


def _taken_back(
    dropped: str, version: Version, memory: OwnerMemory, index: Index, meaning: Meaning | None
) -> Certainty | None:
    owner, said, following = version.fact.owner, request_behind(version, index), successor(version, memory)
    if said is None:
        return Certainty.POSSIBLE  # An edit from outside the agent may well have been meant.
    message, new = said.message.text, added_by(following) if following else ""
    wanted = telling(term_set(dropped), owner)
    withdraws = not following or any(
        each.changes or each.denied or _REMOVING & each.spelled for each in statements(message)
    )
    if withdraws and wanted and 2 * len(wanted & term_set(message)) >= len(wanted):
        return Certainty.SURE
    if following and not withdraws and read(message).adds:
        return None  # "Also" adds, and replaces nothing.
    said_now = [read(clause, owner) for clause in (*clauses(new), *clauses(message))]
    found = conflict([read(dropped, owner)], said_now, Certainty.POSSIBLE)
    certainty = found.certainty if found else None
    if meaning and new:
        changes = read(message).changes
        certainty = max(
            filter(None, [certainty, supersedes(new, dropped, owner, meaning, said_with_change=changes)]),
            default=None,
        )
    if certainty is None and withdraws:
        near = meaning and any(
            alike(meaning, dropped, clause, owner) >= RELATED for clause in clauses(message)
        )
        return Certainty.POSSIBLE if near or wanted & term_set(message) else None
    return certainty
