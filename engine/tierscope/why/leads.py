"""What a turn itself suggests went wrong. A lead is only a guess, until a diagnosis bears it out."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tierscope.why.answers import Answer, answer_to, gives, other_value
from tierscope.why.doubtful import doubtful_claims
from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope.why.results import Signal
from tierscope.why.verdicts import Asked
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.misstatements import is_against, is_of_another
from tierscope_core.text.paraphrases import weighed
from tierscope_core.text.query import Query
from tierscope_core.text.speech_acts import Speaker, chances
from tierscope_core.text.statements import read, statements
from tierscope_core.text.support import support
from tierscope_core.text.terms import is_question, sentences, term_set
from tierscope_core.text.thresholds import LIKELY, NEARLY_SURE, UNRELATED

_SENTENCES = 6
_CLEAR, _FAINT = 0.5, 0.2
"""The chances from which a speech act counts by itself, and beside other signs."""


class Lead(NamedTuple):
    signal: Signal
    asked: Asked
    text: str


class Leads:
    def __init__(self, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> None:
        self._exchange, self._knowledge, self._meaning = exchange, knowledge, meaning
        self._owner = knowledge.owner
        self.admits = _likeliest("assistant", exchange.reply, "admission")
        self.is_blank = _likeliest("assistant", exchange.reply, "admission", "dodge")
        self.objects = _likeliest("user", exchange.reaction, "objection")
        self.recalls = _likeliest("user", exchange.question, "recall")

    def signalled(self) -> Iterator[Lead]:
        """The leads that a signal backs, those that go nearest to the root of a fault first."""
        exchange = self._exchange
        for claim in doubtful_claims(exchange, self._knowledge, self._meaning):
            yield Lead(self._reaction or "contradiction", "wrong", claim)
        if (repeated := self._repeated) and (signal := self._blank_reply or self._reaction):
            yield Lead(signal, "expect", repeated.text)
        if self._may_have_failed and (answer := self.answer) and (signal := self._unanswered(answer)):
            yield Lead(signal, "expect", answer.text)
        if shunned := self._shunned():
            yield Lead(self._reaction or "contradiction", "expect", shunned.text)
        if self.objects >= _CLEAR:
            for sentence in sentences(exchange.reply)[:3]:
                if not is_question(sentence):
                    yield Lead(self._reaction or "complaint", "wrong", sentence)

    @cached_property
    def answer(self) -> Answer | None:
        """What memory held on the question. An admission or a complaint may name the topic better."""
        exchange = self._exchange
        hints = [
            sentence
            for sentence in sentences(exchange.reply)[:_SENTENCES]
            if chances("assistant", sentence)["answer"] < _CLEAR
        ]
        hints += [exchange.reaction] if self.objects >= _CLEAR else []
        return answer_to(exchange.question, exchange, self._knowledge, self._meaning, hints)

    @property
    def needed(self) -> Answer | None:
        """What the turn most likely needed of memory, where nothing shows that it failed."""
        if self._repeated:
            return Answer(self._repeated, is_sure=True)
        return self.answer

    def asks(self, text: str) -> bool:
        """Whether this part of the user's message asks for something, and does not state it."""
        return any(map(is_question, sentences(text))) or (
            text.strip() == self._exchange.question.strip()
            and (_likeliest("user", text, "recall") >= _FAINT or self.is_blank >= _CLEAR)
        )

    @property
    def _may_have_failed(self) -> bool:
        return max(self.is_blank, self.objects, self.recalls) >= _CLEAR and bool(self._exchange.reply)

    @property
    def _blank_reply(self) -> Signal | None:
        if self.is_blank < _CLEAR:
            return None
        return "admission" if 2 * self.admits >= self.is_blank else "dodge"

    @cached_property
    def _reaction(self) -> Signal | None:
        reaction = self._exchange.reaction
        if self.objects < _CLEAR:
            return "repeat" if self._repeated else None
        corrects = self._repeated or any(each.values for each in statements(reaction))
        return "correction" if corrects else "complaint"

    def _unanswered(self, answer: Answer) -> Signal | None:
        """The signal, if the reply lacks what memory held on the question."""
        exchange = self._exchange
        if gives(exchange, answer.known, self._knowledge, self._meaning):
            return None
        if self.objects >= _CLEAR:
            return self._blank_reply or self._reaction
        if not answer.is_sure or self.recalls < _FAINT:
            return None
        if self._blank_reply:
            return self._blank_reply
        if other_value(exchange, answer.known):
            return "contradiction"
        return "dodge" if self.is_blank >= _FAINT and is_question(exchange.question) else None

    @cached_property
    def _repeated(self) -> Known | None:
        """What the user's next message says again, and the reply lacks."""
        exchange, knowledge, meaning = self._exchange, self._knowledge, self._meaning
        is_prompted = max(self.objects, self.is_blank) >= _CLEAR
        best: tuple[float, float, Known] | None = None
        for clause in clauses(exchange.reaction)[:_SENTENCES]:
            terms = knowledge.telling(term_set(clause))
            if not terms or (is_question(clause) and not is_prompted):
                continue
            query = Query(clause, self._owner)
            for known in (
                knowledge.likely(terms, exchange) if is_prompted else knowledge.sharing(terms, exchange)
            ):
                if known.kind == "summary":
                    continue
                found = support(query, known.text)
                if is_prompted:
                    found = weighed(query, found, known.text, meaning, scan=True)
                if found.score >= (LIKELY if is_prompted else NEARLY_SURE) and not found.lacks_value:
                    if not gives(exchange, known, knowledge, meaning):
                        best = max(best or (0, 0, known), (found.score, known.at, known), key=lambda b: b[:2])
        if best is None or is_prompted:
            return best and best[2]
        return best[2] if not is_asking(best[2], exchange) and self._bears_on(best[2]) else None

    def _bears_on(self, known: Known) -> bool:
        exchange, meaning = self._exchange, self._meaning
        if known.telling & term_set(f"{exchange.question} {exchange.reply}"):
            return True
        texts = exchange.question, exchange.reply
        return bool(
            meaning and max(alike(meaning, known.text, text, self._owner) for text in texts) >= UNRELATED
        )

    def _shunned(self) -> Known | None:
        """Something that the user avoids, and that the reply offers."""
        exchange, knowledge = self._exchange, self._knowledge
        asked = term_set(exchange.question)
        if any(is_against(each) for each in statements(exchange.reply)):
            return None
        offered = knowledge.telling(term_set(exchange.reply)) - asked
        for known in reversed(knowledge.sharing(offered, exchange)):
            statement = known.statement
            if known.kind == "summary" or is_asking(known, exchange):
                continue
            if offered.intersection(_avoided(known)) and not is_of_another(read("I"), statement):
                later = (k for k in knowledge.sharing(known.telling & offered, exchange) if k.at > known.at)
                if all(is_against(each.statement) for each in later):
                    return known
        return None


def _avoided(known: Known) -> list[str]:
    """The last thing that a short denial or aversion names: "peanuts" in "is allergic to peanuts"."""
    statement = known.statement
    if not is_against(statement) or len(known.telling) > 3 or statement.time != "present":
        return []
    return [term for term in statement.order if term in known.telling][-1:]


def _likeliest(speaker: Speaker, text: str, *acts: str) -> float:
    """The chance that one of the text's first sentences is one of these acts."""
    found = (chances(speaker, sentence) for sentence in sentences(text)[:_SENTENCES])
    return max((sum(map(each.__getitem__, acts)) for each in found), default=0)
