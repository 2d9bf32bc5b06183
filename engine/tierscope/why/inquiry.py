"""From what the user gives to a diagnosis: find the turn and the text, where either is missing."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from tierscope.context.builder import turn_number
from tierscope.index.passages import said_in
from tierscope.threads.threads import ThreadRef
from tierscope.why.answers import Answer, answer_to, as_fact, is_topic
from tierscope.why.diagnose import diagnose
from tierscope.why.exchanges import Exchange, exchanges
from tierscope.why.knowledge import Knowledge
from tierscope.why.leads import Lead, Leads
from tierscope.why.matches import Asking
from tierscope.why.results import Diagnosis, Signal
from tierscope.why.tone import CLEAR, FAINT, Tone
from tierscope.why.turn_state import Services
from tierscope.why.verdicts import VERDICTS, Asked
from tierscope_core.errors import InvalidInput, NotFound, Unreadable
from tierscope_core.history import History
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.progress import Progress
from tierscope_core.text.groups import LONGEST_TEXT
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.query import Query
from tierscope_core.text.questions import ANSWERS, MAY_ANSWER, OPEN_QUESTION, SURELY_ANSWERS
from tierscope_core.text.terms import is_question, terms
from tierscope_core.threads import Thread

_MOST_LEADS = 6
_MAY_NOT_BE_IT = "What was found may not be the answer."
_NOTHING_FOUND = "Nothing shows that memory failed in this turn, or what the turn needed of it."
_NAME_IT = "Say what the agent should have known, or what it wrongly said."
_SELF_EVIDENT = ("stale", "bleed", "bad-extraction", "bad-summary")
"""Of a claim that the agent made, these are faults whether or not anybody minds."""


class Failure(NamedTuple):
    exchange: Exchange
    signal: Signal
    diagnosis: Diagnosis


def checked(expect: str | None, wrong: str | None) -> tuple[Asked, str] | None:
    if expect is None and wrong is None:
        return None
    if not (expect is None or wrong is None):
        raise InvalidInput("Give one text: what the agent should have known (expect), or what it got wrong.")
    text = (expect or wrong or "").strip()
    if len(text) > LONGEST_TEXT:
        raise InvalidInput(
            f"The text is over {LONGEST_TEXT:,} characters. Ask about one statement at a time."
        )
    if not terms(text):
        raise InvalidInput('The text has no word to look for. Give a statement, such as "lives in Lisbon".')
    return "expect" if wrong is None else "wrong", text


class Inquiry:
    """It goes by the index as it stands, so update or focus that first."""

    def __init__(self, services: Services, progress: Progress) -> None:
        self.services, self.progress = services, progress
        self._known: tuple[tuple[str | None, str | None], Knowledge] | None = None

    @cached_property
    def meaning(self) -> Meaning | None:
        return self.services.open_meaning(self.progress)

    def knowledge(self, exchange: Exchange) -> Knowledge:
        scope = exchange.owner, None if exchange.owner else exchange.thread
        if self._known is None or self._known[0] != scope:
            self._known = scope, Knowledge(self.services, exchange.owner, exchange.thread)
        return self._known[1]

    def leads(self, exchange: Exchange) -> Leads:
        return Leads(exchange, self.knowledge(exchange), self.meaning)

    def exchanges(self, thread: Thread) -> list[Exchange]:
        said = self.services.index.all_said(roles=("user", "assistant", "tool"), thread=thread.id)
        return exchanges(each for each in said if each.source == thread.source)

    def why(self, thread: ThreadRef, turn: int | None, given: tuple[Asked, str] | None) -> Diagnosis:
        history = self.services.threads.timeline(thread)
        try:
            number = turn_number(history, turn)
        except Unreadable:
            return diagnose(self.services, history, turn, *(given or ("expect", "")), None)
        every = exchanges(said_in(history))
        exchange = next((each for each in every if each.turn == number), None) or _unasked(history, number)
        if given is None:
            return self._with_no_text(history, exchange, every if turn is None else [])
        asked, text = given
        is_the_question = text.casefold() in exchange.question.casefold() and Tone(exchange).asks(text)
        if asked == "wrong" or not (is_the_question or is_topic(Query(text, exchange.owner))):
            return diagnose(self.services, history, turn, asked, text, self.meaning)
        if is_the_question:
            failure = self.failure(history.thread, exchange)
            found = failure.diagnosis if failure else self._question(history, exchange)
            return found if found.wrong else structs.replace(found, expect=text)
        answer = answer_to(text, exchange, self.knowledge(exchange), self.meaning)
        # A few words may be the knowledge itself, so a faint answer does not take their place.
        is_fair = answer and (answer.fit >= MAY_ANSWER or OPEN_QUESTION.match(text))
        return self._answered(history, exchange, text, answer if is_fair else None)

    def failure(self, thread: Thread, exchange: Exchange) -> Failure | None:
        """The first lead of the turn that the stores bear out. One that they leave open comes last."""
        tried, doubted = set(), None
        for lead in islice(self.leads(exchange).signalled(), _MOST_LEADS):
            if (lead.asked, lead.text) in tried:
                continue
            tried.add((lead.asked, lead.text))
            found = self._followed(thread, exchange, lead)
            if found.is_intended:
                return None
            if _is_fault(lead, found.verdict):
                return Failure(exchange, lead.signal, found)
            if doubted is None and _may_be_fault(lead, found):
                doubted = Failure(exchange, lead.signal, found)
        return doubted

    def failures(self, thread: Thread, every: Iterable[Exchange]) -> Iterator[Failure]:
        for exchange in every:
            try:
                if found := self.failure(thread, exchange):
                    yield found
            except NotFound:  # The thread was deleted or cut meanwhile.
                return

    def _followed(self, thread: Thread, exchange: Exchange, lead: Lead) -> Diagnosis:
        with sharing_connections():
            history = self.services.threads.timeline(thread)
            found = diagnose(self.services, history, exchange.turn, lead.asked, lead.text, self.meaning)
        return structs.replace(found, signal=lead.signal, found=lead.text if lead.asked == "expect" else None)

    def _with_no_text(self, history: History, exchange: Exchange, every: list[Exchange]) -> Diagnosis:
        """`every` are the turns to fall back on, where none was chosen and the last one needs no memory."""
        if failure := self.failure(history.thread, exchange):
            return failure.diagnosis
        # A last message that asks something itself can only object to the turn just before it.
        tone = Tone(exchange)
        earlier = every[-2:-1] * (tone.recalls < CLEAR) if tone.is_open else every[:-1]
        if failure := next(filter(None, (self.failure(history.thread, e) for e in reversed(earlier))), None):
            return failure.diagnosis
        if not terms(exchange.question):
            raise InvalidInput("The turn has no question to go by. Give --expect or --wrong.")
        return self._question(history, exchange)

    def _question(self, history: History, exchange: Exchange) -> Diagnosis:
        """The turn's own question, where no failure has been borne out."""
        leads = self.leads(exchange)
        answer, text, is_blank = leads.needed, exchange.question, leads.tone.is_blank >= FAINT
        if answer:
            found = self._answered(history, exchange, text, answer)
            # An agent that is shown a statement, and still asks, has found that it is on something else.
            was_shown = "in-context" in (found.verdict, *found.candidates[:1])
            if not (is_blank and was_shown and answer.fit < SURELY_ANSWERS):
                return found
        # A reply that is merely vague does not show that the question was one for memory.
        admits = is_blank and leads.tone.blankness == "admission"
        doubt = None if admits and leads.tone.objects < CLEAR and leads.tone.is_open else _NOTHING_FOUND
        found = diagnose(self.services, history, exchange.turn, "question", text, self.meaning, doubt=doubt)
        if doubt is None:
            return found
        return structs.replace(
            found, summary=doubt, evidence=(), candidates=(), ruled_out=(), advice=_NAME_IT
        )

    def _answered(self, history: History, exchange: Exchange, text: str, answer: Answer | None) -> Diagnosis:
        doubt = _MAY_NOT_BE_IT if answer and answer.fit < ANSWERS else None
        asked: Asking = "question" if is_question(text) and OPEN_QUESTION.search(text) else "topic"
        found = answer and as_fact(answer.known, exchange, self.knowledge(exchange), self.meaning).text
        return diagnose(
            self.services, history, exchange.turn, asked, text, self.meaning, found=found, doubt=doubt
        )


def has_failed(verdict: str) -> bool:
    return verdict in VERDICTS and VERDICTS[verdict].tier is not None


def _is_fault(lead: Lead, verdict: str) -> bool:
    if lead.asked == "expect":
        return has_failed(verdict)
    return verdict in _SELF_EVIDENT or (verdict == "poisoned" and lead.signal != "contradiction")


def _may_be_fault(lead: Lead, found: Diagnosis) -> bool:
    """Without a recording, a turn that plainly failed may leave open which tier it was."""
    if found.verdict != "unsure" or not found.candidates:
        return False
    if lead.asked == "wrong":
        return lead.signal != "contradiction" and _is_fault(lead, found.candidates[0])
    return "never-said" not in found.candidates[:1] and any(map(has_failed, found.candidates))


def _unasked(history: History, turn: int) -> Exchange:
    """What stands for a turn in a thread that has no user message."""
    its = history.thread
    return Exchange(
        source=its.source, thread=its.id, turn=turn, owner=its.owner, at=its.updated_at, question="", reply=""
    )
