"""The passages that hold the text asked about: messages, facts, and sentences of the request.

A `bar` is the score from which a passage counts as holding the text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal

from msgspec import structs

from tierscope.context.fact_spans import fact_spans
from tierscope.facts.provenance import Origin, source_of
from tierscope.index.passages import Said
from tierscope.why import state_keys
from tierscope.why.passages import Match, RequestPart, T
from tierscope.why.turn_state import TurnState
from tierscope_core.facts import Fact
from tierscope_core.text.paraphrases import nearest_clauses, weighed
from tierscope_core.text.query import Query
from tierscope_core.text.statements import read
from tierscope_core.text.support import Support, support, support_by_sentence
from tierscope_core.text.terms import wording
from tierscope_core.text.thresholds import (
    AS_GOOD,
    LIKELY,
    NEARLY_AS_GOOD,
    NEARLY_SURE,
    POSSIBLE,
    SHORT_CLAIM,
    SURE,
)
from tierscope_core.util.times import latest_meant

_COPIED, _BY_CHANCE = 12, 8
"""How many of the best matches a state key may be a copy of, and the length up to which none counts."""
_RECENT_PARTS = 200
KEY_IN_WORDS = re.compile(r"[^\W\d]{3,}(?:[ -][^\W\d]+)*")


Asking = Literal["expect", "wrong", "topic", "question"]
"""A `topic` only names what is expected: "the tracking number". A `question` cannot even hold it."""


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
        self.own_facts = [*map(self.of_fact, state.own_facts(query.lookup))]
        self.facts = self._in_time(self.own_facts)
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
        heard = (m for m in self.said if not self.state.memory.is_echo(m.item))
        scores += [m.support.score for m in heard if m.item.message.role != "assistant"]
        scores += [m.support.score for m in self.sent if m.item.part.kind not in ("assistant", "tool_call")]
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
        owners = [fact.owner, self.state.owner]
        last = (
            self.state.index.latest(owners=owners, before=latest, limit=1) if latest > fact.created_at else []
        )
        # Tracing is slow, and can tell no more unless something was said within that time.
        origin = self.origin(fact) if last and last[0][1] > fact.created_at else None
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
        if self.state.version(fact) and KEY_IN_WORDS.fullmatch(fact.id) and fact.id != fact.owner:
            label = f"{fact.id.replace('_', ' ')}: "
            keyed = support(self.query, label + text)
            if keyed.score > found.score:
                found = keyed._replace(text=keyed.text.removeprefix(label))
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
            alike = (p.text for p in state.context.parts if (p.fact, p.message) == (part.fact, part.message))
            shown = "\n".join(alike) if part.fact else part.text
            version = part.kind == "facts" and state.memory.version_with(shown, part.fact, state.moment)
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
            if kind == "tools":  # A schema has many everyday words, and holds knowledge only by quoting it.
                found = [each for each in found if each.score >= NEARLY_SURE]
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
    return support(query_for(fact.text or "", fact.owner), text).score


query_for = lru_cache(maxsize=256)(Query)


def _ranked(matches: Iterable[Match[T]]) -> list[Match[T]]:
    related = (match for match in matches if match.support.score or match.support.topic)
    return sorted(related, key=lambda match: (-match.support.score, -match.support.topic))
