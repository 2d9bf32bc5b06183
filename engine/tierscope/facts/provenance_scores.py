"""How well each message would do as the source of one fact."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import MAXYEAR, datetime, timedelta

from msgspec import Struct

from tierscope.index.index import Index, Owners
from tierscope.index.passages import Said
from tierscope_core.facts import Fact
from tierscope_core.text.groups import LONGEST_TEXT
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import weighed
from tierscope_core.text.query import Query
from tierscope_core.text.support import support
from tierscope_core.text.terms import framing_terms, term_set, terms
from tierscope_core.text.thresholds import LIKELY, POSSIBLE
from tierscope_core.util.times import latest_meant

SPOKEN = ("user", "assistant", "tool")

_SLACK = timedelta(minutes=5)
"""How long after a fact the step that wrote it may end."""
_AT_ITS_END, _PROMPTLY = timedelta(hours=3), timedelta(days=1)
_ADDRESSED = re.compile(r"(?:,|\b(?:Hey|Hi|Hello|Thanks|Wow|Yeah|Dear)) ([A-Z][a-z]{2,})[,.!?]")
_SHORTLIST = 30
_MOST_TERMS = 60
_LONGEST_MESSAGE = 200_000
_RECENT_MESSAGES = 120
_FADES_OVER_MESSAGES = 30

_OTHER_SPEAKER = 0.35
_JUST_ENDED = 1.2
"""The bonus for the last active thread, if the fact was written within hours of it."""
_ACTIVE_THREAD, _JUST_SAID = 0.35, 0.35
"""Bonuses for the thread that was last active before the fact, and for its last messages."""


class SourceMatch(Struct, kw_only=True):
    said: Said
    share: float
    """How fully it holds the fact, from 0 to 1."""
    shared: int
    """How many of the fact's terms it has."""
    weight: float
    """For when it was said, and by whom."""
    subject: bool
    """The fact names its speaker, or is filed under them."""
    recent: bool
    """Among the last things said, shortly before the fact was written."""

    @property
    def score(self) -> float:
        return self.share * self.weight


def source_matches(
    fact: Fact,
    index: Index,
    *,
    owners: Owners,
    thread: str | None = None,
    meaning: Meaning | None,
    is_echo: Callable[[Said], bool],
) -> list[SourceMatch]:
    """The messages, older than the fact, that share words with it."""
    written = written_by(fact)
    before = written and written + _SLACK
    query = Query((fact.text or "")[:LONGEST_TEXT], fact.owner)
    wanted = query.lookup[:_MOST_TERMS]
    latest = index.latest(roles=SPOKEN, owners=owners, before=written, limit=_RECENT_MESSAGES)
    # An undated fact was written at no known moment, so no thread was active just before it.
    latest = latest if written else []
    by_words = {
        (said.source, said.thread, said.snapshot, said.message.id, said.message.full_text): said
        for within in ({thread} if thread or not latest else {None, latest[0][0]})
        for said in index.said(
            wanted, roles=SPOKEN, owners=owners, thread=within, before=before, limit=_SHORTLIST
        )
        if _is_older(said, written) and not is_echo(said)
    }.values()
    just_said = [
        said
        for said in index.newest_said(roles=("user",), owners=owners, thread=thread, before=written, limit=1)
        if written and said.at and written - said.at <= _SLACK and owners and said.owner == fact.owner
    ]
    found = [*by_words, *(said for said in just_said if said not in by_words)]
    speakers = {said.message.name for said in found if said.message.role != "tool"}
    names = {name: term_set(name.replace("_", " ")) for name in speakers if name}
    if not names and latest and (called := _called(query, latest[0][0], index, before)):
        names = called
    subjects = _subjects(names, terms(query.text), framing_terms(fact.owner) - framing_terms())
    query.leave_out(frozenset[str]().union(*names.values()))
    query.weigh(*index.frequencies(wanted, kinds=SPOKEN, owners=owners, before=before))
    delay = written - latest[0][1] if written and latest else timedelta.max

    def match(said: Said) -> SourceMatch:
        follows = said.follows if said.message.role != "tool" else ""
        held = support(query, said.message.full_text[:_LONGEST_MESSAGE], follows=follows)
        held = weighed(query, held, said.message.text[:_LONGEST_MESSAGE], meaning, scan=said in just_said)
        if (
            said in just_said
            and held.score < LIKELY
            and misstatement(query.text, said.message.text, fact.owner)
        ):
            held = held._replace(score=LIKELY)  # The fact gets it wrong, but this is what it came from.
        subject = said.message.role != "tool" and (said.message.name or said.message.role) in subjects
        by_another = bool(subjects) and not subject and said.message.role != "tool"
        active = bool(latest) and said.thread == latest[0][0]
        since = sum(at > said.at for _, at in latest) if said.at and latest else _RECENT_MESSAGES
        timing = 1 + (_JUST_ENDED if delay <= _AT_ITS_END else _ACTIVE_THREAD) * active
        # A fact that was written once a conversation had ended may come from any part of it.
        if not (active and _SLACK < delay <= _AT_ITS_END):
            timing += _JUST_SAID * math.exp(-since / _FADES_OVER_MESSAGES)
        return SourceMatch(
            said=said,
            share=held.score,
            shared=max(held.shared, held.score >= POSSIBLE),
            weight=timing * (_OTHER_SPEAKER if by_another else 1),
            subject=subject,
            recent=active and delay <= _PROMPTLY and since < 2 * _FADES_OVER_MESSAGES,
        )

    return [each for each in map(match, found) if each.shared]


def written_by(fact: Fact) -> datetime | None:
    """The latest moment at which its text may have been written. A stored time is often cut short."""
    moment = max(filter(None, [fact.created_at, fact.updated_at]), default=None)
    return None if moment is None or moment.year == MAXYEAR else latest_meant(moment)


def _is_older(said: Said, written: datetime | None) -> bool:
    """A step often writes its fact before its own snapshot is saved."""
    began = said.step_began
    return written is None or said.at is None or said.at <= written or began is None or began <= written


def _called(query: Query, thread: str, index: Index, before: datetime | None) -> dict[str, frozenset[str]]:
    """Where messages have no names: the name of each role, if the other role calls it by one in the text."""
    names = {word.terms[0] for word in query.statement.words if word.capital and word.terms}
    talk = (
        index.newest_said(roles=SPOKEN[:2], thread=thread, before=before, limit=_RECENT_MESSAGES)
        if names
        else []
    )
    greeted = [
        (said.message.role, name)
        for said in talk
        for word in _ADDRESSED.findall(said.message.text[:_LONGEST_MESSAGE])
        for term in terms(word)
        for name in names
        if name.startswith(term)  # "Mel" is Melanie.
    ]
    called: dict[str, frozenset[str]] = {}
    for role, other in (SPOKEN[:2], SPOKEN[1::-1]):
        if its := {name for by, name in greeted if by == other and (role, name) not in greeted}:
            called[role] = frozenset(its)
    return called


def _subjects(names: dict[str, frozenset[str]], spoken: Sequence[str], owner: Collection[str]) -> set[str]:
    """The speaker whom the fact names first, or else the one that it is filed under."""
    for term in (*spoken, *owner):
        if named := {name for name, parts in names.items() if term in parts - framing_terms()}:
            return named
    return set()
