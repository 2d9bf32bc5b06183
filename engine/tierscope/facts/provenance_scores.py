"""How well each message would do as the source of one fact."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import MAXYEAR, datetime, time, timedelta
from functools import lru_cache

from msgspec import Struct

from tierscope.index.index import Index, Owners
from tierscope.index.passages import Said
from tierscope_core.facts import Fact
from tierscope_core.text.terms import framing_terms, is_number, is_question, sentences, term_set, terms

SPOKEN = ("user", "assistant", "tool")

_SLACK = timedelta(minutes=5)
"""How long after a fact the step that wrote it may end."""
_PROMPTLY = timedelta(days=1)
_SHORTLIST = 30
_MOST_TERMS = 60
_WINDOW_TERMS = 60
_LONGEST_TEXT = 200_000
_RECENT_MESSAGES = 120
_FADES_OVER_MESSAGES = 30
_UNSEEN_MESSAGES = 20
"""Keeps the weights of terms level in a store too small to tell rare words from common ones."""

_IN_CONTEXT = 0.35
"""What a term counts for if only the message before holds it."""
_IN_A_QUESTION = 0.6
_VALUE_MISSING, _OTHER_VALUE = 0.8, 0.5
"""Factors for a message that lacks one of the fact's numbers, or gives another."""
_OTHER_SPEAKER = 0.5
_ACTIVE_THREAD, _JUST_SAID = 0.35, 0.35
"""Bonuses for the thread that was last active before the fact, and for its last messages."""

_cached_terms = lru_cache(maxsize=20_000)(term_set)


class Match(Struct, kw_only=True):
    said: Said
    share: float
    """The part of the fact's terms that it holds, with rare terms counting for more."""
    shared: int
    """How many terms that is."""
    weight: float
    """For when it was said, and by whom."""
    subject: bool
    """The fact names its speaker, or is filed under them."""
    recent: bool
    """Among the last things said, shortly before the fact was written."""

    @property
    def score(self) -> float:
        return self.share * self.weight


def matches(fact: Fact, index: Index, *, owners: Owners, thread: str | None = None) -> list[Match]:
    """The messages, older than the fact, that share words with it."""
    written = written_by(fact)
    before = written and written + _SLACK
    framing = framing_terms(fact.owner)
    spoken = list(dict.fromkeys(terms((fact.text or "")[:_LONGEST_TEXT])))[:_MOST_TERMS]
    wanted = [term for term in spoken if term not in framing] or spoken
    latest = index.latest(roles=SPOKEN, owners=owners, before=written, limit=_RECENT_MESSAGES)
    # An undated fact was written at no known moment, so no thread was active just before it.
    latest = latest if written else []
    found = {
        (said.source, said.thread, said.snapshot, said.message.id, said.message.full_text): said
        for within in ({thread} if thread or not latest else {None, latest[0][0]})
        for said in index.said(
            wanted, roles=SPOKEN, owners=owners, thread=within, before=before, limit=_SHORTLIST
        )
        if _is_older(said, written)
    }.values()
    speakers = {said.message.name for said in found if said.message.role != "tool"}
    names = {name: term_set(name.replace("_", " ")) for name in speakers if name}
    subjects = _subjects(names, spoken, framing_terms(fact.owner) - framing_terms())
    wanted = [term for term in wanted if not any(term in name for name in names.values())] or wanted
    total, counts = index.frequencies(wanted, kinds=SPOKEN, owners=owners, before=before)
    weights = {term: math.log((total + _UNSEEN_MESSAGES) / (count + 1)) for term, count in counts.items()}

    prompt = bool(written and latest and written - latest[0][1] <= _PROMPTLY)

    def match(said: Said) -> Match:
        share, shared = _held(weights, said)
        subject = said.message.role != "tool" and said.message.name in subjects
        by_another = bool(subjects) and not subject and said.message.role != "tool"
        active = bool(latest) and said.thread == latest[0][0]
        since = sum(at > said.at for _, at in latest) if said.at and latest else _RECENT_MESSAGES
        timing = 1 + _ACTIVE_THREAD * active + _JUST_SAID * math.exp(-since / _FADES_OVER_MESSAGES)
        return Match(
            said=said,
            share=share,
            shared=shared,
            weight=timing * (_OTHER_SPEAKER if by_another else 1),
            subject=subject,
            recent=active and prompt and since < 2 * _FADES_OVER_MESSAGES,
        )

    return [each for each in map(match, found) if each.shared]


def written_by(fact: Fact) -> datetime | None:
    """The latest moment at which its text may have been written. A stored time is often cut short."""
    moment = max(filter(None, [fact.created_at, fact.updated_at]), default=None)
    return None if moment is None or moment.year == MAXYEAR else latest_meant(moment)


def latest_meant(moment: datetime) -> datetime:
    """The end of the second or the day, for a time that gives no more."""
    if moment.microsecond or moment.year == MAXYEAR:
        return moment
    return moment + (timedelta(days=1) if moment.time() == time() else timedelta(seconds=1))


def _is_older(said: Said, written: datetime | None) -> bool:
    """A step often writes its fact before its own snapshot is saved."""
    began = said.step_began
    return written is None or said.at is None or said.at <= written or began is None or began <= written


def _subjects(names: dict[str, frozenset[str]], spoken: Sequence[str], owner: Collection[str]) -> set[str]:
    """The speaker whom the fact names first, or else the one that it is filed under."""
    for term in (*spoken, *owner):
        if named := {name for name, parts in names.items() if term in parts - framing_terms()}:
            return named
    return set()


def _held(weights: dict[str, float], said: Said) -> tuple[float, int]:
    context = _cached_terms(said.follows) if said.message.role != "tool" else frozenset()
    values = set(filter(is_number, weights))
    whole, best = sum(weights.values()), (0.0, 0)
    for window in _windows(said.message.full_text[:_LONGEST_TEXT], weights):
        credit = {term: window.get(term) or _IN_CONTEXT * (term in context) for term in weights}
        share = sum(weights[term] * credit[term] for term in weights) / whole
        if not all(map(credit.get, values)):
            rival = any(is_number(term) and term not in values for term in window)
            share *= _OTHER_VALUE if rival else _VALUE_MISSING
        best = max(best, (share, len(weights.keys() & window.keys())))
    return best


def _windows(text: str, wanted: Collection[str]) -> Iterator[dict[str, float]]:
    """Short runs of terms, each with its credit. A long text as a whole would match anything."""
    run = _credited(text)
    size = max(_WINDOW_TERMS, 2 * len(wanted))
    for start in range(0, max(1, len(run) - size // 2), size // 2):
        yield dict(sorted(run[start : start + size], key=lambda pair: pair[1]))


@lru_cache(maxsize=256)
def _credited(text: str) -> list[tuple[str, float]]:
    return [
        (term, credit)
        for sentence in sentences(text)
        for credit in [_IN_A_QUESTION if is_question(sentence) else 1.0]
        for term in terms(sentence)
    ]
