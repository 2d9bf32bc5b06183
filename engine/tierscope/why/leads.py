"""What a turn itself suggests went wrong. A lead is only a guess, until a diagnosis bears it out."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tierscope.ledger.losses import withdraws
from tierscope.why.answers import Answer, answer_to, as_fact, gives
from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope.why.repeats import repeated
from tierscope.why.replies import Reply
from tierscope.why.results import Signal
from tierscope.why.tone import CLEAR, FAINT, LIKELY, PLAIN, Tone
from tierscope.why.verdicts import Asked
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.misstatements import is_against
from tierscope_core.text.questions import ANSWERS, MAY_ANSWER, SURELY_ANSWERS, Question
from tierscope_core.text.statements import statements, values_of
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, term_set


class Lead(NamedTuple):
    signal: Signal
    asked: Asked
    text: str


class Leads:
    def __init__(self, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> None:
        self._exchange, self._knowledge, self._meaning = exchange, knowledge, meaning
        self.tone = Tone(exchange)
        self._reply = Reply(exchange, knowledge, meaning, is_of_oneself=self.tone.is_of_oneself)

    def signalled(self) -> Iterator[Lead]:
        """Those that go nearest to the root of a fault come first."""
        if not self._exchange.reply or withdraws(self._exchange.question):
            return
        reaction, reply, is_blank = self._reaction, self._reply, self.tone.is_blank >= CLEAR
        noticed = reaction or "contradiction"
        claims = [Lead(noticed, "wrong", claim) for claim in reply.claims(is_disputed=reaction is not None)]
        yield from () if is_blank else claims
        if self.tone.objects >= CLEAR:
            yield from (Lead(reaction or "complaint", "wrong", clause) for clause in reply.disputed())
        if reaction and self._repeated:
            yield self._missed(self.tone.blankness if is_blank else reaction, self._repeated)
        answer = self.answer if self._may_need_an_answer else None
        # Only an agent that plainly lacked the answer shows that it may have been the second best.
        # So does the loss of one item of a list.
        others = [each for each in answer.others if is_blank or self._was_lost(each)] if answer else []
        for each in (answer, *others) if answer else ():
            if signal := self._unanswered(each):
                yield self._missed(signal, each.known)
        yield from claims if is_blank else ()
        yield from (self._missed(noticed, known) for known in reply.contradicted())
        if reaction == "complaint" and not (answer and answer.fit >= ANSWERS):
            yield from (self._missed(reaction, known) for known in reply.touched())
        if self.tone.objects >= CLEAR:
            yield from (Lead(reaction or "complaint", "expect", known.text) for known in reply.conditions())

    @cached_property
    def hints(self) -> list[str]:
        """An admission or a complaint may name the topic better than the question did."""
        return [*self.tone.blank_words, *[self._exchange.reaction] * (self._reaction == "complaint")]

    @cached_property
    def answer(self) -> Answer | None:
        """What memory held on the question."""
        tone = self.tone
        found = None if tone.is_of_the_world else self._best_fitting
        if found is None or self._is_news(found):
            return None
        if tone.recalls >= CLEAR or tone.objects >= FAINT:
            return found
        if tone.is_blank >= CLEAR and tone.asks_for_a_value and self._was_at_hand(found):
            return found
        # With no sign that the user leans on memory, "locker code?" must be answered in so many words.
        is_standing = (found.known.kind != "tool" or tone.recalls >= FAINT) and not found.known.is_an_event
        is_personal = tone.is_of_oneself or any("your" in hint.lower() for hint in self.hints)
        return found if is_standing and (is_personal or found.fit >= SURELY_ANSWERS) else None

    def _was_at_hand(self, found: Answer) -> bool:
        """A tool's result in this very thread, or a statement that the question seems to look back at."""
        said, exchange = found.known.said, self._exchange
        if found.known.kind == "tool":
            is_here = said is not None and said.thread == exchange.thread
            return is_here and not exchange.results and found.fit >= SURELY_ANSWERS
        return self.tone.recalls >= FAINT and found.fit >= ANSWERS

    @cached_property
    def _best_fitting(self) -> Answer | None:
        return answer_to(self._exchange.question, self._exchange, self._knowledge, self._meaning, self.hints)

    @property
    def needed(self) -> Answer | None:
        """What the turn most likely needed of memory, whether or not it failed."""
        if self._repeated:
            return Answer(self._repeated, 1)
        answer = self.answer
        if answer is None and self.tone.is_open and not self.tone.is_of_the_world:
            faint = self._best_fitting
            answer = None if faint is None or self._is_news(faint) else faint
        if not self.tone.is_open or self._reaction:
            return answer and answer._replace(fit=min(answer.fit, MAY_ANSWER))
        if self._used_for(answer) or (
            self.tone.is_blank < FAINT and not (answer and answer.fit >= SURELY_ANSWERS)
        ):
            given = [*self._reply.used(), *filter(self._is_given, [answer.known] if answer else [])]
            if given:
                return Answer(max(given, key=lambda each: each.kind == "fact"), ANSWERS)
        return answer

    @property
    def _may_need_an_answer(self) -> bool:
        """Reading memory by meaning is slow, so a turn with no mark on it must share the answer's words."""
        exchange, knowledge, tone = self._exchange, self._knowledge, self.tone
        if tone.is_of_the_world or (tone.objects_already >= CLEAR and tone.is_blank < CLEAR):
            return False
        if max(tone.is_blank, tone.objects, tone.recalls) >= CLEAR:
            return True
        if tone.recalls >= FAINT and tone.asks_for_a_value:
            return True
        question = Question(exchange.question, knowledge.owner)
        return any(
            question.fit(each.statement, None) >= ANSWERS
            for each in knowledge.sharing(question.terms, exchange)
            if not (each.is_an_event or is_asking(each, exchange))
        )

    @cached_property
    def _repeated(self) -> Known | None:
        found = repeated(self._exchange, self._knowledge, self._meaning, self.tone)
        # A user who objects to a fact that the reply gave names it only to deny it.
        is_denied = found and found.kind == "fact" and self.tone.objects >= CLEAR and self._is_given(found)
        return None if is_denied else found

    @cached_property
    def _reaction(self) -> Signal | None:
        if self._repeated:
            corrects = self.tone.objects >= CLEAR or self._reply.other_value(self._repeated)
            return "correction" if corrects else "repeat"
        if self.tone.objects < LIKELY:
            return None
        return "correction" if any(map(values_of, statements(self._exchange.reaction))) else "complaint"

    def _unanswered(self, answer: Answer) -> Signal | None:
        """The signal, if the reply lacks what memory held on the question."""
        fit, known, tone = answer.fit, answer.known, self.tone
        if fit < MAY_ANSWER or self._is_given(known) or self._is_stated(known):
            return None
        if self._used_for(answer):
            return "contradiction" if tone.asks_for_a_value and self._was_lost(answer) else None
        if fit < ANSWERS:
            return tone.blankness if tone.is_blank >= PLAIN and tone.recalls >= CLEAR else None
        is_sure, blank = fit >= SURELY_ANSWERS, tone.blankness if tone.is_blank >= CLEAR else None
        if self._reaction == "complaint" or (tone.objects >= FAINT and fit >= SURELY_ANSWERS - 0.1):
            return blank or self._reaction or "complaint"
        is_plain = tone.is_blank >= PLAIN and tone.recalls >= FAINT / 2
        is_vague = tone.is_blank >= FAINT and (is_sure or tone.asks_for_a_value or is_plain)
        if not (is_sure or is_vague or tone.recalls >= FAINT):
            return None
        if blank or any(not self._knowledge.memory.is_echo(each) for each in self._exchange.results):
            return blank  # Where a tool answered, the question was not for memory.
        if self._reply.other_value(known):
            return "contradiction" if tone.is_open or tone.recalls >= FAINT / 2 else None
        lacks_a_value = tone.asks_for_a_value and values_of(known.statement)
        evades = is_vague or (is_sure and (lacks_a_value or max(tone.recalls, tone.is_blank) >= FAINT / 2))
        return tone.blankness if tone.is_open and evades else None

    def _used_for(self, answer: Answer | None) -> bool:
        """Whether the reply gives a statement that answers as well, where this one has no value to miss."""
        if answer is None or self.tone.is_blank >= CLEAR or values_of(answer.known.statement):
            return False
        question = Question(self._exchange.question, self._knowledge.owner)
        return any(
            question.fit(each.statement, self._meaning) >= answer.fit - 0.2 for each in self._reply.used()
        )

    def _missed(self, signal: Signal, known: Known) -> Lead:
        return Lead(signal, "expect", as_fact(known, self._exchange, self._knowledge, self._meaning).text)

    def _was_lost(self, answer: Answer) -> bool:
        if answer.fit < SURELY_ANSWERS:
            return False
        version = as_fact(answer.known, self._exchange, self._knowledge, self._meaning).version
        return bool(version and version.had_ended(self._exchange.at))

    def _is_given(self, known: Known) -> bool:
        return gives(self._exchange, known, self._knowledge, self._meaning)

    def _is_stated(self, known: Known) -> bool:
        """Whether the user has just said it themselves."""
        question = self._exchange.question
        stated = term_set(" ".join(each for each in sentences(question) if not is_question(each)))
        values, shared = values_of(known.statement) & known.telling, known.telling & stated
        has_the_point = values <= stated if values else 2 * len(shared) >= len(known.telling)
        is_the_denial = shared and is_against(known.statement) and is_negated(question)
        return not self.tone.is_open and bool(has_the_point or is_the_denial or any(map(is_number, shared)))

    def _is_news(self, found: Answer) -> bool:
        """Whether the agent asked, and was then told something that memory did not have."""
        if self.tone.is_blank < CLEAR or self.tone.objects >= FAINT or self._repeated:
            return False
        question = Question(self._exchange.question, self._knowledge.owner, self.hints)
        return any(
            question.fit(told, self._meaning) > found.fit
            for told in statements(self._exchange.reaction)[:2]
            if values_of(told) and values_of(told).isdisjoint(found.known.statement.terms)
        )
