"""A text cut into sentences, each read for what matching needs."""

import re
from functools import lru_cache
from typing import NamedTuple

from tierscope_core.text import vocabulary
from tierscope_core.text.spellings import respelled
from tierscope_core.text.terms import is_negated, is_number, is_question, sentences, words

_LONGEST = 400
_PIECE = re.compile(
    rf"\S.{{0,{_LONGEST}}}(?:$|(?<=[}}\]],)|(?<=\\n)|(?<=[,;])(?=\s))|\S.{{0,{_LONGEST}}}\S{{0,40}}"
)
_CLAUSE_END = re.compile(r"[,;:](?!\d)|\\n|\s[-–—]\s|\s(?=but\b)")
_FIRST_PERSON = frozenset("i im me my mine we our us".split())


class Phrase(NamedTuple):
    text: str
    start: int
    order: tuple[str, ...]
    terms: frozenset[str]
    numbers: frozenset[str]
    names: frozenset[str]
    denied: frozenset[str]
    """The terms that follow a negation closely."""
    negated: bool
    question: bool
    personal: bool
    """Somebody speaks of themselves."""


@lru_cache(maxsize=4096)
def phrases(text: str) -> tuple[Phrase, ...]:
    """A sentence without an end, such as a line of JSON, is cut into pieces."""
    found, at = [], 0
    for sentence in sentences(text):
        for piece in _PIECE.findall(sentence) if len(sentence) > _LONGEST else [sentence]:
            at = text.find(piece, at)
            found.append(phrase(piece)._replace(start=at))
            at += len(piece)
    return tuple(found)


@lru_cache(maxsize=20_000)
def phrase(text: str) -> Phrase:
    order: list[str] = []
    names: set[str] = set()
    denied: set[str] = set()
    personal, opening, negated = False, True, is_negated(text)
    has_case = not text.isupper()
    for clause in _CLAUSE_END.split(respelled(text)):
        denying = 0
        for written, its_terms in words(clause):
            order += its_terms
            personal = personal or written.lower().replace("’", "'").partition("'")[0] in _FIRST_PERSON
            if written.lower() in vocabulary.CALENDAR or (has_case and written[0].isupper() and not opening):
                names.update(its_terms)
            opening = False
            if negated and is_negated(written):
                denying = 2
            elif denying and its_terms:
                denied.update(its_terms)
                denying -= 1
    numbers = frozenset(filter(is_number, order))
    return Phrase(
        text=text,
        start=0,
        order=tuple(order),
        terms=frozenset(order),
        numbers=numbers,
        names=frozenset(names - numbers),
        denied=frozenset(denied),
        negated=negated,
        question=is_question(text),
        personal=personal,
    )
