"""Whether a text gives another value for what an older fact says."""

from tierscope.why.matches import Matches, query_for
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import slot_of
from tierscope_core.text.paraphrases import supersedes
from tierscope_core.text.relations import conflict, gives_other_value
from tierscope_core.text.statements import read, statements
from tierscope_core.text.thresholds import Certainty


def replaces(newer: str, older: Fact, of: Fact | None, matches: Matches) -> Certainty | None:
    """How sure it is that a text replaces a fact. `of` is the fact that has that text, if one has."""
    query, slot, other = query_for(newer, older.owner), slot_of(older), of and slot_of(of)
    if slot and other and slot.key == other.key:
        differs = gives_other_value(read(older.text or "", older.owner), query.statement, slot.name)
        return (Certainty.SURE if slot.single else Certainty.LIKELY) if differs else None
    said = [query.statement] if query.is_pair else statements(newer, older.owner)
    found = conflict(statements(older.text or "", older.owner), said, Certainty.POSSIBLE)
    certainty, meaning = found.certainty if found else None, matches.state.meaning
    if meaning is None or query.is_pair or (certainty and certainty >= Certainty.LIKELY):
        return certainty
    source = matches.origin(of).said if of and matches.state.version(of) else None
    changes = bool(source and source.message.role == "user" and read(source.message.text).changes)
    reworded = supersedes(newer, older.text or "", older.owner, meaning, said_with_change=changes)
    return max(filter(None, (certainty, reworded)), default=None)
