"""For a bare question or a topic: its answer in the owner's memory, and whether a reply gave it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking, values_of
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike, can_tell
from tierscope_core.text.paraphrases import restates, supersedes
from tierscope_core.text.query import Query
from tierscope_core.text.relations import conflict
from tierscope_core.text.speech_acts import chances
from tierscope_core.text.statements import statements
from tierscope_core.text.terms import is_number, is_question, sentences, stems, term_set
from tierscope_core.text.thresholds import RELATED, REWORDED, Certainty

_MOST_TERMS = 4
_ENOUGH, _AS_GOOD, _PLAIN = 0.5, 0.12, 0.38
_OPENS_A_TOPIC = vocabulary.DETERMINERS - {"a", "an"} | vocabulary.OWN | {"user", "customer"}
_ASKS = re.compile(r"(?:what|which|who|where|when|how)\b", re.IGNORECASE)


class Answer(NamedTuple):
    known: Known
    is_sure: bool
    """False if only a faint likeness ties it to the question."""

    @property
    def text(self) -> str:
        return self.known.text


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


def answer_to(
    text: str, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None, hints: Sequence[str] = ()
) -> Answer | None:
    """The statement that answers it best and, of several that do, the latest."""
    query, owner = Query(text, knowledge.owner), knowledge.owner
    if not query.terms:
        return None
    topic = query.terms - stems(vocabulary.LIGHT | vocabulary.CHANGE) or query.terms
    opening = text.split()[0].casefold().removesuffix("'s")
    # "Gluten free" is the knowledge itself, so only a name or a number can be the answer to such words.
    asks = (
        is_question(text) or bool(_ASKS.match(text)) or opening in _OPENS_A_TOPIC or text == exchange.question
    )
    is_english = can_tell(meaning, text)
    candidates = [*knowledge.likely(topic, exchange), *knowledge.looked_up(topic, exchange)]
    candidates = [
        each
        for each in candidates
        if each.kind != "summary"
        and (
            not is_asking(each, exchange)
            or (query.terms <= each.statement.terms and text != exchange.question)
        )
    ]
    quoting = [each for each in candidates if query.terms <= each.statement.terms]
    scored = []
    for each in candidates if asks or not quoting else quoting:
        said = each.statement
        values = values_of(said) - query.terms
        tells = each.kind == "fact" or said.auxiliary or said.personal
        if said.question or not (
            values or (tells and each.telling - query.terms and (asks or topic - said.terms))
        ):
            continue
        if query.values and query.values.isdisjoint(said.terms) and text != exchange.question:
            continue
        near = alike(meaning, text, each.text, owner) if meaning else 0
        covered = len(topic & said.terms) / len(topic)
        if covered >= (
            _ENOUGH + 0.1 if is_english else _ENOUGH - 0.1
        ) or near >= RELATED - 0.1 * asks + 0.1 * (0 < covered < 1):
            scored.append((covered / 2 + near + 0.1 * bool(values), each))
    if not scored:
        return None
    top = max(score for score, _ in scored)
    best = max((each for score, each in scored if score >= top - _AS_GOOD), key=_lateness)
    latest = replaced_by(best, exchange, knowledge, meaning) or best
    return Answer(latest, is_sure=top >= _PLAIN or not topic.isdisjoint(best.statement.terms))


def replaced_by(
    older: Known, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None
) -> Known | None:
    """The latest statement that gives another value for the same thing."""
    later = (
        each
        for each in knowledge.likely(older.telling, exchange)
        if each.at > older.at and each.kind != "summary" and not is_asking(each, exchange)
    )
    found = (each for each in later if _replaces(each, older, knowledge.owner, meaning))
    return max(found, key=lambda each: (each.kind == "fact", each.at), default=None)


def gives(exchange: Exchange, known: Known, knowledge: Knowledge, meaning: Meaning | None) -> bool:
    """Whether the reply has what the statement adds to the question."""
    asked = frozenset() if is_asking(known, exchange) else term_set(exchange.question)
    stated = [each for each in sentences(exchange.reply) if not is_question(each)]
    replied = term_set(" ".join(stated))
    if values := values_of(known.statement) & known.telling - asked:
        numbers = set(filter(is_number, values))
        return numbers <= replied if numbers else not values.isdisjoint(replied)
    news = known.telling - asked - stems(vocabulary.CHANGE)
    answers = [each for each in stated if chances("assistant", each)["answer"] >= _ENOUGH]
    if 2 * len(news & term_set(" ".join(answers))) >= len(news):
        return True
    parts = (clause for each in answers[:3] for clause in clauses(each))
    return bool(meaning) and any(
        meaning and alike(meaning, known.text, clause, knowledge.owner) >= REWORDED + 0.1 for clause in parts
    )


def other_value(exchange: Exchange, known: Known) -> bool:
    """Whether the reply has a value of the same kind, which neither the user nor a tool gave it."""
    heard = term_set(" ".join([exchange.question, *(each.message.text for each in exchange.results)]))
    kinds = {kind for (kind, _), held in known.statement.values.items() if held - heard}
    return any(each.of_kind(*kinds) - heard - known.statement.terms for each in statements(exchange.reply))


def _lateness(known: Known) -> tuple[float, bool]:
    return known.at, known.kind == "fact"


def _replaces(newer: Known, older: Known, owner: str | None, meaning: Meaning | None) -> bool:
    if newer.telling & older.telling and (
        conflict([older.statement], [newer.statement], Certainty.LIKELY)
        or restates(newer.text, older.text, owner)
    ):
        return True
    changes = newer.statement.changes
    return bool(
        meaning and changes and (supersedes(newer.text, older.text, owner, meaning) or 0) >= Certainty.LIKELY
    )
