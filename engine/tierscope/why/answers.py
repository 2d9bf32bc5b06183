"""For a bare question or a topic: its answer in the owner's memory, and whether a reply gave it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.misstatements import is_against, misstatement
from tierscope_core.text.paraphrases import restates, supersedes
from tierscope_core.text.query import Query
from tierscope_core.text.questions import ANSWERS, SURELY_ANSWERS, TOUCHES, Question
from tierscope_core.text.relations import conflict
from tierscope_core.text.speech_acts import chances
from tierscope_core.text.statements import read, statements, values_of
from tierscope_core.text.terms import (
    framing_terms,
    is_negated,
    is_number,
    is_question,
    sentences,
    stems,
    term_set,
)
from tierscope_core.text.thresholds import REWORDED, UNRELATED, Certainty

_MOST_TERMS = _FEW_SENTENCES = 4
_SHUNNING = stems(vocabulary.AVERSION | {"dislike"})
_AS_GOOD, _SAME = 0.1, 0.6
_SOON = 120
"""In seconds. A fact that no call explains may come from a message this long before it."""
_OPENS_A_TOPIC = vocabulary.DETERMINERS - {"a", "an"} | vocabulary.OWN | {"user", "customer"}
_ASKS = re.compile(r"(?:what|which|who|where|when|how)\b", re.IGNORECASE)


class Answer(NamedTuple):
    known: Known
    fit: float
    others: tuple["Answer", ...] = ()
    """The next best statement on something else, if it answers too."""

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
    question, is_typed = Question(_without_pasted(text), knowledge.owner, hints), text != exchange.question
    wanted = term_set(text) - framing_terms(knowledge.owner)
    candidates = [
        each
        for each in (
            *knowledge.likely(question.terms, exchange),
            *knowledge.looked_up(question.terms, exchange),
        )
        if each.kind != "summary"
        # The user's own question never holds its answer, but their message may state a topic's.
        and (not is_asking(each, exchange) or (is_typed and wanted <= each.statement.terms))
    ]
    opening = text.casefold().partition(" ")[0].removesuffix("'s")
    if is_typed and not (is_question(text) or _ASKS.match(text) or opening in _OPENS_A_TOPIC):
        # "Gluten free" is the knowledge itself, so only a name or a number can be the answer to such words.
        quoting = [each for each in candidates if wanted <= each.statement.terms]
        candidates = (
            [each for each in quoting if values_of(each.statement) - wanted] if quoting else candidates
        )
    if is_typed and (named := values_of(question.asked)):
        candidates = [each for each in candidates if named & each.statement.terms]
    # What is said beside the question may point at the answer, or may only drown it.
    alone = [Question(each, knowledge.owner, hints) for each in [asking_part(text)] if each and each != text]
    scored = [
        (
            max(q.fit(s, meaning) for q in (question, *alone) for s in (each.statement, each.in_full) if s),
            each,
        )
        for each in candidates
    ]
    top = max((score for score, _ in scored), default=0)
    if top < TOUCHES:
        return None
    as_good = top - (_AS_GOOD if top >= SURELY_ANSWERS else 0.01)
    best = max((each for score, each in scored if score >= as_good), key=_lateness)
    news = best.telling - question.terms
    others = (
        Answer(each, score) for score, each in scored if score >= ANSWERS and news.isdisjoint(each.telling)
    )
    second = sorted(others, key=lambda each: -each.fit)[:1]
    return Answer(replaced_by(best, exchange, knowledge, meaning) or best, top, tuple(second))


def as_fact(known: Known, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> Known:
    """The fact that a user's statement was saved as, if any. Its own words find it best in a request."""
    owner, said, values = knowledge.owner, known.said, values_of(known.statement) & known.telling
    if known.kind != "user" or said is None:
        return known
    scored = []
    for fact in (each for each in knowledge.likely(known.telling, exchange) if each.version):
        made = fact.version and fact.version.made
        is_from_it = (
            (made.thread, made.turn) == (said.thread, said.turn)
            if made and made.call
            else -1 <= fact.at - known.at <= _SOON
        )
        if values and values < fact.telling and known.telling & fact.telling - values:
            return fact  # The user has said it more than once.
        if (
            is_from_it
            and 2 * len(values & fact.telling) >= len(values)
            and all(value in fact.telling for value in values if is_number(value))
            and not misstatement(fact.text, said.message.text, owner, meaning)
        ):
            near = alike(meaning, known.text, fact.text, owner) if meaning else 0
            scored.append((near + len(known.telling & fact.telling) / len(known.telling) / 2, fact))
    near, best = max(scored, key=lambda each: each[0], default=(0, known))
    # A message that says one thing, and gave one fact, needs little likeness to it.
    is_alone = len(scored) == 1 and len(clauses(narrowed(said.message.text, known.text))) <= 2
    return best if near >= (UNRELATED + 0.1 if is_alone else _SAME) else known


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
    is_offered = known.telling & replied - asked and not any(is_against(read(each)) for each in stated)
    if is_against(known.statement) and is_offered and not term_set(exchange.question) & _SHUNNING:
        return False
    if values := values_of(known.statement) & known.telling - asked:
        numbers = set(filter(is_number, values))
        return numbers <= replied if numbers else not values.isdisjoint(replied)
    news = known.telling - asked - stems(vocabulary.CHANGE)
    answers = [each for each in stated if chances("assistant", each)["answer"] >= 0.5]
    answers = [each for each in answers if is_against(known.statement) or not is_negated(each)]
    if len(news & term_set(" ".join(answers))) >= min(len(news), max(2, len(news) / 2)):
        return True
    parts = (clause for each in answers[:3] for clause in clauses(each))
    return bool(meaning) and any(
        meaning and alike(meaning, known.text, clause, knowledge.owner) >= REWORDED + 0.1 for clause in parts
    )


def other_value(exchange: Exchange, known: Known) -> bool:
    """Whether the reply has a value of the same kind, which neither the user nor a tool gave it."""
    results = (narrowed(each.message.text, f"{known.text} {exchange.reply}") for each in exchange.results)
    heard = term_set(" ".join([exchange.question, *results]))
    kinds = {kind for (kind, _), held in known.statement.values.items() if held - heard}
    return any(each.of_kind(*kinds) - heard - known.statement.terms for each in statements(exchange.reply))


def asking_part(text: str) -> str:
    """The last open question in it, less any clause that leads up to that."""
    for sentence in reversed(sentences(text)):
        opening = next(filter(_ASKS.match, clauses(sentence)), None)
        if opening and is_question(sentence) and len(term_set(opening)) > 1:
            return sentence[max(0, sentence.find(opening)) :]
    return ""


def _without_pasted(text: str) -> str:
    """Of a long message, only its questions, or else its two ends."""
    found = sentences(text)
    if len(found) <= _FEW_SENTENCES:
        return text
    return " ".join([*filter(is_question, found)][-2:] or [found[0], found[-1]])


def _lateness(known: Known) -> tuple[bool, bool, float, bool]:
    """A later remark takes a fact's place only if it has a value, or names a change."""
    is_fact, statement = known.kind == "fact", known.statement
    return known.kind != "tool", bool(is_fact or statement.values or statement.changes), known.at, is_fact


def _replaces(newer: Known, older: Known, owner: str | None, meaning: Meaning | None) -> bool:
    if newer.telling & older.telling and (
        conflict([older.statement], [newer.statement], Certainty.LIKELY)
        or restates(newer.text, older.text, owner)
    ):
        return True
    ours, theirs = ({*filter(is_number, each.telling)} for each in (older, newer))
    if older.statement.subject and older.statement.subject == newer.statement.subject and ours and theirs:
        return ours.isdisjoint(theirs) and newer.statement.verb in (
            "",
            *newer.telling & (theirs | older.telling),
        )
    # "A new guitar" replaces no more than an old one.
    changes = bool(vocabulary.CHANGE & newer.statement.spelled - {"new"}) or (
        newer.statement.changes and bool(newer.statement.subject)
    )
    return bool(
        meaning and changes and (supersedes(newer.text, older.text, owner, meaning) or 0) >= Certainty.LIKELY
    )
