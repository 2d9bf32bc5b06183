"""The passages that hold the text asked about: messages, facts, and sentences of the request.

A `Holder` is one passage with its score. A `bar` is the score from which a passage counts as holding it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from msgspec import structs

from tierscope.context.fact_spans import fact_spans
from tierscope.facts.provenance import Origin, source_of
from tierscope.facts.provenance_scores import latest_meant
from tierscope.index.passages import Said
from tierscope.why import state_keys
from tierscope.why.results import Verdict
from tierscope.why.turn_state import Scene, is_state_value
from tierscope_core.context import Part
from tierscope_core.facts import Fact
from tierscope_core.text.matching import Match
from tierscope_core.text.sought import Sought

NOWHERE = 0.28
"""Under this, a passage has nothing to do with the text."""
HOLDS = 0.44
"""From this on, the best passage holds the text."""
_SURE_SCORE, _LIKELY_SCORE = 0.8, 0.72
"""From these on, a passage holds the text, or may, even if another does so better."""
_AS_GOOD, _NEARLY_AS_GOOD = 0.92, 0.85
"""The shares of the best score from which another passage holds the text too, or may."""
_RELATED_SCORE = 0.25
_COPIED, _BY_CHANCE = 12, 8
"""How many of the best matches a state key may be a copy of, and the length up to which none counts."""
NOT_RECORDED = "The request was not recorded, so"


class Sent(NamedTuple):
    """A part of the request."""

    part: Part
    number: int
    fact: Fact | None


T = TypeVar("T", Said, Fact, Sent)


@dataclass(frozen=True)
class Holder(Generic[T]):
    item: T
    match: Match


@dataclass
class Finding:
    """A verdict, and what it rests on."""

    verdict: Verdict
    said: Holder[Said] | None = None
    fact: Holder[Fact] | None = None
    sent: Holder[Sent] | None = None
    older: Fact | None = None
    newer: Fact | None = None
    """`older` was carried in place of `said` or `fact`; `newer` replaces `fact`."""
    doubts: list[str] = field(default_factory=list)
    others: list[Verdict] = field(default_factory=list)
    """With `doubts`, what else it may be."""

    def doubted(self, why: str, *others: Verdict) -> "Finding":
        self.doubts.append(why)
        self.others += others
        return self


class Holders:
    """Everything that shares words with the text, each list with its best match first."""

    def __init__(self, scene: Scene, sought: Sought) -> None:
        self.scene = scene
        self.sought = sought
        self.matcher = scene.matcher(sought)
        self._origins: dict[tuple[str, str, str], Origin] = {}
        self.said = self._of_said(scene.own_said(sought.lookup))
        self.facts = self._of_facts(scene.own_facts(sought.lookup))
        self._add_values(state_keys.in_the_turn(scene, frozenset(sought.lookup)))
        self.request = list(self._request()) if scene.recorded else []
        self.sent = _ranked(self._of_request())

    @cached_property
    def other_said(self) -> list[Holder[Said]]:
        return self._of_said(self.scene.other_said(self.sought.lookup))

    @cached_property
    def other_facts(self) -> list[Holder[Fact]]:
        return self._of_facts(self.scene.other_facts(self.sought.lookup))

    @property
    def carried(self) -> list[Fact]:
        return [sent.fact for sent in self.request if sent.fact]

    def look_back(self) -> bool:
        """Read the state keys of earlier turns and other threads too. Says whether any may hold the text."""
        return self._add_values(state_keys.in_the_past(self.scene, frozenset(self.sought.lookup)), past=True)

    def _add_values(self, values: Iterable[Said], *, past: bool = False) -> bool:
        """Agents park what they retrieved or answered in the state. Such a copy says nothing new."""
        known = [holder.item.text for holder in self.facts[:_COPIED] if holder.item.text]
        known += [h.item.message.text for h in self.said[:_COPIED] if self._is_copied(h.item, past)]
        found = [
            holder
            for holder in self._of_said(values)
            if holder.match.score >= NOWHERE
            and not any(text in holder.item.message.text for text in known if len(text) > _BY_CHANCE)
        ]
        self.said = _ranked([*self.said, *found])
        return bool(found)

    def _is_copied(self, said: Said, past: bool) -> bool:
        """Only a user's or tool's message that the thread has since lost is worth finding in a key."""
        lost = said.message.role in ("user", "tool") and self.scene.place(said) != "state"
        return past or said.message.summary or not lost

    def bars(self) -> tuple[float, float]:
        """The scores from which a passage surely holds the text, and from which it may."""
        scores = [holder.match.score for holder in self.facts]
        scores += [h.match.score for h in self.said if h.item.message.role != "assistant"]
        scores += [h.match.score for h in self.sent if h.item.part.kind != "assistant"]
        best = max((found[0].match.score for found in (self.said, self.facts, self.sent) if found), default=0)
        # A reply is often worded more like the text than what it repeats, which it must not rule out.
        spoken = max(scores, default=0)
        return (
            min(_SURE_SCORE, max(HOLDS, _AS_GOOD * best)),
            min(
                _LIKELY_SCORE, max(NOWHERE, _NEARLY_AS_GOOD * (spoken if spoken >= _RELATED_SCORE else best))
            ),
        )

    def holding(self, bar: float) -> tuple[list[Holder[Said]], list[Holder[Fact]], list[Holder[Sent]]]:
        """A fact and its source hold the same, though the text may be worded like only one of them."""
        said, facts, sent = above(self.said, bar), above(self.facts, bar), above(self.sent, bar)
        sources = [self.origin(holder.item).said for holder in facts[:3]]
        made = [
            holder
            for holder in self.facts[:6]
            if self._is_retelling(holder.match, bar) and any(self._retells(holder, source) for source in said)
        ]
        sent += [holder for holder in self.sent[:6] if self._is_from_holder(holder, bar)]
        said += [h for h in self.said if h.item in sources and self._is_retelling(h.match, bar)]
        facts += made
        sentences = {holder.match.text for holder in said} | {holder.match.text for holder in facts}
        sent += [h for h in self.sent if h.match.score < bar and h.match.text in sentences]
        return said, facts, sent

    def origin(self, fact: Fact) -> Origin:
        key = fact.source, fact.collection, fact.id
        if key not in self._origins:
            self._origins[key] = source_of(fact, self.scene.index)
        return self._origins[key]

    def written(self, fact: Fact) -> float:
        """When it was made, or 0. A time that was cut to the second or the day is refined by its source."""
        if fact.created_at is None:
            return 0
        latest = latest_meant(fact.created_at)
        origin = self.origin(fact) if latest > fact.created_at else None
        if origin is None or origin.said is None or origin.said.message.role == "assistant":
            return fact.created_at.timestamp()
        rivals = [
            s for s in origin.runners_up if self.scene.retells(fact, s.message.full_text) >= _LIKELY_SCORE
        ]
        first = min((s.at for s in (origin.said, *rivals) if s.at and s.at <= latest), default=None)
        return max(first or fact.created_at, fact.created_at).timestamp()

    def came_later(self, fact: Fact) -> bool:
        """Whether a fact dated just before the request was made from something said after it."""
        moment = self.scene.moment
        return bool(moment and self.may_be_later(fact) and self.written(fact) > moment.timestamp())

    def may_be_later(self, fact: Fact) -> bool:
        moment = self.scene.moment
        return bool(moment and (fact.created_at is None or latest_meant(fact.created_at) > moment))

    def of_message(self, said: Said) -> Holder[Said]:
        listed = said.message.role == "system" and not said.message.summary
        match = self.matcher.best(said.message.full_text, follows=said.follows, listed=listed)
        return Holder(said, match)

    def of_fact(self, fact: Fact) -> Holder[Fact]:
        return Holder(fact, self.matcher.best(fact.text or ""))

    def _is_retelling(self, match: Match, bar: float) -> bool:
        return _RELATED_SCORE <= match.score < bar and not match.rival and not match.lacks_value

    def _retells(self, fact: Holder[Fact], source: Holder[Said]) -> bool:
        """One message may give several facts: this one must come from the sentence that holds the text."""
        held = self.scene.retells(fact.item, source.match.text)
        if held >= _LIKELY_SCORE and source.item.message.role == "user":
            return True
        return held >= NOWHERE and self.origin(fact.item).said == source.item

    def _is_from_holder(self, sent: Holder[Sent], bar: float) -> bool:
        """Whether a carried fact was made from a message that holds the text, in anybody's thread."""
        fact = sent.item.fact
        if not (fact and self._is_retelling(sent.match, bar) and (source := self.origin(fact).said)):
            return False
        held = self.of_message(source).match
        return held.score >= bar and self.scene.retells(fact, held.text) >= NOWHERE

    def _of_said(self, found: Iterable[Said]) -> list[Holder[Said]]:
        return _ranked(map(self.of_message, found))

    def _of_facts(self, found: Iterable[Fact]) -> list[Holder[Fact]]:
        ranked = _ranked(map(self.of_fact, found))
        return [h for h in ranked if h.match.score < _RELATED_SCORE or not self.came_later(h.item)]

    def _request(self) -> Iterator[Sent]:
        scene = self.scene
        results = {message.id for message in scene.request.messages if message.role == "tool" and message.id}
        for number, part in enumerate(scene.context.parts):
            if scene.own_reply and part.message == scene.own_reply:
                continue
            fact = None
            if part.kind == "facts":
                spans = fact_spans(
                    scene.index, part.text, scene.owner, scene.moment, part.source, self.came_later
                )
                fact = spans[0][2] if spans else None
            if fact and part.message in results and self._came_after(fact, part.message):
                yield Sent(structs.replace(part, kind="tool_result"), number, None)
            else:
                yield Sent(part, number, fact)

    def _came_after(self, fact: Fact, message: str | None) -> bool:
        """A tool result did not retrieve the fact that was made from it."""
        if fact.created_at and latest_meant(fact.created_at) == fact.created_at:
            return False
        origin = self.origin(fact)
        sources = filter(None, [origin.said, *origin.runners_up])
        return self.came_later(fact) or any(source.message.id == message for source in sources)

    def _of_request(self) -> Iterator[Holder[Sent]]:
        follows = ""
        for sent in self.request:
            kind, text = sent.part.kind, sent.part.text
            spoken = kind in ("user", "assistant")
            found = self.matcher.matches(
                text, follows=follows if spoken else "", listed=kind in ("system", "tools")
            )
            best = max((match.score for match in found), default=0)
            # The neighbours of a sentence that holds the text only borrow from it.
            yield from (Holder(sent, match) for match in found if match.score >= 0.97 * best)
            follows = text if spoken and text else follows


def above(holders: Iterable[Holder[T]], bar: float) -> list[Holder[T]]:
    return [holder for holder in holders if holder.match.score >= bar]


def earliest(holders: Iterable[Holder[Said]]) -> Holder[Said] | None:
    """Among sources, the owner's words go first, then tool results; an echo goes last."""

    def standing(holder: Holder[Said]) -> tuple[int, float]:
        said = holder.item
        role = (
            3
            if said.message.summary or is_state_value(said)
            else {"user": 0, "tool": 1}.get(said.message.role, 2)
        )
        return role, said.at.timestamp() if said.at else 0

    return min(holders, key=standing, default=None)


def _ranked(holders: Iterable[Holder[T]]) -> list[Holder[T]]:
    related = (holder for holder in holders if holder.match.score or holder.match.topic)
    return sorted(related, key=lambda holder: (-holder.match.score, -holder.match.topic))
