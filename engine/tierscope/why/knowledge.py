"""All that one owner's memory has held, statement by statement. It is cheap to ask of many turns."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import Literal

from msgspec import Struct, structs

from tierscope.index.passages import Said
from tierscope.ledger.ledger import MOST_FACTS
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.results import Version
from tierscope.ledger.shown import stored_in
from tierscope.ledger.texts import items, leaves, plain_result
from tierscope.why.exchanges import Exchange, ends_of
from tierscope.why.matches import KEY_IN_WORDS
from tierscope.why.turn_state import Services, memory_for
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.statements import Statement, read, values_of
from tierscope_core.text.terms import is_number, is_question, sentences, telling, term_set
from tierscope_core.text.words import words
from tierscope_core.util.times import seconds

_RECENT, _OF_A_TERM = 150, 20
"""So many statements are compared by meaning, and so many older ones for each word that they share."""
_RESULTS, _MOST_LEAVES, _LONGEST_VALUE = 10, 400, 60
_JUST_BEFORE = timedelta(minutes=1)
_terms_of_line = lru_cache(maxsize=4096)(term_set)
_QUOTED = re.compile(r'```.*?```|["“](?:[^"”\s]+\s){5}[^"”]*["”]', re.DOTALL)
"""Code, and a quotation of more than a few words, are not the user's own statements."""
_LEANING = vocabulary.word_set("it its he she that thats they which")
_LASTING = vocabulary.word_set("always only must please")
"""With these, a request says what the user wants from now on."""


class Known(Struct, frozen=True, eq=False):
    """One clause of a user's message, a fact, a summary or a tool's result."""

    statement: Statement
    at: float
    kind: Literal["user", "fact", "summary", "tool"]
    telling: frozenset[str]
    """Its terms, less general words and the owner's name."""
    said: Said | None = None
    version: Version | None = None
    in_full: Statement | None = None
    """With the sentence before it, if it speaks of that as "it" or "she"."""

    @property
    def text(self) -> str:
        return self.statement.text

    @property
    def is_an_event(self) -> bool:
        """What happened once, or holds for a day, is nothing that an agent should act on unasked."""
        statement = self.statement
        is_of_a_day = not statement.spelled.isdisjoint(("today", "tonight", "tomorrow", "yesterday"))
        is_over = statement.time == "past" and not (statement.changes or statement.auxiliary)
        return self.kind == "user" and (is_of_a_day or is_over)


class Knowledge:
    def __init__(self, services: Services, owner: str | None, thread: str) -> None:
        """`thread` stands for the owner, where it names none."""
        self._index, self._threads = services.index, services.threads
        self.owner, self.memory = memory_for(services.ledger, owner, thread)
        self._thread = None if owner else thread
        self._foreign: dict[str, list[Known]] = {}
        self._shown: dict[str, list[tuple[str, frozenset[str]]]] = {}

    def telling(self, terms: Iterable[str]) -> frozenset[str]:
        return telling(terms, self.owner)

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
        return sorted(
            {*self.sharing(terms, exchange), *recent, *facts},
            key=lambda each: (each.at, each.kind, each.text),
        )

    def looked_up(self, terms: frozenset[str], exchange: Exchange) -> Iterator[Known]:
        """The fields and clauses of earlier tool results that have any of these terms."""
        owners, thread = (None, self._thread) if self._thread else ([self.owner], None)
        found = self._index.said(
            sorted(terms), roles=["tool"], owners=owners, thread=thread, before=exchange.at, limit=_RESULTS
        )
        for said in (each for each in (*found, *exchange.results) if not self.memory.is_echo(each)):
            fields = (
                f"{label.replace('_', ' ')}: {piece}" if label else piece
                for label, value in leaves(said.message.text)
                for piece in (clauses(value) if len(value) > _LONGEST_VALUE or not label else [value])
            )
            for piece in islice(fields, _MOST_LEAVES):
                # Prose that names nothing, such as a help page, is about the world and not about the user.
                if terms & term_set(piece) and (len(piece) < _LONGEST_VALUE or values_of(read(piece))):
                    yield self._known(piece, seconds(said.at), "tool", said)

    def leaked(self, terms: frozenset[str], exchange: Exchange) -> Iterator[Known]:
        """Other owners' facts with any of these terms, which a read or a prompt showed in this thread."""
        if exchange.thread not in self._shown:
            self._shown = {exchange.thread: self._lines_shown_in(exchange.thread)}
        end = self._end(exchange)
        unheard = {term for term in terms if self._by_term.get(term, [end])[0] >= end}
        for line, held in self._shown[exchange.thread]:
            if unheard & held:
                if line not in self._foreign:
                    self._index.ask_about(line)
                    facts = (
                        f
                        for f in stored_in(line, FactLookup(self._index, ()), None)
                        if f.owner not in (None, self.owner)
                    )
                    pieces = (clause for fact in facts for clause in clauses(fact.text or ""))
                    self._foreign[line] = [self._known(clause, 0, "fact") for clause in pieces]
                yield from self._foreign[line]

    def came_from_the_agent(self, summarised: Known, exchange: Exchange) -> bool:
        """Whether an earlier reply or tool result of the thread has most of a summary's clause."""
        terms, roles = summarised.telling, ["assistant", "tool"]
        found = self._index.said(sorted(terms), roles=roles, thread=exchange.thread, limit=_RESULTS)
        return any(
            (said.turn or 0) < exchange.turn
            and not said.message.summary
            and 2 * len(terms & term_set(ends_of(said.message.text))) > len(terms)
            for said in found
        )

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
        # A summary that is written between a question and its reply counts for that turn.
        began = {(each.thread, each.turn): each.at for each in said if not each.message.summary}
        at = (began.get((s.thread, s.turn), s.at) if s.message.summary else s.at for s in said)
        spoken = (known for pair in zip(said, at, strict=True) for known in self._in(*pair))
        return sorted([*self._facts, *spoken], key=lambda known: known.at)

    @cached_property
    def _facts(self) -> list[Known]:
        versions = [*self.memory.versions]
        if self.owner is None:
            ownerless = self._index.newest_facts(owners=[None], limit=MOST_FACTS)
            versions += (Version(fact=f, since=f.created_at) for f in ownerless if not self.memory.of(f))
        found = (
            self._known(clause, seconds(version.since), "fact", version=version)
            for version in versions
            for line in _lines(version)
            for sentence in sentences(line)
            for clause in _whole_clauses(sentence)
        )
        return sorted(found, key=lambda each: each.at)

    @cached_property
    def _by_term(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, known in enumerate(self._all):
            for term in known.telling:
                found[term].append(at)
        return found

    def _in(self, said: Said, at: datetime | None) -> Iterator[Known]:
        kind: Literal["user", "summary"] = "summary" if said.message.summary else "user"
        for before, sentence in pairwise(["", *sentences(_QUOTED.sub(" ", ends_of(said.message.text)))]):
            parts = _whole_clauses(sentence)
            # "I'm vegan, any ideas?" states its first part.
            for clause in parts[:-1] if is_question(sentence) else parts:
                known = self._known(clause, seconds(at), kind, said)
                if not (known.telling and _tells(known.statement)):
                    continue
                if before and not is_question(before) and _opening(clause) in _LEANING:
                    known = structs.replace(known, in_full=read(f"{before[:-1]}, {clause}", self.owner))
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


def _tells(statement: Statement) -> bool:
    """Whether a user's clause says something that lasts. "Have the van filled up" does not."""
    found = words(statement.text)
    if statement.question or statement.values or statement.denied or _LASTING & statement.spelled:
        return not statement.question
    opener, second = found[0], found[min(1, len(found) - 1)]
    can_order = (opener.terms and not opener.inflected) or opener.base in ("have", "get", "let")
    if can_order and second.base in vocabulary.DETERMINERS | {"me", "us"}:
        return False
    has_a_verb = statement.auxiliary or (statement.subject and statement.verb) or second.inflected
    return bool(has_a_verb or statement.personal or (vocabulary.SELF | vocabulary.OWN) & statement.spelled)


def _lines(version: Version) -> list[str]:
    """Of a fact that is a set of fields, those that say something. A lone value goes by the fact's key."""
    fact, values = version.fact, version.values
    if not values or values == (version.text,):
        lines = items(version.text)
    elif len(values) == 1 and (len(values[0].split()) > 2 or KEY_IN_WORDS.fullmatch(fact.id)):
        lines = items(values[0])
    else:
        fields = (field for line in items(version.text) for field in line.split("; "))
        # A key says nothing more of a value that is a whole sentence.
        return [v if len(v.split()) > 3 else field for field in fields for v in values if field.endswith(v)]
    is_bare = len(lines) == 1 and KEY_IN_WORDS.fullmatch(fact.id) and fact.id != fact.owner
    return [f"{fact.id.replace('_', ' ')}: {lines[0]}"] if is_bare and len(lines[0].split()) < 4 else lines


def _whole_clauses(text: str) -> list[str]:
    """A clause that leans on the one before, as "it's Dr Moyo" does, stays with it."""
    found: list[str] = []
    for clause in clauses(text):
        opening = _opening(clause)
        start = text.find(found[-1]) if found else -1
        leans = start >= 0 and (
            opening in vocabulary.PREPOSITIONS
            or (opening[:1].isdigit() and not values_of(read(found[-1])))
            or (opening in _LEANING and not any(map(is_number, term_set(found[-1]))))
        )
        if leans and (end := text.find(clause, start)) > start:
            found[-1] = text[start : end + len(clause)]
        else:
            found.append(clause)
    return found


def _opening(clause: str) -> str:
    return clause.split()[0].casefold().replace("’", "'").partition("'")[0]


def is_asking(known: Known, exchange: Exchange) -> bool:
    """Whether it is part of the turn's own question."""
    said = known.said
    if said and said.status == "abandoned" and said.message.text != exchange.question:
        return False  # another branch has a turn of the same number
    return bool(
        said and known.kind == "user" and (said.thread, said.turn) == (exchange.thread, exchange.turn)
    )


def _counts(known: Known, exchange: Exchange) -> bool:
    said = known.said
    if said is None or said.thread != exchange.thread:
        # With no dates, nothing shows that another thread came first.
        return known.kind != "summary" and (said is None or bool(said.at and exchange.at))
    return said.status == "abandoned" or (said.turn or 0) <= exchange.turn


def _moment(exchange: Exchange) -> float:
    return seconds(exchange.at) if exchange.at else float("inf")
