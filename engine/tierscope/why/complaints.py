"""`why --owner`: find the turn that a person's complaint is about."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tierscope.why.answers import answer_to, is_topic
from tierscope.why.exchanges import Exchange
from tierscope.why.inquiry import Inquiry, has_failed
from tierscope.why.results import Diagnosis
from tierscope.why.tone import Tone
from tierscope.why.verdicts import Asked
from tierscope_core.errors import NotFound
from tierscope_core.text.paraphrases import nearest_clauses, weighed
from tierscope_core.text.query import Query
from tierscope_core.text.questions import MAY_ANSWER
from tierscope_core.text.support import support
from tierscope_core.text.terms import term_set
from tierscope_core.text.thresholds import POSSIBLE, RELATED, UNRELATED
from tierscope_core.threads import Thread
from tierscope_core.util.times import seconds

MOST_TURNS = 300
"""An owner's older turns are not looked at."""
_TRIED, _DIAGNOSED = 6, 10

Turns = Sequence[tuple[Thread, Exchange]]


def complained_of(
    inquiry: Inquiry, owner: str, threads: Sequence[Thread], given: tuple[Asked, str] | None
) -> Diagnosis:
    """Of the turns that fit, the first in which a tier failed; else the one that fits best."""
    turns = _newest_turns(inquiry, owner, threads)
    if not turns:
        raise NotFound(f'No thread of "{owner}" has a user message.')
    if given is None:
        failures = (inquiry.failure(*each) for each in turns)
        found = next(filter(None, failures), None)
        return found.diagnosis if found else inquiry.why(turns[0][0], turns[0][1].turn, None)
    fitting = _saying(inquiry, turns, given[1]) if given[0] == "wrong" else _needing(inquiry, turns, given)
    best = None
    for diagnosis in islice(fitting, _TRIED):
        if has_failed(diagnosis.verdict):
            return diagnosis
        best = best or diagnosis
    if best is None and given[0] == "wrong":
        raise NotFound(
            f'No reply to "{owner}" says that. Quote the agent, or name the thread and the turn. '
            f"`tierscope owners show` lists them."
        )
    return best or inquiry.why(turns[0][0], turns[0][1].turn, given)


def _newest_turns(inquiry: Inquiry, owner: str, threads: Sequence[Thread]) -> Turns:
    every = (
        (thread, each)
        for thread in threads
        for each in reversed(inquiry.exchanges(thread))
        if each.owner == owner
    )
    return sorted(islice(every, MOST_TURNS), key=lambda pair: -seconds(pair[1].at))


def _saying(inquiry: Inquiry, turns: Turns, text: str) -> Iterator[Diagnosis]:
    query = Query(text, turns[0][1].owner)
    scored = [(support(query, exchange.reply).score, thread, exchange) for thread, exchange in turns]
    if max(score for score, _, _ in scored) < POSSIBLE:
        scored = [
            (_nearness(inquiry, text, e.reply or e.question, e) + POSSIBLE - RELATED, t, e) for t, e in turns
        ]
    for score, thread, exchange in sorted(scored, key=lambda each: -round(each[0], 1)):
        if score >= POSSIBLE:
            yield inquiry.why(thread, exchange.turn, ("wrong", text))


def _needing(inquiry: Inquiry, turns: Turns, given: tuple[Asked, str]) -> Iterator[Diagnosis]:
    """First the turns that show a failure on this topic, and then those that only touch on it."""
    text, (_, last) = given[1], turns[0]
    knowledge = inquiry.knowledge(last)
    answer = answer_to(text, last, knowledge, inquiry.meaning) if is_topic(Query(text, last.owner)) else None
    wordings = [text, *([answer.text] if answer and answer.fit >= MAY_ANSWER else [])]

    def nearness(passage: str, exchange: Exchange) -> float:
        return max(_nearness(inquiry, each, passage, exchange) for each in wordings)

    shown = []
    for failure in filter(None, (inquiry.failure(*each) for each in _suspects(inquiry, turns, wordings))):
        found, exchange = failure.diagnosis, failure.exchange
        passage = f"{found.expect or found.wrong}\n{exchange.question}"
        shown.append((nearness(passage, exchange), found))
    shown.sort(key=lambda each: -round(each[0], 1))
    yield from (found for near, found in shown if near >= RELATED)
    query = Query(wordings[-1], last.owner)
    touching = [
        (nearness(f"{exchange.question}\n{exchange.reply}", exchange), thread, exchange)
        for thread, exchange in turns
        if not _states(inquiry, query, exchange)
    ]
    yield from (found for near, found in shown if UNRELATED <= near < RELATED)
    for near, thread, exchange in sorted(touching, key=lambda each: -each[0]):
        if near >= UNRELATED:
            yield inquiry.why(thread, exchange.turn, given)


def _suspects(inquiry: Inquiry, turns: Turns, wordings: Sequence[str]) -> Turns:
    """A diagnosis is slow, so only a few turns with a lead get one: first those with the topic's words."""
    wanted = inquiry.knowledge(turns[0][1]).telling(term_set(" ".join(wordings)))

    def shared(pair: tuple[Thread, Exchange]) -> int:
        return len(wanted & term_set(f"{pair[1].question} {pair[1].reply} {pair[1].reaction}"))

    with_a_lead = (
        each for each in sorted(turns, key=shared, reverse=True) if any(inquiry.leads(each[1]).signalled())
    )
    return sorted(islice(with_a_lead, _DIAGNOSED), key=lambda pair: -seconds(pair[1].at))


def _states(inquiry: Inquiry, query: Query, exchange: Exchange) -> bool:
    """The turn in which the user says a thing is not the one in which it is missed."""
    found = support(query, exchange.question)
    found = weighed(query, found, exchange.question, inquiry.meaning, scan=True)
    return found.score >= POSSIBLE and not Tone(exchange).is_open


def _nearness(inquiry: Inquiry, text: str, passage: str, exchange: Exchange) -> float:
    nearest = nearest_clauses(text, passage[:400], exchange.owner, inquiry.meaning)
    return nearest[0][0] if nearest else 0
