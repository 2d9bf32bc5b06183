"""Whether a text gives another value for what an older fact says."""

from tierscope.why.matches import Matches, query_for
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import slot_of
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.paraphrases import supersedes
from tierscope_core.text.relations import conflict, gives_other_value
from tierscope_core.text.statements import Statement, read, statements
from tierscope_core.text.terms import is_number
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
    unlabelled = read((older.text or "").rpartition(": ")[2], older.owner)
    if len(said) == 1 and _only_the_number_differs(unlabelled, said[0]):
        return max(certainty or Certainty.LIKELY, Certainty.LIKELY)
    if meaning is None or query.is_pair or (certainty and certainty >= Certainty.LIKELY):
        return certainty
    source = matches.origin(of).said if of and matches.state.version(of) else None
    changes = bool(
        source and source.message.role == "user" and read(narrowed(source.message.text, newer)).changes
    )
    reworded = supersedes(newer, older.text or "", older.owner, meaning, said_with_change=changes)
    return max(filter(None, (certainty, reworded)), default=None)


def _only_the_number_differs(older: Statement, newer: Statement) -> bool:
    """As in "Rent is 900 a month" and "My rent has gone up to 1040", where the unit is left unsaid."""
    ours, theirs = ({*filter(is_number, each.terms)} for each in (older, newer))
    is_same_subject = bool(older.subject) and older.subject == newer.subject
    return (
        is_same_subject
        and len(ours) == len(theirs) == 1
        and ours != theirs
        and newer.terms - theirs <= older.terms
    )
