"""From what the user gives to a diagnosis: find the turn and the text, where either is missing."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from tierscope.context.builder import turn_number
from tierscope.index.passages import said_in
from tierscope.threads.threads import ThreadRef
from tierscope.why.answers import answer_to, is_topic
from tierscope.why.diagnose import diagnose
from tierscope.why.exchanges import Exchange, exchanges
from tierscope.why.knowledge import Knowledge
from tierscope.why.leads import Lead, Leads
from tierscope.why.results import Diagnosis, Signal
from tierscope.why.turn_state import Services
from tierscope.why.verdicts import VERDICTS, Asked
from tierscope_core.errors import InvalidInput, NotFound, Unreadable
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.text.groups import LONGEST_TEXT
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.query import Query
from tierscope_core.text.terms import terms
from tierscope_core.threads import Thread

_MOST_LEADS = 4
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
    """It goes by the index as it stands, so update that first."""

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
        is_question = text.casefold() in exchange.question.casefold() and self.leads(exchange).asks(text)
        if asked == "wrong" or not (is_question or is_topic(Query(text, exchange.owner))):
            return diagnose(self.services, history, turn, asked, text, self.meaning)
        if is_question:
            answer = self.leads(exchange).answer
        else:
            answer = answer_to(text, exchange, self.knowledge(exchange), self.meaning)
        return diagnose(self.services, history, turn, "topic", text, self.meaning, answer=answer)

    def failure(self, thread: Thread, exchange: Exchange) -> Failure | None:
        """The first lead of the turn that the stores bear out. One that they leave open comes last."""
        tried, doubted = set(), None
        for lead in islice(self.leads(exchange).signalled(), _MOST_LEADS):
            if lead.text in tried:
                continue
            tried.add(lead.text)
            found = self._followed(self.services.threads.timeline(thread), exchange, lead)
            if _is_fault(lead, found.verdict):
                return Failure(exchange, lead.signal, found)
            if doubted is None and _may_be_fault(lead, found):
                doubted = Failure(exchange, lead.signal, found)
        return doubted

    def failures(self, thread: Thread, every: list[Exchange]) -> Iterator[Failure]:
        for exchange in every:
            try:
                if found := self.failure(thread, exchange):
                    yield found
            except NotFound:  # The thread was deleted or cut meanwhile.
                return

    def _followed(self, history: History, exchange: Exchange, lead: Lead) -> Diagnosis:
        found = diagnose(self.services, history, exchange.turn, lead.asked, lead.text, self.meaning)
        return structs.replace(found, signal=lead.signal, found=lead.text if lead.asked == "expect" else None)

    def _with_no_text(self, history: History, exchange: Exchange, every: list[Exchange]) -> Diagnosis:
        """`every` are the turns to fall back on, where none was chosen and the last one needs no memory."""
        if not terms(f"{exchange.question} {exchange.reaction}") and not every:
            raise InvalidInput(f"Turn {exchange.turn} has no question to go by. Give --expect or --wrong.")
        if failure := self.failure(history.thread, exchange):
            return failure.diagnosis
        leads = self.leads(exchange)
        if not (leads.asks(exchange.question) and leads.answer):
            earlier = (self.failure(history.thread, each) for each in reversed(every[:-1]))
            if failure := next(filter(None, earlier), None):
                return failure.diagnosis
        question = exchange.question[:LONGEST_TEXT]
        if not terms(question):
            raise InvalidInput(f"Turn {exchange.turn} has no question to go by. Give --expect or --wrong.")
        answer = leads.needed
        return diagnose(self.services, history, exchange.turn, "topic", question, self.meaning, answer=answer)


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
