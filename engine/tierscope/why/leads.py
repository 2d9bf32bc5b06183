"""What a turn itself suggests went wrong. A lead is only a guess, until a diagnosis bears it out."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tierscope.ledger.losses import withdraws
from tierscope.why.answers import Answer, answer_to, as_fact, gives
from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope.why.repeats import repeated
from tierscope.why.replies import OF_ONESELF, Reply
from tierscope.why.results import Signal
from tierscope.why.verdicts import Asked
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.misstatements import is_against
from tierscope_core.text.questions import ANSWERS, MAY_ANSWER, OPEN_QUESTION, SURELY_ANSWERS, Question
from tierscope_core.text.speech_acts import Speaker, chances
from tierscope_core.text.statements import statements, values_of
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, term_set

_SENTENCES = 5
_PLAIN, _LIKELY, CLEAR, FAINT = 0.85, 0.65, 0.5, 0.2
"""Chances of a speech act. The fainter it is, the better memory must fit the turn."""
_IF_OR_WHETHER = re.compile(r"(?:is|are|would|does|should|(?:can|could|do) (?!you))\b", re.IGNORECASE)
_HOW_TO = re.compile(r"\bhow (?:do|can|to|should|would)\b|\b(?:should|could|can) (?:i|we)\b", re.IGNORECASE)
_OF_THE_USER = re.compile(r"\byour?\b", re.IGNORECASE)


class Lead(NamedTuple):
    signal: Signal
    asked: Asked
    text: str


class Leads:
    def __init__(self, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> None:
        self._exchange, self._knowledge, self._meaning = exchange, knowledge, meaning
        self._reply = Reply(exchange, knowledge, meaning)
        self.is_blank = _likeliest("assistant", exchange.reply, "admission", "dodge")
        self.objects = _likeliest("user", exchange.reaction, "objection")
        self.recalls = _likeliest("user", exchange.question, "recall")

    def signalled(self) -> Iterator[Lead]:
        """Those that go nearest to the root of a fault come first."""
        if not self._exchange.reply or withdraws(self._exchange.question):
            return
        reaction, reply = self._reaction, self._reply
        for claim in reply.claims(only_doubtful=reaction is None):
            yield Lead(reaction or "contradiction", "wrong", claim)
        if reaction and self._repeated:
            yield Lead(self._blank_reply or reaction, "expect", self._worded(self._repeated))
        answer = self.answer if self._may_need_an_answer else None
        for each in (answer, *answer.others) if answer else ():
            if signal := self._unanswered(each):
                yield Lead(signal, "expect", self._worded(each.known))
            if self.is_blank < CLEAR:
                break  # Only an agent that plainly lacked the answer shows that it was another statement.
        for known in reply.contradicted():
            yield Lead(reaction or "contradiction", "expect", self._worded(known))
        if reaction == "complaint" and not (answer and answer.fit >= ANSWERS):
            yield from (Lead(reaction, "expect", self._worded(known)) for known in reply.touched())
        if self.objects >= CLEAR:
            objection = reaction or "complaint"
            yield from (Lead(objection, "wrong", clause) for clause in reply.disputed())
            yield from (Lead(objection, "expect", known.text) for known in reply.conditions())

    @cached_property
    def hints(self) -> list[str]:
        """An admission or a complaint may name the topic better than the question did."""
        found = []
        for sentence in _ends(self._exchange.reply):
            # "I have your size, but no address" names what it has too.
            denials, chance = (
                [*filter(is_negated, clauses(sentence))],
                chances("assistant", sentence)["answer"],
            )
            found += (denials or [sentence]) if 1 - chance >= (FAINT if denials else CLEAR) else []
        return [*found, *[self._exchange.reaction] * (self._reaction == "complaint")]

    @cached_property
    def answer(self) -> Answer | None:
        """What memory held on the question."""
        exchange, hints = self._exchange, self.hints
        if self._is_of_the_world:
            return None
        found = answer_to(exchange.question, exchange, self._knowledge, self._meaning, hints)
        if found is None or self._is_news(found):
            return None
        if self.recalls >= CLEAR or self.objects >= FAINT:
            return found
        # With no sign that the user leans on memory, "locker code?" must be answered in so many words.
        is_standing = found.known.kind != "tool" and not found.known.is_an_event
        speaks_of_the_user = OF_ONESELF.search(exchange.question) or any("your" in h.lower() for h in hints)
        return found if is_standing and (speaks_of_the_user or found.fit >= SURELY_ANSWERS) else None

    def _is_news(self, found: Answer) -> bool:
        """Whether the agent asked, and was then told something that memory did not have."""
        exchange, known = self._exchange, found.known.statement.terms
        if self.is_blank < CLEAR or self.objects >= FAINT or self._repeated:
            return False
        question = Question(exchange.question, self._knowledge.owner, self.hints)
        told = (
            each
            for each in statements(exchange.reaction)[:2]
            if values_of(each) and not values_of(each) & known
        )
        return any(question.fit(each, self._meaning) > found.fit for each in told)

    @property
    def _is_of_the_world(self) -> bool:
        """As "Will it rain in Leeds?" is, or "Where is my order 4471?", which brings its own key."""
        question = self._exchange.question
        asking = [each for each in sentences(question) if is_question(each)]
        if self.objects >= FAINT or not asking:
            return False
        if all(each.casefold().startswith("will ") for each in asking):
            return True
        has_a_key = any(is_number(term) and len(term) > 3 for each in asking for term in term_set(each))
        admits = self.is_blank >= CLEAR and any(
            _OF_THE_USER.search(each) for each in sentences(self._exchange.reply) if is_negated(each)
        )
        return self.recalls < CLEAR and not admits and (has_a_key or all(map(_IF_OR_WHETHER.match, asking)))

    @property
    def needed(self) -> Answer | None:
        """What the turn most likely needed of memory, whether or not it failed."""
        if self._repeated:
            return Answer(self._repeated, 1)
        answer = self.answer
        if not self.asks(self._exchange.question) or self._reaction:
            return answer and answer._replace(fit=min(answer.fit, MAY_ANSWER))
        if self.is_blank < FAINT and not (answer and answer.fit >= SURELY_ANSWERS):
            given = [*self._reply.used(), *filter(self._is_given, [answer.known] if answer else [])]
            if given:
                return Answer(max(given, key=lambda each: each.kind == "fact"), ANSWERS)
        return answer

    def asks(self, text: str) -> bool:
        """Whether this part of the user's message asks for something, and does not state it."""
        is_all = text.strip() == self._exchange.question.strip()
        return any(map(is_question, sentences(text))) or (
            is_all and (self.recalls >= FAINT or self.is_blank >= CLEAR or bool(OPEN_QUESTION.search(text)))
        )

    @property
    def _may_need_an_answer(self) -> bool:
        """Reading memory by meaning is slow, so a turn with no mark on it must share the answer's words."""
        if max(self.is_blank, self.objects, self.recalls) >= CLEAR:
            return True
        exchange, knowledge = self._exchange, self._knowledge
        if self._is_of_the_world:
            return False
        question = Question(exchange.question, knowledge.owner)
        known = (
            each
            for each in knowledge.sharing(question.terms, exchange)
            if not (each.is_an_event or is_asking(each, exchange))
        )
        return any(question.fit(each.statement, None) >= ANSWERS for each in known)

    @property
    def _blank_reply(self) -> Signal | None:
        return self._blankness if self.is_blank >= CLEAR else None

    @property
    def _blankness(self) -> Signal:
        reply = self._exchange.reply
        denies = any(is_negated(hint) and hint in reply for hint in self.hints)
        admits = self.is_blank >= CLEAR and 2 * _likeliest("assistant", reply, "admission") >= self.is_blank
        return "admission" if denies or admits else "dodge"

    @cached_property
    def _reaction(self) -> Signal | None:
        if self._repeated:
            corrects = self.objects >= CLEAR or self._reply.other_value(self._repeated)
            return "correction" if corrects else "repeat"
        if self.objects < _LIKELY:
            return None
        return "correction" if any(map(values_of, statements(self._exchange.reaction))) else "complaint"

    def _unanswered(self, answer: Answer) -> Signal | None:
        """The signal, if the reply lacks what memory held on the question."""
        fit, exchange = answer.fit, self._exchange
        if fit < MAY_ANSWER or self._is_given(answer.known) or self._is_stated(answer.known):
            return None
        if fit < ANSWERS:
            is_plain = self.is_blank >= _PLAIN and self.recalls >= CLEAR
            return self._blank_reply if is_plain else None
        if self._reaction == "complaint" or (self.objects >= FAINT and fit >= SURELY_ANSWERS - 0.1):
            return self._blank_reply or self._reaction or "complaint"
        is_open = self.asks(exchange.question)
        asks_what = is_open and bool(OPEN_QUESTION.search(exchange.question))
        if self.recalls < FAINT and fit < SURELY_ANSWERS and not (asks_what and self.is_blank >= FAINT):
            return None
        if self._blank_reply:
            return self._blank_reply
        if any(not self._knowledge.memory.is_echo(each) for each in exchange.results):
            return None  # The question was for a tool, and not for memory.
        if self._reply.other_value(answer.known):
            return "contradiction" if is_open or self.recalls >= FAINT / 2 else None
        wants_a_value = (
            asks_what and values_of(answer.known.statement) and not _HOW_TO.search(exchange.question)
        )
        is_evasive = self.is_blank >= FAINT or (
            fit >= SURELY_ANSWERS and (wants_a_value or max(self.recalls, self.is_blank) >= FAINT / 2)
        )
        return self._blankness if is_open and is_evasive else None

    def _worded(self, known: Known) -> str:
        return as_fact(known, self._exchange, self._knowledge, self._meaning).text

    def _is_stated(self, known: Known) -> bool:
        """Whether the user has just said it themselves."""
        question = self._exchange.question
        stated = term_set(" ".join(each for each in sentences(question) if not is_question(each)))
        values, shared = values_of(known.statement) & known.telling, known.telling & stated
        has_the_point = values <= stated if values else 2 * len(shared) >= len(known.telling)
        is_the_denial = shared and is_against(known.statement) and is_negated(question)
        return not self.asks(question) and bool(has_the_point or is_the_denial or any(map(is_number, shared)))

    def _is_given(self, known: Known) -> bool:
        return gives(self._exchange, known, self._knowledge, self._meaning)

    @cached_property
    def _repeated(self) -> Known | None:
        return repeated(self._exchange, self._knowledge, self._meaning, self.objects, self.is_blank)


def _ends(text: str) -> list[str]:
    """The first and the last sentences."""
    found = sentences(text)
    return found if len(found) <= 2 * _SENTENCES else found[:_SENTENCES] + found[-_SENTENCES:]


def _likeliest(speaker: Speaker, text: str, *acts: str) -> float:
    """The chance that one of the text's sentences is one of these acts."""
    found = (chances(speaker, sentence) for sentence in _ends(text))
    return max((sum(map(each.__getitem__, acts)) for each in found), default=0)
