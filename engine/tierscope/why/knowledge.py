"""All that one owner's memory has held, statement by statement. It is cheap to ask of many turns."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Literal

from msgspec import Struct

from tierscope.index.passages import Said
from tierscope.ledger.ledger import MOST_FACTS
from tierscope.ledger.results import Version
from tierscope.ledger.texts import items, leaves, parsed, plain_result
from tierscope.why.exchanges import Exchange, ends_of
from tierscope.why.turn_state import Services, memory_for
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.statements import DATE, NAME, Statement, read
from tierscope_core.text.terms import framing_terms, is_number, is_question, sentences, stems, term_set
from tierscope_core.util.times import seconds

_RECENT, _OF_A_TERM = 150, 20
"""So many statements are compared by meaning, and so many older ones for each word that they share."""
_RESULTS, _MOST_LEAVES = 10, 400
_JUST_BEFORE = timedelta(minutes=1)
_terms_of_line = lru_cache(maxsize=4096)(term_set)
_SPEAKER = vocabulary.SELF | vocabulary.OWN


class Known(Struct, frozen=True, eq=False):
    """One clause of a user's message, a fact, a summary or a tool's result."""

    statement: Statement
    at: float
    kind: Literal["user", "fact", "summary", "tool"]
    telling: frozenset[str]
    """Its terms, less general words and the owner's name."""
    said: Said | None = None
    version: Version | None = None

    @property
    def text(self) -> str:
        return self.statement.text


class Knowledge:
    def __init__(self, services: Services, owner: str | None, thread: str) -> None:
        """`thread` stands for the owner, where it names none."""
        self._index, self._threads = services.index, services.threads
        self.owner, self.memory = memory_for(services.ledger, owner, thread)
        self._thread = None if owner else thread
        self._foreign: dict[str, list[Known]] = {}
        self._shown: dict[str, list[tuple[str, frozenset[str]]]] = {}

    def telling(self, terms: Iterable[str]) -> frozenset[str]:
        return frozenset(terms) - stems(vocabulary.LIGHT) - framing_terms(self.owner)

    def sharing(self, terms: Iterable[str], exchange: Exchange) -> list[Known]:
        """What was known in that turn and has any of these terms, oldest first."""
        places: set[int] = set()
        end = self._end(exchange)
        for held in filter(None, map(self._by_term.get, terms)):
            stop = bisect_right(held, end - 1)
            places.update(held[max(0, stop - _OF_A_TERM) : stop])
        return [each for at in sorted(places) if _counts(each := self._all[at], exchange)]

    def likely(self, terms: frozenset[str], exchange: Exchange) -> list[Known]:
        """Those, and the newest facts and messages whatever their words."""
        end = self._end(exchange)
        recent = [each for each in self._all[max(0, end - _RECENT) : end] if _counts(each, exchange)]
        facts = [each for each in self._facts if each.at <= _moment(exchange)][-_RECENT:]
        return sorted({*self.sharing(terms, exchange), *recent, *facts}, key=lambda each: each.at)

    def looked_up(self, terms: frozenset[str], exchange: Exchange) -> Iterator[Known]:
        """The fields and clauses of earlier tool results that have any of these terms."""
        owners, thread = (None, self._thread) if self._thread else ([self.owner], None)
        found = self._index.said(
            sorted(terms), roles=["tool"], owners=owners, thread=thread, before=exchange.at, limit=_RESULTS
        )
        for said in (each for each in (*found, *exchange.results) if not self.memory.is_echo(each)):
            text = said.message.text
            if (value := parsed(text)) is text:
                pieces = clauses(text)
            else:
                pieces = [f"{leaf.label.replace('_', ' ')}: {leaf.text}" for leaf in leaves(value)]
            for piece in pieces[:_MOST_LEAVES]:
                if terms & term_set(piece):
                    yield self._known(piece, seconds(said.at), "tool", said)

    def leaked(self, terms: frozenset[str], exchange: Exchange) -> Iterator[Known]:
        """Other owners' facts with any of these terms, which a read or a prompt showed in this thread."""
        if exchange.thread not in self._shown:
            self._shown = {exchange.thread: self._lines_shown_in(exchange.thread)}
        for line, held in self._shown[exchange.thread]:
            if terms & held - self._by_term.keys():
                if line not in self._foreign:
                    facts = (
                        f for f in self._index.facts_quoted_in(line) if f.owner not in (None, self.owner)
                    )
                    pieces = (clause for fact in facts for clause in clauses(fact.text or ""))
                    self._foreign[line] = [self._known(clause, 0, "fact") for clause in pieces]
                yield from self._foreign[line]

    def came_from_another(self, fact: Known) -> bool:
        """Whether another owner said much the same, just before the fact was written."""
        if not (fact.version and fact.version.since and self.owner):
            return False
        before = fact.version.since + _JUST_BEFORE / 60
        return any(
            said.owner not in (None, self.owner) and said.at and before - said.at < _JUST_BEFORE
            for said in self._index.said(sorted(fact.telling), roles=["user"], before=before, limit=3)
        )

    def _lines_shown_in(self, thread: str) -> list[tuple[str, frozenset[str]]]:
        read = (plain_result(call) for call in self.memory.read_calls if call.thread == thread)
        sent = (message for request in self._threads.recorded(thread) for message in request.messages[:2])
        texts = dict.fromkeys([*read, *(message.text for message in sent if message.role == "system")])
        return [(line, _terms_of_line(line)) for line in dict.fromkeys(x for t in texts for x in items(t))]

    def _end(self, exchange: Exchange) -> int:
        return bisect_right(self._all, _moment(exchange), key=lambda each: each.at)

    @cached_property
    def _all(self) -> list[Known]:
        roles = "user", "summary"
        said = [*self._index.all_said(roles=roles, owners=[self.owner])] if self.owner else []
        if self._thread:
            said += self._index.all_said(roles=roles, thread=self._thread)
        return sorted([*self._facts, *(k for each in said for k in self._in(each))], key=lambda k: k.at)

    @cached_property
    def _facts(self) -> list[Known]:
        versions = [*self.memory.versions]
        if self.owner is None:
            ownerless = self._index.newest_facts(owners=[None], limit=MOST_FACTS)
            versions += (Version(fact=f, since=f.created_at) for f in ownerless if not self.memory.of(f))
        found = (
            self._known(clause, seconds(version.since), "fact", version=version)
            for version in versions
            for line in items(version.text)
            for clause in clauses(line)
        )
        return sorted(found, key=lambda each: each.at)

    @cached_property
    def _by_term(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, known in enumerate(self._all):
            for term in known.telling:
                found[term].append(at)
        return found

    def _in(self, said: Said) -> Iterator[Known]:
        kind: Literal["user", "summary"] = "summary" if said.message.summary else "user"
        for sentence in sentences(ends_of(said.message.text)):
            parts = clauses(sentence)
            # "I'm vegan, any ideas?" states its first part.
            for clause in parts[:-1] if is_question(sentence) else parts:
                known = self._known(clause, seconds(said.at), kind, said)
                statement = known.statement
                tells = statement.personal or statement.auxiliary or statement.values or statement.denied
                if known.telling and not statement.question and (tells or _SPEAKER & statement.spelled):
                    yield known

    def _known(
        self,
        text: str,
        at: float,
        kind: Literal["user", "fact", "summary", "tool"],
        said: Said | None = None,
        version: Version | None = None,
    ) -> Known:
        statement = read(text, self.owner)
        return Known(statement, at, kind, self.telling(statement.terms), said, version)


def values_of(statement: Statement) -> frozenset[str]:
    return statement.of_kind(NAME, DATE).union(filter(is_number, statement.terms)) - {"1"}


def is_asking(known: Known, exchange: Exchange) -> bool:
    """Whether it is part of the turn's own question."""
    said = known.said
    return bool(
        said and known.kind == "user" and (said.thread, said.turn) == (exchange.thread, exchange.turn)
    )


def _counts(known: Known, exchange: Exchange) -> bool:
    said = known.said
    if said is None or said.thread != exchange.thread:
        return known.kind != "summary"
    return said.status == "abandoned" or (said.turn or 0) <= exchange.turn


def _moment(exchange: Exchange) -> float:
    return seconds(exchange.at) if exchange.at else float("inf")
