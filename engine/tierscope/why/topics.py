"""`--expect` with a bare question or a topic: find its answer in the owner's memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tierscope.ledger.texts import items, leaves, parsed
from tierscope.why.turn_state import TurnState
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import alike, can_tell
from tierscope_core.text.paraphrases import supersedes
from tierscope_core.text.query import Query
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import DATE, NAME, read
from tierscope_core.text.terms import framing_terms, is_number, is_question, sentences, stems, term_set
from tierscope_core.text.thresholds import RELATED, Certainty
from tierscope_core.util.times import seconds

_MOST_TERMS = 4
_MOST_LEAVES = 400
_ENOUGH, _AS_GOOD, _PLAIN = 0.5, 0.12, 0.38
_OPENS_A_TOPIC = vocabulary.DETERMINERS - {"a", "an"} | vocabulary.OWN | {"user", "customer"}
_ASKS = re.compile(r"(?:what|which|who|where|when|how)\b", re.IGNORECASE)


class Answer(NamedTuple):
    text: str
    is_sure: bool
    """False if only a faint likeness ties it to the question."""


class _Candidate(NamedTuple):
    text: str
    at: float
    is_fact: bool = False


def is_topic(query: Query) -> bool:
    """True for a question without its answer, and for a few words that state nothing: "my new address"."""
    text, statement = query.text.strip(), query.statement
    if query.is_pair or len(sentences(text)) > 1:
        return False
    if is_question(text) or _ASKS.match(text):
        return True
    states = statement.auxiliary or statement.denied or any(word.inflected for word in statement.words[:-1])
    speaks = (
        not statement.spelled.isdisjoint(vocabulary.SELF) or text.split()[0].casefold() in vocabulary.SELF
    )
    return not (states or speaks or any(map(is_number, query.values))) and len(query.terms) <= _MOST_TERMS


def answer_to(query: Query, state: TurnState) -> Answer | None:
    """The statement that answers it best and, of several that do, the latest."""
    topic = query.terms - stems(vocabulary.LIGHT | vocabulary.CHANGE) or query.terms
    opening = query.text.split()[0].casefold().removesuffix("'s")
    # "Gluten free" is the knowledge itself, so only a name or a number can be the answer to such words.
    asks = is_question(query.text) or bool(_ASKS.match(query.text)) or opening in _OPENS_A_TOPIC
    is_english = can_tell(state.meaning, query.text)
    scored, candidates = [], [*_candidates(query, state)]
    quoting = [each for each in candidates if query.terms <= term_set(each.text)]
    for each in candidates if asks or not quoting else quoting:
        said = read(each.text, state.owner)
        values = said.of_kind(NAME, DATE).union(filter(is_number, said.terms)) - query.terms - {"1"}
        tells = each.is_fact or said.auxiliary or said.personal
        news = said.terms - query.terms - framing_terms(state.owner) - stems(vocabulary.LIGHT)
        if said.question or not (values or (tells and news and (asks or topic - said.terms))):
            continue
        if query.values and query.values.isdisjoint(said.terms):
            continue
        near = alike(state.meaning, query.text, each.text, state.owner) if state.meaning else 0
        covered = sum(query.weights[term] for term in topic & said.terms) / sum(
            map(query.weights.__getitem__, topic)
        )
        if covered >= (
            _ENOUGH + 0.1 if is_english else _ENOUGH - 0.1
        ) or near >= RELATED - 0.1 * asks + 0.1 * (0 < covered < 1):
            scored.append((covered / 2 + near + 0.1 * bool(values), each))
    if not scored:
        return None
    top = max(score for score, _ in scored)
    best = max(
        (each for score, each in scored if score >= top - _AS_GOOD), key=lambda each: (each.at, each.is_fact)
    )
    later = [each for each in candidates if each.at > best.at and _replaces(each, best, state)]
    latest = max(later, key=lambda each: (each.is_fact, each.at), default=best)
    return Answer(latest.text, is_sure=top >= _PLAIN or not topic.isdisjoint(term_set(best.text)))


def _replaces(newer: _Candidate, older: _Candidate, state: TurnState) -> bool:
    if conflict([read(older.text, state.owner)], [read(newer.text, state.owner)], Certainty.LIKELY):
        return True
    return bool(
        state.meaning
        and (supersedes(newer.text, older.text, state.owner, state.meaning) or 0) >= Certainty.LIKELY
    )


def _candidates(query: Query, state: TurnState) -> Iterator[_Candidate]:
    for fact in (*state.own_facts(query.lookup), *state.lost_facts(), *state.misfiled_facts()):
        for line in items(fact.text or ""):
            yield from (_Candidate(clause, seconds(fact.created_at), True) for clause in clauses(line))
    for said in (*state.own_said(query.lookup), *state.own_words()):
        message, at = said.message, seconds(said.at)
        if message.role == "assistant" or message.summary or state.memory.is_echo(said):
            continue
        if message.role == "tool" and (value := parsed(message.text)) is not message.text:
            fields = (f"{leaf.label.replace('_', ' ')}: {leaf.text}" for leaf in leaves(value))
            found = [field for field in fields if not query.terms.isdisjoint(term_set(field))]
        else:
            found = [
                each
                for each in clauses(message.text)
                if message.role == "user" or query.terms & term_set(each)
            ]
        is_asking = message.text == state.question and said.turn == state.turn
        yield from (
            _Candidate(text, at)
            for text in found[:_MOST_LEAVES]
            if not is_asking or query.terms <= term_set(text)
        )
