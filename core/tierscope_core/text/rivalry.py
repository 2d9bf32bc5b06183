"""Whether two sentences on one topic can both hold."""

from typing import NamedTuple

from tierscope_core.text import cues, vocabulary
from tierscope_core.text.agreement import contradicts
from tierscope_core.text.claims import statement, stems
from tierscope_core.text.lexicon import MANY, OPPOSITES, PREFER, SINGLE
from tierscope_core.text.remarks import CODE, DATE, MONEY, NAME, NUMBER, TIME, Remark
from tierscope_core.text.terms import terms


class Clash(NamedTuple):
    reason: str
    sure: bool


_NOUNS = {DATE: "date", TIME: "time", MONEY: "amount", CODE: "identifier"}
POLAR = frozenset(term for pair in OPPOSITES for term in pair[1:]) | {PREFER}
"""A sentence with none of these, no value, no negation and no word of change starts no comparison."""
_USING = terms("use prefer")
_PARALLEL = 2
"""Sentences that each have at most this many terms of their own are alike but for those."""


def clash(old: Remark, new: Remark, owner: str | None) -> Clash | None:
    if old.about != new.about or (old.labels != new.labels and old.labels and new.labels):
        return None
    if old.negated != new.negated:
        return _denial(old, new, owner)
    if old.negated:
        return None
    return _other_value(old, new) or _other_choice(old, new, owner)


def _denial(old: Remark, new: Remark, owner: str | None) -> Clash | None:
    denying, affirming = (new, old) if new.negated else (old, new)
    ended = not cues.ENDING.isdisjoint(denying.spelled)
    if affirming.event and (denying is old or not denying.event or DATE in affirming.values):
        return None
    if any(
        kind != NAME and denying.values.get(kind, held) != held for kind, held in affirming.values.items()
    ):
        return None
    if not affirming.topic <= denying.topic and not (ended and denying.topic <= affirming.topic):
        return None
    # "Does not drink coffee after noon" narrows "drinks coffee", and does not deny it.
    exact = affirming.topic == denying.topic
    if not exact and not ended:
        return None
    said, denied = statement(affirming.text, owner), statement(denying.text, owner)
    if contradicts(said, denied) or (
        ended and (exact or not affirming.topic.isdisjoint(denied.claim.negated))
    ):
        return Clash("One denies the other", exact or affirming.topic <= denying.topic)
    return None


def _other_value(old: Remark, new: Remark) -> Clash | None:
    differing = [
        kind
        for kind, held in old.values.items()
        if kind != NAME and (given := new.values.get(kind)) and held - given and given - held
    ]
    if not differing or CODE in differing:
        return None
    shared, dropped, added = old.topic & new.topic, old.topic - new.topic, new.topic - old.topic
    running = new.changes or not cues.RUNNING_TOTAL.isdisjoint(new.spelled)
    amounts = [kind for kind in differing if kind != DATE]
    subject = shared - cues.MEASURES
    if not subject or (new.adds and not running and len(added) <= _PARALLEL):
        return None
    if differing == [NUMBER] and not running and "is" not in old.spelled and SINGLE.isdisjoint(shared):
        return None  # A bare number that nothing is said to be counts things off: "Manual, part 2".
    if (old.event or new.event) and not running:
        dated = any(DATE in each.values or cues.OCCASION & each.spelled for each in (old, new))
        if (
            not amounts
            or (old.event and new.event and (dated or cues.REPEATED_ACTS & shared))
            or len(shared) < 3
        ):
            return None
    if DATE in differing and amounts and not running and len(shared) < 3:
        return None  # Monday at 9 and Friday at 11 are two appointments.
    reason = f"Another {_NOUNS.get((amounts or differing)[0], 'quantity')} for the same thing"
    if not dropped or not added:
        extra = dropped or added
        if amounts:
            settled = not (old.event and new.event) and DATE not in differing
            return Clash(reason, settled and (not extra or (new.changes and not dropped)))
        # A class on Monday and one on Friday may both be held; a deadline has one date.
        single = new.changes or ("is" in old.spelled and "is" in new.spelled and MANY.isdisjoint(shared))
        return Clash(reason, not extra) if single else None
    if max(len(dropped), len(added)) <= _PARALLEL and not (running and len(subject) > 1):
        return None  # The same wording about another thing, such as another medicine's dose.
    if _name_others(old, new):
        return None
    has_unit = any(kind not in (DATE, TIME, MONEY, NUMBER) and kind not in cues.MEASURES for kind in amounts)
    share = len(shared) / min(len(old.topic), len(new.topic))
    if has_unit:
        enough = len(subject) > 1 or running
    elif amounts:
        enough = len(subject) > 2 or (len(subject) > 1 and (running or share >= 0.4))
    else:
        enough = len(subject) > 1 and not old.event and (new.changes or (not new.event and share >= 0.5))
    return Clash(reason, False) if enough else None


def _name_others(old: Remark, new: Remark) -> bool:
    ours, theirs = old.values.get(NAME), new.values.get(NAME)
    return bool(ours and theirs and ours.isdisjoint(new.terms) and theirs.isdisjoint(old.terms))


def _other_choice(old: Remark, new: Remark, owner: str | None) -> Clash | None:
    if new.adds or (old.event and not new.changes):
        return None
    shared, dropped, added = old.topic & new.topic, old.topic - new.topic, new.topic - old.topic
    lost, gained = old.terms - new.terms, new.terms - old.terms
    prefers = PREFER in old.terms and PREFER in new.terms
    if len(dropped) < 2 and len(added) < 2:
        for first, second in OPPOSITES:
            opposed = (first in lost and second in gained) or (second in lost and first in gained)
            feeling = first in stems(vocabulary.LIKING)
            if opposed and dropped | added <= {first, second} and (feeling or prefers or new.changes):
                return Clash("One says the opposite of the other", bool(shared) or prefers)
    if prefers and shared and not dropped and not added:
        turned = contradicts(statement(old.text, owner), statement(new.text, owner))
        return Clash("The preference is turned round", True) if turned else None
    if not dropped or not added:
        replaced = new.changes and len(added) == 1 and _is_left_behind(old, new)
        return Clash("A newer fact says that it has changed", True) if replaced else None
    kinds = {cues.KIND_OF.get(term) for term in dropped} & {cues.KIND_OF.get(term) for term in added} - {None}
    if len(dropped) <= _PARALLEL and len(added) <= _PARALLEL and not old.event:
        if prefers and kinds:
            return Clash("Another preference for the same thing", len(dropped) == len(added) == 1)
        names = dropped <= old.values.get(NAME, set()) and added <= new.values.get(NAME, set())
        if prefers and shared and (names or new.changes):
            return Clash("Another preference for the same thing", new.changes)
        if new.changes and (names or kinds) and shared and MANY.isdisjoint(shared):
            return Clash("A newer fact says that it has changed", len(shared) > 1)
    if new.changes and not old.event and len(shared) > 2 and len(shared) >= len(old.topic) / 2:
        return Clash("A newer fact says that it has changed", False)
    return None


def _is_left_behind(old: Remark, new: Remark) -> bool:
    """As in "switched from Vim to Emacs" and "uses Emacs instead of Vim"."""
    if len(old.topic) < 2 and old.terms.isdisjoint(_USING):
        return False  # Who has moved from Rome may still love it.
    text = new.text.lower()
    left = text.partition("instead of ")[2] or text.partition(" from ")[2].partition(" to ")[0]
    return not old.topic.isdisjoint(terms(left)) and "instead" not in old.spelled
