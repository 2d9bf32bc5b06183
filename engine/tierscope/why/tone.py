"""How a turn sounds, before memory is looked at: what the user leans on, and who admits or objects."""

import re
from functools import cached_property

from tierscope.why.answers import asking_part
from tierscope.why.exchanges import Exchange
from tierscope.why.results import Signal
from tierscope_core.text.clauses import clauses
from tierscope_core.text.questions import OPEN_QUESTION
from tierscope_core.text.speech_acts import Speaker, chances
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, term_set

PLAIN, LIKELY, CLEAR, FAINT = 0.85, 0.65, 0.5, 0.2
"""Chances of a speech act. The fainter it is, the better memory must fit the turn."""

_SENTENCES = 5
_IF_OR_WHETHER = re.compile(r"(?:is|are|would|does|should|(?:can|could|do) (?!you))\b", re.IGNORECASE)
_FOR_ADVICE = re.compile(r"\bhow (?:do|can|to|would)\b|\b(?:should|could|can) (?:i|we)\b", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|we|us|our|ours)\b", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)


class Tone:
    def __init__(self, exchange: Exchange) -> None:
        self._question, self._reply = exchange.question, exchange.reply
        self.recalls = _likeliest("user", exchange.question, "recall")
        self.is_blank = _likeliest("assistant", exchange.reply, "admission", "dodge")
        if self.is_blank < CLEAR and self._denies_having_it():
            self.is_blank = CLEAR
        self.objects = _likeliest("user", exchange.reaction, "objection")
        self.objects_already = _likeliest("user", exchange.question, "objection")
        """The chance that the turn only reacts to the one before it."""
        self.is_of_oneself = bool(_FIRST_PERSON.search(exchange.question))

    def asks(self, text: str) -> bool:
        """Whether this part of the user's message asks for something, and does not state it."""
        leans = (
            self.recalls >= FAINT or self.is_blank >= CLEAR or any(map(OPEN_QUESTION.match, clauses(text)))
        )
        return any(map(is_question, sentences(text))) or (leans and text.strip() == self._question.strip())

    def _denies_having_it(self) -> bool:
        """As "There is no code for the gate" does, when the gate's code was asked for."""
        asked = term_set(asking_part(self._question)) if self.asks_for_a_value else ()
        denials = (each for sentence in _ends(self._reply) for each in clauses(sentence) if is_negated(each))
        return len(asked) > 1 and any(term_set(each).issuperset(asked) for each in denials)

    @cached_property
    def is_open(self) -> bool:
        return self.asks(self._question)

    @property
    def asks_for_a_value(self) -> bool:
        return bool(OPEN_QUESTION.search(self._question)) and not _FOR_ADVICE.search(self._question)

    @cached_property
    def blank_words(self) -> list[str]:
        """Where the reply admits or dodges. Of "I have your size, but no address", that is the denial."""
        found = []
        for sentence in _ends(self._reply):
            denials = [*filter(is_negated, clauses(sentence))]
            if 1 - chances("assistant", sentence)["answer"] >= (FAINT if denials else CLEAR):
                found += denials or [sentence]
        return found

    @property
    def blankness(self) -> Signal:
        admits = (
            self.is_blank >= CLEAR and 2 * _likeliest("assistant", self._reply, "admission") >= self.is_blank
        )
        return "admission" if admits or any(map(is_negated, self.blank_words)) else "dodge"

    @cached_property
    def is_of_the_world(self) -> bool:
        """As "Will it rain in Leeds?" is, or "Where is my order 4471?", which brings its own key."""
        asking = [each for each in sentences(self._question) if is_question(each)]
        if self.objects >= CLEAR or not asking:
            return False
        if all(each.casefold().startswith("will ") for each in asking):
            return True
        has_a_key = any(is_number(term) and len(term) > 3 for each in asking for term in term_set(each))
        denials = filter(is_negated, sentences(self._reply))
        admits = self.is_blank >= CLEAR and any(map(_SECOND_PERSON.search, denials))
        return self.recalls < CLEAR and not admits and (has_a_key or all(map(_IF_OR_WHETHER.match, asking)))


def _ends(text: str) -> list[str]:
    """The first and the last sentences."""
    found = sentences(text)
    return found if len(found) <= 2 * _SENTENCES else found[:_SENTENCES] + found[-_SENTENCES:]


def _likeliest(speaker: Speaker, text: str, *acts: str) -> float:
    """The chance that one of the text's sentences is one of these acts."""
    found = (chances(speaker, sentence) for sentence in _ends(text))
    return max((sum(map(each.__getitem__, acts)) for each in found), default=0)
