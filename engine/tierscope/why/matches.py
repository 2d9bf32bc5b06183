"""The passages that hold the text asked about: messages, facts, and sentences of the request.

A `bar` is the score from which a passage counts as holding the text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, TypeVar

from msgspec import structs

from tierscope.context.fact_spans import fact_spans
from tierscope.facts.provenance import Origin, source_of
from tierscope.index.passages import Said
from tierscope.why import state_keys
from tierscope.why.turn_state import TurnState, is_state_value
from tierscope_core.context import Part
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import slot_of
from tierscope_core.text.query import Query
from tierscope_core.text.relations import conflict, gives_other_value
from tierscope_core.text.statements import read, statements
from tierscope_core.text.support import Support, support, support_by_sentence
from tierscope_core.text.thresholds import (
    AS_GOOD,
    LIKELY,
    NEARLY_AS_GOOD,
    NEARLY_SURE,
    POSSIBLE,
    SURE,
    Certainty,
)
from tierscope_core.util.times import latest_meant

_COPIED, _BY_CHANCE = 12, 8
"""How many of the best matches a state key may be a copy of, and the length up to which none counts."""
NOT_RECORDED = "The request was not recorded, so"


class RequestPart(NamedTuple):
    part: Part
    number: int
    fact: Fact | None
    """The fact that it quotes."""


T = TypeVar("T", Said, Fact, RequestPart)


@dataclass(frozen=True)
class Match(Generic[T]):
    """A passage, and how fully it holds the text."""

    item: T
    support: Support


@dataclass
class Conclusion:
    """A verdict, and what it rests on."""

    verdict: str
    """The name of one of the `verdicts`, or `unsure`."""
    said: Match[Said] | None = None
    fact: Match[Fact] | None = None
    sent: Match[RequestPart] | None = None
    older: Fact | None = None
    """A fact that the request carried in place of `said` or `fact`."""
    newer: Fact | None = None
    """A fact that replaces `fact`."""
    doubts: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """With `doubts`, what else it may be."""

    def doubted(self, why: str, *others: str) -> "Conclusion":
        self.doubts.append(why)
        self.others += others
        return self


class Matches:
    """Everything that shares words with the text, each list with its best match first."""

    def __init__(self, state: TurnState, query: Query) -> None:
        self.state = state
        self.query = query
        self._origins: dict[tuple[str, str, str], Origin] = {}
        self.said = self._of_said(state.own_said(query.lookup))
        self.facts = self._of_facts(state.own_facts(query.lookup))
        self._add_values(state_keys.in_the_turn(state, frozenset(query.lookup)))
        self.request = list(self._request()) if state.recorded else []
        self.sent = _ranked(self._of_request())

    @cached_property
    def other_said(self) -> list[Match[Said]]:
        return self._of_said(self.state.other_said(self.query.lookup))

    @cached_property
    def other_facts(self) -> list[Match[Fact]]:
        return self._of_facts(self.state.other_facts(self.query.lookup))

    @property
    def carried(self) -> list[Fact]:
        return [sent.fact for sent in self.request if sent.fact]

    def look_back(self) -> bool:
        """Read the state keys of earlier turns and other threads too. Says whether any may hold the text."""
        return self._add_values(state_keys.in_the_past(self.state, frozenset(self.query.lookup)), past=True)

    def _add_values(self, values: Iterable[Said], *, past: bool = False) -> bool:
        """Agents park what they retrieved or answered in the state. Such a copy says nothing new."""
        known = [match.item.text for match in self.facts[:_COPIED] if match.item.text]
        known += [m.item.message.text for m in self.said[:_COPIED] if self._is_copied(m.item, past)]
        found = [
            match
            for match in self._of_said(values)
            if match.support.score >= POSSIBLE
            and not any(text in match.item.message.text for text in known if len(text) > _BY_CHANCE)
        ]
        self.said = _ranked([*self.said, *found])
        return bool(found)

    def _is_copied(self, said: Said, past: bool) -> bool:
        """True if a copy of this message in a state key is no news. It is news if the original is lost."""
        lost = said.message.role in ("user", "tool") and self.state.place(said) != "state"
        return past or said.message.summary or not lost

    def bars(self) -> tuple[float, float]:
        """The scores from which a passage surely holds the text, and from which it may."""
        scores = [match.support.score for match in self.facts]
        scores += [m.support.score for m in self.said if m.item.message.role != "assistant"]
        scores += [m.support.score for m in self.sent if m.item.part.kind != "assistant"]
        best = max(
            (found[0].support.score for found in (self.said, self.facts, self.sent) if found), default=0
        )
        # The agent's reply is often closer to the text than its source is, and must not hide the source.
        spoken = max(scores, default=0)
        return (
            min(SURE, max(LIKELY, AS_GOOD * best)),
            min(NEARLY_SURE, max(POSSIBLE, NEARLY_AS_GOOD * (spoken if spoken >= POSSIBLE else best))),
        )

    def holding(self, bar: float) -> tuple[list[Match[Said]], list[Match[Fact]], list[Match[RequestPart]]]:
        """What reaches the bar. A fact and its source message count together, if either reaches it."""
        said, facts, sent = above(self.said, bar), above(self.facts, bar), above(self.sent, bar)
        sources = [self.origin(match.item).said for match in facts[:3]]
        made = [
            match
            for match in self.facts[:6]
            if self._is_retelling(match.support, bar)
            and any(self._is_made_from(match, source) for source in said)
        ]
        sent += [match for match in self.sent[:6] if self._has_matching_source(match, bar)]
        said += [m for m in self.said if m.item in sources and self._is_retelling(m.support, bar)]
        facts += made
        sentences = {match.support.text for match in said} | {match.support.text for match in facts}
        sent += [m for m in self.sent if m.support.score < bar and m.support.text in sentences]
        return said, facts, sent

    def origin(self, fact: Fact) -> Origin:
        key = fact.source, fact.collection, fact.id
        if key not in self._origins:
            self._origins[key] = source_of(fact, self.state.index)
        return self._origins[key]

    def written(self, fact: Fact) -> float:
        """When it was made, or 0. A time that was cut to the second or the day is refined by its source."""
        if fact.created_at is None:
            return 0
        latest = latest_meant(fact.created_at)
        origin = self.origin(fact) if latest > fact.created_at else None
        if origin is None or origin.said is None or origin.said.message.role == "assistant":
            return fact.created_at.timestamp()
        rivals = [s for s in origin.runners_up if retells(fact, s.message.full_text) >= NEARLY_SURE]
        first = min((s.at for s in (origin.said, *rivals) if s.at and s.at <= latest), default=None)
        return max(first or fact.created_at, fact.created_at).timestamp()

    def came_later(self, fact: Fact) -> bool:
        """Whether a fact dated just before the request was made from something said after it."""
        moment = self.state.moment
        return bool(moment and self.may_be_later(fact) and self.written(fact) > moment.timestamp())

    def may_be_later(self, fact: Fact) -> bool:
        moment = self.state.moment
        return bool(moment and (fact.created_at is None or latest_meant(fact.created_at) > moment))

    def of_message(self, said: Said) -> Match[Said]:
        listed = said.message.role == "system" and not said.message.summary
        return Match(said, support(self.query, said.message.full_text, follows=said.follows, listed=listed))

    def of_fact(self, fact: Fact) -> Match[Fact]:
        return Match(fact, support(self.query, fact.text or ""))

    def _is_retelling(self, found: Support, bar: float) -> bool:
        """True if it falls short of the bar only for its wording."""
        return POSSIBLE <= found.score < bar and not found.lacks_value

    def _is_made_from(self, fact: Match[Fact], source: Match[Said]) -> bool:
        """One message may give several facts: this one must come from the sentence that holds the text."""
        held = retells(fact.item, source.support.text)
        if held >= NEARLY_SURE and source.item.message.role == "user":
            return True
        return held >= POSSIBLE and self.origin(fact.item).said == source.item

    def _has_matching_source(self, sent: Match[RequestPart], bar: float) -> bool:
        """Whether a carried fact was made from a message that holds the text, in anybody's thread."""
        fact = sent.item.fact
        if not (fact and self._is_retelling(sent.support, bar) and (source := self.origin(fact).said)):
            return False
        held = self.of_message(source).support
        return held.score >= bar and retells(fact, held.text) >= POSSIBLE

    def _of_said(self, found: Iterable[Said]) -> list[Match[Said]]:
        return _ranked(map(self.of_message, found))

    def _of_facts(self, found: Iterable[Fact]) -> list[Match[Fact]]:
        ranked = _ranked(map(self.of_fact, found))
        return [m for m in ranked if m.support.score < POSSIBLE or not self.came_later(m.item)]

    def _request(self) -> Iterator[RequestPart]:
        state = self.state
        results = {message.id for message in state.request.messages if message.role == "tool" and message.id}
        for number, part in enumerate(state.context.parts):
            if state.own_reply and part.message == state.own_reply:
                continue
            fact = None
            if part.kind == "facts":
                spans = fact_spans(
                    state.index, part.text, state.owner, state.moment, part.source, self.came_later
                )
                fact = spans[0][2] if spans else None
            if fact and part.message in results and self._came_after(fact, part.message):
                yield RequestPart(structs.replace(part, kind="tool_result"), number, None)
            else:
                yield RequestPart(part, number, fact)

    def _came_after(self, fact: Fact, message: str | None) -> bool:
        """True if the fact was made from this tool result, and so was not retrieved by it."""
        if fact.created_at and latest_meant(fact.created_at) == fact.created_at:
            return False
        origin = self.origin(fact)
        sources = filter(None, [origin.said, *origin.runners_up])
        return self.came_later(fact) or any(source.message.id == message for source in sources)

    def _of_request(self) -> Iterator[Match[RequestPart]]:
        follows = ""
        for sent in self.request:
            kind, text = sent.part.kind, sent.part.text
            spoken = kind in ("user", "assistant")
            found = support_by_sentence(
                self.query, text, follows=follows if spoken else "", listed=kind in ("system", "tools")
            )
            best = max((match.score for match in found), default=0)
            # The neighbours of a sentence that holds the text only borrow from it.
            yield from (Match(sent, match) for match in found if match.score >= 0.97 * best)
            follows = text if spoken and text else follows


def retells(fact: Fact, text: str) -> float:
    """How fully the text holds the fact."""
    return support(_query_for(fact.text or "", fact.owner), text).score


_query_for = lru_cache(maxsize=256)(Query)


def replaces(newer: str, older: Fact, of: Fact | None = None) -> Certainty | None:
    """How sure it is that a text replaces a fact. `of` is the fact that has that text, if one has."""
    query, slot, other = _query_for(newer, older.owner), slot_of(older), of and slot_of(of)
    if slot and other and slot.key == other.key:
        differs = gives_other_value(read(older.text or "", older.owner), query.statement, slot.name)
        return (Certainty.SURE if slot.single else Certainty.LIKELY) if differs else None
    said = [query.statement] if query.is_pair else statements(newer, older.owner)
    found = conflict(statements(older.text or "", older.owner), said, Certainty.POSSIBLE)
    return found.certainty if found else None


def above(matches: Iterable[Match[T]], bar: float) -> list[Match[T]]:
    return [match for match in matches if match.support.score >= bar]


def earliest(matches: Iterable[Match[Said]]) -> Match[Said] | None:
    """Among sources, the owner's words go first, then tool results; an echo goes last."""

    def standing(match: Match[Said]) -> tuple[int, float]:
        said = match.item
        role = (
            3
            if said.message.summary or is_state_value(said)
            else {"user": 0, "tool": 1}.get(said.message.role, 2)
        )
        return role, said.at.timestamp() if said.at else 0

    return min(matches, key=standing, default=None)


def _ranked(matches: Iterable[Match[T]]) -> list[Match[T]]:
    related = (match for match in matches if match.support.score or match.support.topic)
    return sorted(related, key=lambda match: (-match.support.score, -match.support.topic))
