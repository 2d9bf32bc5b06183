"""Whether a later statement replaces a fact: the same thing, with another value.

It accepts every conflict that `consistency` finds, and then looser signs that would be false alarms in a
scan of all facts.
"""

import re
from typing import Literal

from tierscope.facts.consistency.conflicts import clash_between
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import SLOT_KEYS
from tierscope_core.text import vocabulary
from tierscope_core.text.agreement import contradicts
from tierscope_core.text.claims import statement, stems
from tierscope_core.text.lexicon import CHANGE, KINDS, LIGHT, PREFER
from tierscope_core.text.matching import gaps
from tierscope_core.text.sought import Sought, sought
from tierscope_core.text.terms import term_set

Replacement = Literal["sure", "maybe"]

_HOME = term_set("live move address based home")
_OPENING = 4
"""Preferences that open with this many of the same words are about one thing."""
_PAST = re.compile(r"\b(?:\w+[^e]ed|went|saw|met|bought|took|ate|flew|read|won|made|had)\b")
_PRESENT = re.compile(r"\b(?:is|are|am|be|has|have)\b|['’](?:m|ve)\b")


def same_slot(first: Fact, second: Fact) -> bool:
    ours, theirs = first.metadata or {}, second.metadata or {}
    return any(ours.get(key) and ours[key] == theirs.get(key) for key in SLOT_KEYS)


def replaces(newer: str, older: str, owner: str | None, *, slot: bool = False) -> Replacement | None:
    """`maybe` is a shared subject, with no value seen to differ. `slot`: metadata gives them one subject."""
    new, old = sought(newer, owner), sought(older, owner)
    found = clash_between(older, newer, owner) if new.statement else None
    if found and found.sure:
        return "sure"
    return _suspected(new, old, owner, slot) or ("maybe" if found else None)


def _suspected(new: Sought, old: Sought, owner: str | None, slot: bool) -> Replacement | None:
    """Looser than a conflict, which may delete a fact unasked: here a person has named one of the two."""
    newer, older = new.text, old.text
    added, dropped = _content(new) - set(old.order), _content(old) - set(new.order)
    if new.statement and contradicts(statement(older, owner), statement(newer, owner)):
        return "sure"
    if not added or not dropped:
        return None
    if slot:
        return "sure"
    if _about(new) != _about(old):
        return None
    new_topic, old_topic = _topic(new, added), _topic(old, dropped)
    shared = new_topic & old_topic
    if not shared:
        return None
    overlap = len(shared) / min(len(new_topic), len(old_topic))
    both_ways = len(shared) / max(len(new_topic), len(old_topic))
    changed = not CHANGE.isdisjoint(re.findall(r"\w+", newer.lower()))
    single = "(home)" in shared or not shared.isdisjoint(stems(vocabulary.ONE_AT_A_TIME))
    if added & new.numbers - new.dates and dropped & old.numbers - old.dates:
        if overlap >= 0.6 and (len(shared) > 1 or both_ways >= 0.5 or single):
            return "sure"
        return "maybe" if overlap >= 0.5 and len(shared) > 1 else None
    if _is_event(older) and not single:
        return None
    named = (added & (new.names | new.dates) and dropped & (old.names | old.dates)) or any(
        kind & added and kind & dropped for kind in KINDS
    )
    if named and overlap >= 0.66 and (both_ways >= 0.5 or changed or single):
        return "sure"
    if new.answer - new.dates and overlap >= 0.66 and both_ways >= 0.5 and len(shared) > 1:
        return "maybe"
    swapped = len(added) < 3 and len(dropped) < 3 and bool(gaps(new.order, old.order))
    if swapped and len(shared) > 1:
        return "sure" if changed or len(shared) > 2 else "maybe"
    if swapped and PREFER in new.order and PREFER in old.order:
        return "sure" if newer.lower().split()[:_OPENING] == older.lower().split()[:_OPENING] else "maybe"
    return None


def _content(text: Sought) -> set[str]:
    return set(text.order) - LIGHT - text.subject


def _topic(text: Sought, own: set[str]) -> set[str]:
    """What it is about: all but the values that the other text lacks."""
    values = (text.numbers | text.names | text.answer).union(*KINDS) & own
    return {"(home)" if term in _HOME else term for term in _content(text) - values}


def _about(text: Sought) -> frozenset[str]:
    """Whom it is about, if not the owner."""
    return stems(vocabulary.OTHERS).intersection(
        [term for term in text.order if term not in text.subject][:1]
    )


def _is_event(text: str) -> bool:
    """A visit to Rome does not replace a visit to Paris."""
    return bool(_PAST.search(text)) and not _PRESENT.search(text)
