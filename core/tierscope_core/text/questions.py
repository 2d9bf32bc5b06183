"""The judge's third question: does this statement answer that question?

Likeness is not enough, since "my passport number" is very like "my loyalty number". So the statement must
speak of the very thing that is asked for, and add a value of the kind that is wanted.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean

from tierscope_core.text import vocabulary
from tierscope_core.text.likeness import Meaning, alike, can_tell
from tierscope_core.text.statements import ATTRIBUTES, CLOCK, DATE, NAME, Statement, read, values_of
from tierscope_core.text.terms import framing_terms, is_number, sentences, stems, term_set
from tierscope_core.text.words import Word, words

SURELY_ANSWERS, ANSWERS, MAY_ANSWER, TOUCHES = 0.6, 0.36, 0.27, 0.18
"""The fits at which each begins."""

_WHEN = re.compile(
    r"\b(?:when\b(?! (?:i|we|it|you|he|she|they)\b)|(?:what|which) (?:time|day|date|month|year))"
)
OPEN_QUESTION = re.compile(r"\b(?:what|which|who|when|where|how)s?\b", re.IGNORECASE)
_WHO = re.compile(r"\b(?:who|whom|name|called)\b")
_HOW_MANY = re.compile(
    r"\bhow (?:many|much|old|long|big|tall|far)\b|\b(?:number|code|id|reference|dose|my (?:\w+ ){1,3}time)\b"
)
_POINTING = vocabulary.OWN | vocabulary.word_set(
    "your which what whose much many the that user customer his her their"
)
_NUMBERED = vocabulary.word_set("number code id reference date name")
_MEASURES = vocabulary.word_set("size length width height depth weight age price cost speed")
_INDEFINITE = vocabulary.word_set("a an any no")
_SAME_WORD, _OF_A_KIND = 0.6, 0.45
"""Cosines of two single words, from which one stands for the other, and from which it may be of that kind."""
_ALIKE_AT_MOST = 0.55
_NAMED, _WORD_SHARED, _HALF_NAMED, _OTHER_KIND, _OTHER_PERSON = 0.25, 0.08, 0.125, 0.3, 0.15


class Question:
    """`hints` are other words for what is asked, such as the reply's "I don't have your shoe size"."""

    def __init__(self, text: str, owner: str | None, hints: Sequence[str] = ()) -> None:
        self._text, self._owner, self._whole = text, owner, " ".join([text, *hints])
        self._idle = stems(vocabulary.LIGHT | vocabulary.CHANGE | vocabulary.CHOICE) | framing_terms(owner)
        self.asked = read(text, owner)
        hinted = [thing for each in hints for thing in self._things_in(words(each), _POINTING | _INDEFINITE)]
        self._things = [*self._things_in(words(text)), *hinted]
        self._loose = [] if any(self._things_in(words(text))) else self._telling(words(text))
        """Where it points at nothing, as "locker combo?" does, all its words together may name a thing."""
        asking = (each for each in sentences(text) if OPEN_QUESTION.search(each))
        self._needed = [thing for each in asking for thing in islice(self._things_in(words(each)), 1)]
        """An open question needs the first thing that it points at: "what pressure", not "my tyres"."""
        self.terms = (
            term_set(text).union(*(word.terms for each in (*self._things, self._loose) for word in each))
            - self._idle
        )
        """What an answer is likely to share with it."""
        self._is_numbered = any(
            thing[-1].base in _NUMBERED - {"name", "date"} for thing in self._things if thing
        )
        lowered = text.casefold()
        self._asks_who = lowered.startswith("who ") and " is " not in lowered
        self._wants = [bool(pattern.search(lowered)) for pattern in (_WHEN, _WHO, _HOW_MANY)]

    def fit(self, said: Statement, meaning: Meaning | None) -> float:
        values, asked = values_of(said), self.asked
        if said.question or not said.terms - asked.terms - self._idle:
            return 0
        if not can_tell(meaning, self._text, said.text):
            meaning = None
        shared = len(self.terms & _spoken_of(said)) / (len(self.terms) or 1)
        fit = alike(meaning, self._whole, said.text, self._owner) if meaning else shared * 2 / 3
        if fit < MAY_ANSWER - _NAMED and not shared:
            return fit
        by_word = meaning if fit >= MAY_ANSWER / 2 else None
        naming = [self._naming(thing, said, by_word) for thing in self._things]
        naming.append(max(0, self._naming(self._loose, said, by_word)))
        fit += _WORD_SHARED * shared
        if 1 not in naming:
            is_of_another_sort = self._is_numbered and _NUMBERED.isdisjoint(said.spelled)
            fit = min(fit, _ALIKE_AT_MOST) - _OTHER_KIND if -1 in naming or is_of_another_sort else fit
        elif all(self._naming(thing, said, by_word, _OF_A_KIND) == 1 for thing in self._needed):
            fit += _NAMED
        else:
            fit -= _HALF_NAMED
        people = stems(vocabulary.KIN)
        fit -= _OTHER_PERSON * bool(people.intersection(said.subject) - self.terms)
        is_known_already = (
            bool(values) and values <= asked.terms and self.terms.isdisjoint(said.terms - values)
        )
        return (
            min(fit, _ALIKE_AT_MOST) - _OTHER_KIND if self._lacks_the_kind(said) or is_known_already else fit
        )

    def _things_in(self, found: Sequence[Word], pointing: frozenset[str] = _POINTING) -> Iterator[list[Word]]:
        """The words of each thing that is pointed at: "my usual seat", "which insurer", "Jo's birthday"."""
        for at, word in enumerate(found):
            if word.base in pointing or word.possessive:
                end = at + 1
                while end < len(found) and (found[end].terms or found[end].base in vocabulary.FILLERS):
                    end += 1
                    if found[end - 1].pause:
                        break
                phrase = found[at + (word.base in pointing) : end]
                if thing := self._telling(phrase):
                    yield [*thing, *(each for each in phrase[-1:] if each.base in _NUMBERED)]

    def _telling(self, found: Sequence[Word]) -> list[Word]:
        idle = self._idle | stems(vocabulary.KINDS_OF_VALUE)
        return [word for word in found if word.terms and not idle.issuperset(word.terms)]

    def _naming(
        self, thing: Sequence[Word], said: Statement, meaning: Meaning | None, enough: float = _SAME_WORD
    ) -> int:
        """1 if the statement names the thing, -1 if it names only a part and so another thing, else 0."""
        spoken_of, own = _spoken_of(said), self._telling(said.words)
        # "Number" says nothing by itself, but two numbers with other words before them are two things.
        thing = [word for word in thing if word.base not in _NUMBERED or word.base in said.spelled]
        if len(thing) > 1 and thing[-1].base in _MEASURES and any(word.number for word in said.words):
            thing = thing[:-1]  # "A 54cm frame" gives the frame size without that word.
        near = [
            max((meaning(word.base, other.base) or 0 for other in own if not other.number), default=0)
            if meaning and spoken_of.isdisjoint(word.terms)
            else float(not spoken_of.isdisjoint(word.terms))
            for word in thing
        ]
        if not near:
            return 0
        if min(near) >= (_SAME_WORD if max(near) == 1 else enough) or (len(near) > 2 and fmean(near) >= 0.75):
            return -1 if self._only_describes(thing[-1], said) else 1
        return -1 if max(near) == 1 else 0

    def _only_describes(self, word: Word, said: Statement) -> bool:
        """Whether the word only narrows the statement's subject, as "dog" does in "dog walker: Femi"."""
        subject = [term for term in said.subject if term not in self._idle | stems(vocabulary.KINDS_OF_VALUE)]
        return (
            not self._asks_who
            and said.roles.keys().isdisjoint(subject[-1:])
            and word.terms[-1] in subject[:-1]
            and subject[-1] not in self.terms | values_of(said)
        )

    def _lacks_the_kind(self, said: Statement) -> bool:
        news = said.terms - self.asked.terms
        has_number = any(map(is_number, news))
        is_a_day = any(len(term) < 3 for term in filter(is_number, news))
        has_date = is_a_day or bool(news & (said.of_kind(DATE, CLOCK) | stems(vocabulary.RELATIVE_TIME)))
        opens_with_name = any(w.capital and news.intersection(w.terms, said.subject) for w in said.words[:1])
        has_name = (
            bool(news & said.of_kind(NAME)) or opens_with_name or (said.text.islower() and len(news) < 4)
        )
        given = has_date, has_name, has_number
        return any(self._wants) and not any(map(all, zip(self._wants, given, strict=True)))


def _spoken_of(said: Statement) -> frozenset[str]:
    """Who "moved to Rome" also says where they "live"."""
    return term_set(said.text).union(
        said.terms, *(ATTRIBUTES[kind] for kind, _ in said.values if kind in ATTRIBUTES)
    )
