"""Whether the user's next message tells the agent again what it had been told.

People also repeat themselves to give the context of a new request. No one sign tells the two apart, so the
signs are added up.
"""

from collections.abc import Iterator

from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope.why.tone import CLEAR, Tone
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.paraphrases import weighed
from tierscope_core.text.query import Query
from tierscope_core.text.speech_acts import chances
from tierscope_core.text.statements import read, values_of
from tierscope_core.text.support import support
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, term_set
from tierscope_core.text.thresholds import LIKELY, NEARLY_SURE, UNRELATED

_ENOUGH = 1.15
_QUOTED, _REWORDED, _VALUE_SHARED, _WORD_SHARED = 0.95, 0.7, 0.65, 0.5
_OBJECTS, _ASKED_FOR, _TAKES_UP, _DENIES, _BEARS_ON, _ASKS_ANEW = 0.6, 0.4, 0.25, 0.15, 0.25, 0.4
_MOST_CLAUSES, _RARE = 6, 2


def repeated(exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None, tone: Tone) -> Known | None:
    objects, is_blank = tone.objects, tone.is_blank
    reaction = exchange.reaction
    offered = knowledge.telling(term_set(exchange.reply)) - term_set(exchange.question)
    taken_up = offered & term_set(reaction)
    said = {term for term in knowledge.telling(term_set(reaction)) if not is_number(term)}
    asks_anew = any(
        (is_question(each) and chances("user", each)["objection"] < 0.05 and len(term_set(each)) > 1)
        or chances("user", each)["recall"] >= 0.4
        for each in sentences(reaction)
    )
    signs = (
        _OBJECTS * objects
        + _ASKED_FOR * is_blank
        + _TAKES_UP * bool(taken_up)
        + _DENIES * is_negated(reaction)
        - _ASKS_ANEW * asks_anew
    )
    by_meaning = meaning if signs + _REWORDED + _BEARS_ON >= _ENOUGH else None
    # "55 is the cabin, the house is 68" is about the value that the reply lacks.
    found = sorted(
        _echoes(exchange, knowledge, by_meaning, is_pointed=bool(taken_up) or is_blank >= CLEAR),
        key=lambda each: (bool(offered & values_of(each[1].statement)), -each[0], -each[1].at),
    )
    for likeness, known in found:
        if taken_up and taken_up <= known.statement.terms and not is_negated(reaction):
            likeness -= _TAKES_UP  # It sets nothing against the reply.
        if objects < CLEAR and len(said - known.telling) > 3 + 2 * len(said & known.telling):
            likeness -= _ASKS_ANEW  # It comes in passing, among much that is new.
        # A name in common is chance, unless the statement has to do with the turn.
        stands_alone = signs + likeness >= _ENOUGH and (likeness >= _REWORDED or is_blank >= CLEAR)
        is_all_it_says = likeness >= _QUOTED and len(clauses(reaction)) == 1 and signs >= 0
        if (
            stands_alone
            or is_all_it_says
            or (signs + likeness + _BEARS_ON >= _ENOUGH and _bears_on(known, exchange, knowledge, meaning))
        ):
            return known
    return None


def _echoes(
    exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None, *, is_pointed: bool
) -> Iterator[tuple[float, Known]]:
    """One shared word is enough only if it is most of a clause, or the message `is_pointed` at the reply."""
    heard = term_set(f"{exchange.question} {exchange.reply}")
    for clause in clauses(exchange.reaction)[:_MOST_CLAUSES]:
        terms, stated = knowledge.telling(term_set(clause)), read(clause)
        if not terms or stated.question:
            continue
        query = Query(clause, knowledge.owner)
        sharing = knowledge.sharing(terms, exchange)
        for known in knowledge.likely(terms, exchange) if meaning else sharing:
            if known.kind == "summary" or known.is_an_event:
                continue
            found = weighed(query, support(query, known.text), known.text, meaning, scan=True)
            news = known.telling & terms - heard
            if found.contradicts or (values_of(stated) - heard - known.statement.terms and not news):
                continue
            if found.score >= NEARLY_SURE and (len(terms) > 1 or news):
                yield _QUOTED + found.score / 100, known
            elif is_asking(known, exchange):
                continue
            elif (
                found.score >= LIKELY
                and not found.lacks_value
                and (news or not (len(terms) < 2 or terms <= heard or values_of(known.statement)))
            ):
                yield _REWORDED + found.score / 100, known
            elif is_pointed or 2 * len(news) > len(terms):
                is_a_value = bool(news & values_of(known.statement))
                is_rare = any(
                    sum(term in each.telling for each in sharing) <= _RARE * (1 + is_a_value) for term in news
                )
                if is_rare and (
                    is_a_value
                    or (len(terms) < 4 and news - {stated.verb, *stated.denied})
                    or stated.auxiliary == "be"
                ):
                    yield (_VALUE_SHARED if is_a_value else _WORD_SHARED) + found.score / 100, known


def _bears_on(known: Known, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> bool:
    texts = exchange.question, exchange.reply
    if known.telling & term_set(" ".join(texts)):
        return True
    return bool(
        meaning and any(alike(meaning, known.text, each, knowledge.owner) >= UNRELATED for each in texts)
    )
