"""The words of a statement that tell it from others: its names and numbers, or else one key word."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tierscope.probe.answers import contains
from tierscope_core.text import vocabulary
from tierscope_core.text.statements import read
from tierscope_core.text.terms import (
    framing_terms,
    is_number,
    is_question,
    sentences,
    stems,
    term_set,
    tokens,
)

_IDLE = vocabulary.LIGHT | vocabulary.CHANGE | vocabulary.FILLERS | vocabulary.LIKING | vocabulary.CHOICE
_IDLE |= vocabulary.RELATIVE_TIME | vocabulary.LIMITERS | vocabulary.SPEAKER
_REJECTED = ("over", "than")
"""What follows these was not chosen."""
_EDGES = re.compile(r"^\W+|(?:['’]s)?[^\w\u0900-\u0dff]*$")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f]{2,}|[\u30a0-\u30ff]{2,}|[\u3400-\u9fff]{2,}|[\uac00-\ud7af]{2,}")
_KATAKANA = re.compile(r"[\u30a1-\u30fa\u30fc]{3,}")
_LONGEST = 60


class Value(NamedTuple):
    text: str
    """As it was written, since answers are matched letter by letter."""
    terms: frozenset[str]


Fits = Callable[[Value], bool]


class _Token(NamedTuple):
    value: Value
    before: str
    """The word before it, if no punctuation is between them."""
    opens: bool
    """It starts its sentence, so a capital means nothing."""


def exact_values(text: str, owner: str | None, fits: Fits, beside: Sequence[str] = ()) -> list[Value]:
    """Its names, dates and long numbers that fit, or else its short numbers.

    Of a name in several words, one is enough. The texts `beside` it show whether its first word is a name.
    """
    names = {each.value.text for other in beside for each in _tokens(other) if not each.opens}
    idle = framing_terms(owner) | stems(vocabulary.PEOPLE | vocabulary.SPEAKER)
    runs: list[list[Value]] = []
    short = []
    for value, before, opens in _tokens(text):
        if not (value.terms and fits(value)):
            continue
        if any(map(is_number, value.terms)):
            if len(value.text) > 2 and is_number(value.text):
                runs.append([value])
            elif value.text.casefold() not in ("one", "first", "second"):
                short.append(value)
        elif value.text[0].isupper() and not value.terms <= idle:
            if opens and value.text not in names and not value.text.isupper():
                continue
            if runs and runs[-1][-1].text == before and not is_number(before):
                runs[-1].append(value)
            elif len(value.text) > 2:
                runs.append([value])
    found = [next((value for value in run if len(value.text) > 3), run[0]) for run in runs]
    if any(is_number(value.text) for value in found):  # Then "VAT" or "PIN" is only its label.
        found = [value for value in found if not (value.text.isalpha() and value.text.isupper())]
    return [*dict.fromkeys(found or short)]


def key_word(text: str, owner: str | None, fits: Fits) -> Value | None:
    """The first word that is said of the subject and is not its verb: "window" in "prefers window seats"."""
    statement, idle = read(text, owner), framing_terms(owner) | stems(_IDLE)
    verbs, ranked = stems(vocabulary.AVERSION) | {statement.verb}, []
    for value, before, opens in _tokens(text):
        # Without a verb, "allergic to nuts" and "sizes in inches" open with what stands for one.
        is_head = opens and not statement.verb and bool(statement.roles)
        for each in _pieces(value):
            if each.terms - idle and (len(each.text) > 2 or not each.text.isascii()) and fits(each):
                is_rejected = any(statement.roles.get(term) in _REJECTED for term in each.terms)
                is_subject = not each.terms.isdisjoint(statement.subject)
                # "My" and "the" mark what the statement is about, and not what it says of that.
                is_given = before.casefold() in vocabulary.DETERMINERS - {"a", "an"}
                is_verb = is_head or not verbs.isdisjoint(each.terms)
                ranked.append(((is_rejected, is_subject, is_given, is_verb), each))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _pieces(value: Value) -> list[Value]:
    """Text without spaces has no words to go by. A loanword tells most, and then its last characters."""
    runs = _UNSPACED.findall(value.text)
    if not runs:
        return [] if re.match(r"[\u3040-\u30ff\u3400-\u9fff]", value.text) else [value]
    pairs = [run[at : at + 2] for run in runs for at in range(len(run) - 1)]
    return [Value(piece, term_set(piece)) for piece in reversed([*pairs, *_KATAKANA.findall(value.text)])]


def _tokens(text: str) -> Iterator[_Token]:
    """Of a question with its answer, only the answer's."""
    every = sentences(text)
    for sentence in [each for each in every if not is_question(each)] or every:
        before, opens, is_labelled = "", True, False
        for chunk, following in pairwise([*sentence.split(), ""]):
            # A capital after a label's colon means nothing either, unless the name goes on.
            opens = opens or (is_labelled and following[:1].islower())
            is_labelled = chunk.endswith(":")
            for token, its_terms in tokens(chunk):
                # The judge drops accents, and writes number words as digits.
                written = _EDGES.sub("", token if contains(chunk, token) else chunk[: 2 * _LONGEST])
                if 0 < len(written) <= _LONGEST:
                    yield _Token(Value(written, frozenset(its_terms)), before, opens)
                before, opens = written if chunk[-1].isalnum() else "", False
