"""The passages that hold the text asked about: messages, facts, and sentences of the request.

A `bar` is the score from which a passage counts as holding the text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import Generic, Literal, NamedTuple, TypeVar

from msgspec import structs

from tierscope.context.fact_spans import fact_spans
from tierscope.facts.provenance import Origin, source_of
from tierscope.index.passages import Said
from tierscope.ledger.sources import added_by
from tierscope.why import state_keys
from tierscope.why.turn_state import TurnState, is_state_value
from tierscope_core.context import Context, Part
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import slot_of
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import is_made_from, nearest_clauses, supersedes, weighed
from tierscope_core.text.query import Query
from tierscope_core.text.relations import conflict, gives_other_value
from tierscope_core.text.statements import read, statements
from tierscope_core.text.support import Support, support, support_by_sentence
from tierscope_core.text.terms import framing_terms, stems, term_set, wording
from tierscope_core.text.thresholds import (
    AS_GOOD,
    LIKELY,
    NEARLY_AS_GOOD,
    NEARLY_SURE,
    POSSIBLE,
    SHORT_CLAIM,
    SURE,
    Certainty,
)
from tierscope_core.util.times import latest_meant, seconds

_COPIED, _BY_CHANCE = 12, 8
"""How many of the best matches a state key may be a copy of, and the length up to which none counts."""
_RECENT_PARTS, _FEW_CLAUSES = 200, 3
_SOURCES, _SOON = 4, 120
"""How many matching messages a fact may have been saved from, and within how many seconds."""
_NEARLY_LIKELY = (POSSIBLE + 2 * LIKELY) / 3
_KEY_IN_WORDS = re.compile(r"[^\W\d]{3,}(?:[ -][^\W\d]+)*")
BY_WORDS = "It was matched by words alone, and may have been said in other words."
NOT_RECORDED = "The request was not recorded, so"


Asking = Literal["expect", "wrong", "topic"]
"""A `topic` is expected too, but only names the knowledge: "the tracking number"."""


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
    cause: str | None = None
    misstated: str | None = None
    """How `said` differs from the fact or the summary that was made of it."""
    subagent: Context | None = None
    doubts: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """With `doubts`, what else it may be."""

    def doubted(self, why: str, *others: str) -> "Conclusion":
        self.doubts.append(why)
        self.others += others
        return self


class Matches:
    """Everything that shares words with the text, each list with its best match first."""

    def __init__(self, state: TurnState, query: Query, asked: Asking) -> None:
        self.state = state
        self.query = query
        self.asked = asked
        self._origins: dict[tuple[object, ...], Origin] = {}
        self.said = self._of_said(state.own_said(query.lookup))
        self._reads_all = len(query.terms) <= SHORT_CLAIM and not any(map(_is_quoted, self.said))
        """No message quotes the text, so those that share no word with it are read for their meaning."""
        if state.meaning and self._reads_all:
            self._add_paraphrases()
        self._own_facts = [*map(self.of_fact, state.own_facts(query.lookup))]
        self.facts = self._in_time(self._own_facts)
        self._add_values(state_keys.in_the_turn(state, frozenset(query.lookup)))
        self.request = list(self._request())
        self.sent = _ranked(self._of_request())

    def _add_paraphrases(self) -> None:
        worded = {
            _place_of(match.item): match.item for match in self.said if match.item.message.role != "tool"
        }
        recent = {_place_of(said): said for said in self.state.own_words()} | dict(islice(worded.items(), 12))
        others = [match for match in self.said if _place_of(match.item) not in recent]
        self.said = _ranked([*others, *(self.of_message(said, by_meaning=True) for said in recent.values())])

    @cached_property
    def lost(self) -> list[Match[Fact]]:
        """Every text that the owner's facts had lost by then, the latest first."""
        return [*map(self.of_fact, reversed(self.state.lost_facts()))]

    @cached_property
    def other_said(self) -> list[Match[Said]]:
        return self._of_said(self.state.other_said(self.query.lookup))

    @cached_property
    def other_facts(self) -> list[Match[Fact]]:
        found = self.state.other_facts(self.query.lookup)
        return self._in_time(self.of_fact(fact, scan=False) for fact in found)

    @property
    def carried(self) -> list[Fact]:
        return [*{id(sent.fact): sent.fact for sent in self.request if sent.fact}.values()]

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
        best = spoken if self.asked == "wrong" and spoken >= LIKELY else best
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
        facts += self.reworded(
            [m for m in self._own_facts if not any(m is held for held in facts)], said, bar
        )
        said += self._written_from(facts, said)
        sentences = {match.support.text for match in said} | {match.support.text for match in facts}
        sent += [m for m in self.sent if m.support.score < bar and m.support.text in sentences]
        sent += [m for m in self.sent if m.item.part.kind == "summary" and self.is_paraphrase(m.support, bar)]
        carried = [self.of_fact(fact) for fact in self.carried if not any(m.item.fact is fact for m in sent)]
        held = [m for m in carried if any(m.item == each.item for each in facts)] + self.reworded(
            carried, said, bar
        )
        for match in held:
            parts = [each for each in self.request if each.fact is match.item]
            sent.append(
                Match(max(parts, key=lambda each: each.part.text in match.support.text), match.support)
            )
        return said, facts, sent

    def reworded(
        self, facts: Iterable[Match[Fact]], said: Sequence[Match[Said]], bar: float
    ) -> list[Match[Fact]]:
        """Those facts that a message with the text was saved as, whatever their words."""
        spoken = [match for match in said if match.item.message.role == "user"][:_SOURCES]
        fair = (fact for fact in facts if not (fact.support.contradicts or self.came_later(fact.item)))
        return [fact for fact in fair if any(self._was_saved_as(each, fact) for each in spoken)]

    def is_paraphrase(self, found: Support, bar: float) -> bool:
        """A quotation elsewhere raises the bar, but says nothing against a passage with other words."""
        return found.by_meaning and found.score >= (LIKELY if bar >= self.bars()[0] else _NEARLY_LIKELY)

    def saved_in_other_words(self, source: Match[Said]) -> bool:
        """Whether a fact was made from the message, with words that the message does not have."""
        heard = term_set(source.item.message.text) | framing_terms(self.state.owner) | stems(vocabulary.LIGHT)
        made = (
            new for fact in self._own_facts for new, said in self._writes(fact.item) if said == source.item
        )
        return any(2 * len(term_set(new) - heard) > len(term_set(new) - framing_terms()) for new in made)

    def _was_saved_as(self, source: Match[Said], fact: Match[Fact]) -> bool:
        state, message, text = self.state, source.item.message.text, fact.item.text or ""
        made_of = [new for new, origin in self._writes(fact.item) if origin == source.item]
        if not made_of or not self.query.values - self.query.dates <= term_set(text):
            return False
        # Of a long message, only the ledger can show that a fact was made from just this part.
        if not state.version(fact.item) and len(clauses(message)) > _FEW_CLAUSES:
            return False
        nearest = nearest_clauses(self.query.text, message, state.owner, state.meaning)
        held = " ".join(clause for near, clause in nearest if near >= NEARLY_AS_GOOD * nearest[0][0])
        return any(
            is_made_from(new, held, message, state.owner, state.meaning)
            and not misstatement(new, held, state.owner, state.meaning)
            for new in made_of
        )

    def _writes(self, fact: Fact) -> Iterator[tuple[str, Said | None]]:
        """What each write added to the fact and the fact still says, with the message that it came from."""
        version = self.state.version(fact)
        if version is None and self._may_follow_a_message(fact):
            yield fact.text or "", self.origin(fact).said
        while version:
            kept = [each for each in clauses(added_by(version)) if wording(each) in wording(fact.text or "")]
            if kept:
                yield "\n".join(kept), self.origin(version.fact).said
            version = version.previous

    def _may_follow_a_message(self, fact: Fact) -> bool:
        """Tracing a fact takes a while, so only those made just after a matching message are traced."""
        written = seconds(fact.updated_at or fact.created_at)
        return any(-1 <= written - seconds(m.item.at) <= _SOON for m in self.said[:_SOURCES] if m.item.at)

    def _written_from(self, facts: Sequence[Match[Fact]], known: Sequence[Match[Said]]) -> list[Match[Said]]:
        """The user's messages that the ledger shows behind these facts, whatever their words."""
        found = []
        for fact in (each for each in facts[:3] if self.state.version(each.item)):
            said = self.first_source(fact)
            if (
                said
                and said.message.role == "user"
                and self.state.place(said)
                and said not in [m.item for m in known]
            ):
                match = self.of_message(said, by_meaning=True)
                found += (
                    [match] if self.says(said, fact.support.text) and not match.support.contradicts else []
                )
        return found

    def says(self, said: Said, claim: str) -> bool:
        """Whether a message says what a fact that was written in answer to it claims."""
        state, message = self.state, said.message.text
        if misstatement(self.clause_of(claim), message, state.owner, state.meaning):
            return False
        return is_made_from(self.clause_of(claim), message, message, state.owner, state.meaning)

    def clause_of(self, passage: str) -> str:
        """The part of a passage that the text asks about."""
        nearest = nearest_clauses(self.query.text, passage, self.state.owner, self.state.meaning)
        return nearest[0][1] if nearest else passage

    def first_source(self, fact: Match[Fact]) -> Said | None:
        """The message behind the first version of the fact that held the text."""
        version, held = self.state.version(fact.item), wording(self.clause_of(fact.support.text))
        while version and version.previous and held in wording(version.previous.text):
            version = version.previous
        return self.origin(version.fact if version else fact.item).said

    def origin(self, fact: Fact) -> Origin:
        key, state = (*fact.key, fact.text), self.state
        if key not in self._origins:
            self._origins[key] = source_of(fact, state.index, state.memory, state.meaning)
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

    def of_message(self, said: Said, *, by_meaning: bool = False) -> Match[Said]:
        message = said.message
        if self._only_names_it(message.role, message.text):
            return Match(said, Support())
        listed = message.role == "system" and not message.summary
        found = support(self.query, self._words_of(said), follows=said.follows, listed=listed)
        return Match(said, self.weighed(found, message.text, scan=by_meaning))

    def of_fact(self, fact: Fact, *, scan: bool = True) -> Match[Fact]:
        text = fact.text or ""
        found = support(self.query, text, listed=fact.id.startswith("/"))
        if self.state.version(fact) and _KEY_IN_WORDS.fullmatch(fact.id) and fact.id != fact.owner:
            found = max(found, support(self.query, f"{fact.id.replace('_', ' ')}: {text}"))
        return Match(fact, self.weighed(found, text, scan=scan))

    def weighed(self, found: Support, passage: str, *, scan: bool = False) -> Support:
        return weighed(self.query, found, passage, self.state.meaning, scan=scan)

    def _only_names_it(self, kind: str, text: str) -> bool:
        """The user's request for something, and the reply that lacks it, have a topic's words too."""
        if self.asked != "topic" or self.query.values:
            return False
        if kind != "user" or text != self.state.question:
            return kind in ("assistant", "tool_call")
        stated = read(support(self.query, text).text)
        return stated.question or not (stated.personal and stated.auxiliary)

    def _words_of(self, said: Said) -> str:
        """What the agent searched its memory for is not something that it knew."""
        message, memory = said.message, self.state.memory
        searches = {
            id(each)
            for each in message.tool_calls
            if (c := memory.call(said.thread, each.id)) and memory.is_read(c)
        }
        calls = tuple(each for each in message.tool_calls if id(each) not in searches)
        return (structs.replace(message, tool_calls=calls) if searches else message).full_text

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

    def _in_time(self, found: Iterable[Match[Fact]]) -> list[Match[Fact]]:
        ranked = _ranked(found)
        return [m for m in ranked if m.support.score < POSSIBLE or not self.came_later(m.item)]

    def _request(self) -> Iterator[RequestPart]:
        state = self.state
        results = {message.id for message in state.request.messages if message.role == "tool" and message.id}
        for number, part in enumerate(state.context.parts):
            if state.own_reply and part.message == state.own_reply:
                continue
            tool = state.memory.tools.get(part.name or "")
            if part.kind == "tool_call" and tool and not (tool.writes or tool.deletes):
                continue
            for summary in state.request.summaries.values() if part.kind == "system" else ():
                if summary.strip() in part.text:  # The agent put it into its prompt.
                    yield RequestPart(structs.replace(part, kind="summary", text=summary), number, None)
                    part = structs.replace(part, text=part.text.replace(summary.strip(), ""))
            if not (state.recorded or state.sees_retrieval or part.kind == "summary"):
                continue
            version = part.kind == "facts" and state.memory.version_with(part.text, part.fact, state.moment)
            fact = version.fact if version else None
            if part.kind == "facts" and fact is None:
                spans = fact_spans(
                    state.index,
                    part.text,
                    state.owner,
                    state.moment,
                    part.source,
                    self.came_later,
                    state.memory,
                )
                # A span may be one value of its fact.
                whole = (each for span in spans for each in state.index.facts_with_id(span[2].id))
                fact = next((each for each in whole if each.key == spans[0][2].key), None)
            if fact and not tool and part.message in results and self._came_after(fact, part.message):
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
        follows, recent = "", len(self.request) - _RECENT_PARTS
        for number, sent in enumerate(self.request):
            kind, text = sent.part.kind, sent.part.text
            spoken = kind in ("user", "assistant")
            found = support_by_sentence(
                self.query, text, follows=follows if spoken else "", listed=kind in ("system", "tools")
            )
            if self._only_names_it(kind, text):
                found = []
            elif kind in ("summary", "facts") or (kind == "user" and self._reads_all and number >= recent):
                found = [self.weighed(max(found, default=Support()), text, scan=True)]
            else:
                found = [self.weighed(each, text) for each in found]
            best = max((match.score for match in found), default=0)
            # The neighbours of a sentence that holds the text only borrow from it.
            yield from (Match(sent, match) for match in found if match.score >= 0.97 * best)
            follows = text if spoken and text else follows


def _is_quoted(match: Match[Said]) -> bool:
    return match.item.message.role in ("user", "tool") and match.support.score >= NEARLY_SURE


def _place_of(said: Said) -> tuple[object, ...]:
    return said.source, said.thread, said.snapshot, said.message.id, said.message.text


def retells(fact: Fact, text: str) -> float:
    """How fully the text holds the fact."""
    return support(_query_for(fact.text or "", fact.owner), text).score


_query_for = lru_cache(maxsize=256)(Query)


def replaces(newer: str, older: Fact, of: Fact | None, matches: Matches) -> Certainty | None:
    """How sure it is that a text replaces a fact. `of` is the fact that has that text, if one has."""
    query, slot, other = _query_for(newer, older.owner), slot_of(older), of and slot_of(of)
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
