"""The one reader: a sentence as a subject, a topic, values, a denial and a time.

In "My sister does not pay $900 rent", the subject is "sister", the topic "sister pay rent", the value 900 of
the kind money, the denied term "pay", and the time the present. It goes by word order and by closed classes
of words, so it reads plain sentences well and long ones roughly.
"""

import re
import string
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from tierscope_core.text import vocabulary
from tierscope_core.text.terms import framing_terms, is_number, is_question, sentences, stems, terms
from tierscope_core.text.words import Word, words

Time = Literal["past", "present", "future"]
"""The future includes what only might be."""

NAME, DATE, CLOCK, MONEY, NUMBER = "(name)", "(date)", "(time)", "(money)", "(number)"
"""Kinds of value. An amount's kind is its unit, and one of `ATTRIBUTES` is a kind too."""

_ATTRIBUTES = {(terms(verb)[0], after): name for (verb, after), name in vocabulary.ATTRIBUTES.items()}
ATTRIBUTES = {
    name: {verb for (verb, _), its in _ATTRIBUTES.items() if its == name}.union(terms(name))
    for name in _ATTRIBUTES.values()
}
"""What a person has one of at a time, each with the terms by which it is spoken of."""

_TIMES: dict[str, Time] = dict.fromkeys(("was", "had", "did", "got", "went"), "past")
_TIMES |= dict.fromkeys(("will", "would"), "future")
_CUES = stems(vocabulary.CHANGE | vocabulary.ADDITION) | {"time"}
_YEAR = re.compile(r"(?:19|20)\d\d")
_CLOCK = re.compile(r"\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?[ap]m")
_AMOUNT = re.compile(r"[\d.,]+(?:-?[a-z]+)*")
_LONGEST = 400
_PIECE = re.compile(
    rf"\S.{{0,{_LONGEST}}}(?:$|(?<=[}}\]],)|(?<=\\n)|(?<=[,;])(?=\s))|\S.{{0,{_LONGEST}}}\S{{0,40}}"
)


class Statement(Struct, frozen=True, gc=False):
    text: str
    words: Sequence[Word]
    """Without those that only name the owner as the subject."""
    order: tuple[str, ...]
    terms: frozenset[str]
    subject: tuple[str, ...]
    """Whom or what it is about. Empty for the owner."""
    personal: bool
    """The owner is the subject, or has it: "I", "my sister"."""
    verb: str
    """The first term that is said of the subject: "live" in "lives in Rome", "vegan" in "is vegan"."""
    auxiliary: str
    """The auxiliary verb that follows the subject, if any. A colon counts as "be"."""
    topic: frozenset[str]
    """The terms that are neither values nor mere signs of a change."""
    values: dict[tuple[str, str], set[str]]
    """The terms of each kind of value. Names are also told apart by the preposition before them."""
    roles: dict[str, str]
    """For each term that follows a preposition, that preposition."""
    denied: tuple[str, ...]
    """The term that follows each negation."""
    time: Time
    question: bool
    spelled: frozenset[str]
    """The base form of each word, stop words included."""

    @property
    def changes(self) -> bool:
        return not vocabulary.CHANGE.isdisjoint(self.spelled)

    @property
    def adds(self) -> bool:
        return not vocabulary.ADDITION.isdisjoint(self.spelled)

    def of_kind(self, *kinds: str) -> frozenset[str]:
        return frozenset(term for (kind, _), held in self.values.items() if kind in kinds for term in held)


@lru_cache(maxsize=4096)
def statements(text: str, owner: str | None = None) -> tuple[Statement, ...]:
    """One for each sentence. A sentence without an end, such as a line of JSON, is cut into pieces."""
    return tuple(
        read(piece, owner)
        for sentence in sentences(text)
        for piece in (_PIECE.findall(sentence) if len(sentence) > _LONGEST else [sentence])
    )


def read(text: str, owner: str | None = None) -> Statement:
    """Read a text, in which `owner` speaks or is spoken of, as one statement."""
    every = words(text)
    opening, subject, personal, verb_at = _opening(every, framing_terms(owner))
    predicate = every[verb_at:]
    found = opening + predicate
    verb, auxiliary, time = _verb(predicate)
    if verb_at and every[verb_at - 1].pause == ":":
        auxiliary = "be"
    order = tuple([term for word in found for term in word.terms])
    spelled = frozenset([word.base for word in found])
    roles = _roles(opening) | _roles(predicate) if not vocabulary.PREPOSITIONS.isdisjoint(spelled) else {}
    values: dict[tuple[str, str], set[str]] = {}
    for kind, role, held in _values(
        found, roles, None if auxiliary else verb, starts_text=bool(found) and found[0] is every[0]
    ):
        values.setdefault((kind, role), set()).update(held)
    values.update(_attributes(found, roles, verb, text.islower()))
    its_terms = frozenset(order)
    return Statement(
        text=text,
        words=found,
        order=order,
        terms=its_terms,
        subject=subject,
        personal=personal,
        verb=verb,
        auxiliary=auxiliary,
        topic=its_terms.difference(_CUES, *values.values()),
        values=values,
        roles=roles,
        denied=_denied(found),
        time=time,
        question=is_question(text),
        spelled=spelled,
    )


def values_of(statement: Statement) -> frozenset[str]:
    """Its names, dates and numbers. "One" is mostly a pronoun."""
    return statement.of_kind(NAME, DATE, *ATTRIBUTES).union(filter(is_number, statement.terms)) - {"1"}


def _opening(found: list[Word], own: frozenset[str]) -> tuple[list[Word], tuple[str, ...], bool, int]:
    """Read up to the verb: the words to keep, the subject, whether the owner is named, and its place."""
    kept: list[Word] = []
    subject: list[str] = []
    personal = speaks = False
    for at, word in enumerate(found):
        before = found[at - 1] if at else None
        if word.base in vocabulary.SPEAKER or (word.terms and _is_framing(found, at, own)):
            # What stands before "I" is no subject ("At work I ..."), unless it is "Tom and I".
            if not (before and before.base in ("and", "of")):
                subject = []
            personal, speaks = True, not word.possessive
            continue
        if word.base in vocabulary.AUXILIARIES or (word.terms and (speaks or _is_verb(found, at, subject))):
            return kept, tuple(subject), personal, at
        kept.append(word)
        subject += word.terms if word.base not in vocabulary.CHANGE else ()
        speaks = speaks or word.base in ("he", "she", "you")
        if word.pause == ":" and subject:
            return kept, tuple(subject), personal, at + 1
    return kept, (), personal, len(found)


def _is_framing(found: list[Word], at: int, own: frozenset[str]) -> bool:
    """Whether the word is the owner's name, or only reports their words, as in "mentioned that"."""
    if not own.issuperset(found[at].terms):
        return False
    return found[at].terms[0] not in framing_terms() or any(w.base == "that" for w in found[at + 1 : at + 2])


def _is_verb(found: list[Word], at: int, subject: list[str]) -> bool:
    word, following = found[at], found[at + 1 : at + 4]
    if word.possessive or word.number or (at and word.capital) or (word.pause in (":", ",") and following):
        return False
    if at and (found[at - 1].possessive or found[at - 1].base in vocabulary.DETERMINERS):
        return False
    if not word.inflected:  # Then only an order begins with it: "Book a seat".
        return not subject and not word.pause and any(w.base in vocabulary.DETERMINERS for w in following[:1])
    after_its_phrase = next((each for each in following if not each.terms), None)
    if after_its_phrase and after_its_phrase.base in vocabulary.AUXILIARIES:
        return False  # "Sales targets are ..."
    # "James lives in Rome" opens with a name, and "Likes dogs" with a verb.
    return bool(at) or not (len(following) > 1 and following[0].inflected)


def _verb(predicate: list[Word]) -> tuple[str, str, Time]:
    auxiliary = ""
    for word in predicate:
        if word.terms and word.base not in ("longer", "now"):
            is_past = word.past and not auxiliary
            return word.terms[0], auxiliary, "past" if is_past else _TIMES.get(auxiliary, "present")
        auxiliary = auxiliary or vocabulary.AUXILIARIES.get(word.base, "")
    return "", auxiliary, _TIMES.get(auxiliary, "present")


def _denied(found: list[Word]) -> tuple[str, ...]:
    denied = []
    for at in [at for at, word in enumerate(found) if word.negation]:
        # "Dislikes" and a negation in a script without spaces hold what they deny.
        for word in found[at:]:
            if (word.terms and word.base != "longer") or word.pause:
                break
        denied.append(word.terms[0] if word.terms else "")
    return tuple(denied)


def _roles(found: list[Word]) -> dict[str, str]:
    roles, role = {}, ""
    for word in found:
        if word.base in vocabulary.PREPOSITIONS:
            role = word.base
        elif word.base in vocabulary.CONJUNCTIONS or word.base in vocabulary.AUXILIARIES or word.negation:
            role = ""
        elif role:
            for term in word.terms:
                roles[term] = role
        if word.pause:
            role = ""
    return roles


def _values(
    found: list[Word], roles: dict[str, str], verb: str | None, *, starts_text: bool
) -> Iterator[tuple[str, str, Sequence[str]]]:
    """The kind, the role and the terms of each name, date and number. `verb` is None after an auxiliary."""
    for at, word in enumerate(found):
        if not word.terms:
            continue
        if _is_calendar(word):
            yield DATE, "", word.terms
        elif word.number:
            for kind in _kinds_of_number(found, at, verb):
                held = word.terms if kind == NAME else list(filter(is_number, word.terms))
                yield kind, roles.get(word.terms[0], "") if kind == NAME else "", held
        elif word.capital and not (found[at - 1].pause in (".", "!", "?") if at else starts_text):
            yield NAME, roles.get(word.terms[0], ""), word.terms


def _is_calendar(word: Word) -> bool:
    return word.base.lstrip(string.digits).removesuffix("s") in vocabulary.CALENDAR or word.text == "May"


def _kinds_of_number(found: list[Word], at: int, verb: str | None) -> list[str]:
    word = found[at]
    before = found[at - 1] if at and not found[at - 1].pause else None
    after = found[at + 1] if at + 1 < len(found) and not word.pause else None
    if word.money or (after and after.terms[:1] in (("dollar",), ("euro",))):
        return [MONEY]
    if _CLOCK.fullmatch(word.base) or (after and after.base in ("am", "pm", "o'clock")):
        return [CLOCK]
    if any(near and _is_calendar(near) and "day" not in near.base for near in (before, after)):
        return [DATE]
    if not _AMOUNT.fullmatch(word.base) or (after and after.terms and after.text.istitle() and not before):
        return [NAME]
    if (units := _units(found, at)) and units[0] != verb:
        return units
    if before and before.terms and verb not in ("", *before.terms):
        return [NAME]  # It says which one is meant, as in "order 4471".
    if _YEAR.fullmatch(word.base):
        return [DATE]
    return [] if word.base == "1" else [CLOCK if before and before.base == "at" else NUMBER]


def _units(found: list[Word], at: int) -> list[str]:
    """What a number counts: "mg" in "10 mg", "time" and "week" in "3 times a week"."""
    units = [term for term in found[at].terms if not is_number(term)]
    for before, word in zip(found[at : at + 3], found[at + 1 : at + 4], strict=False):
        if before.pause or word.number or not (word.terms or word.base in ("a", "an", "per")):
            break
        units += word.terms
    return units


def _attributes(
    found: list[Word], roles: dict[str, str], verb: str, caseless: bool
) -> Iterator[tuple[tuple[str, str], set[str]]]:
    """The value of each attribute that is given to the subject: "lives in Rome and works at Acme".

    A second value in the same clause, as in "lives in Rome at 5 Via Roma", is kept under its preposition.
    """
    for at, word in enumerate(found if roles else ()):
        if not word.terms or not (word.terms[0] == verb or found[at - 1].base in ("and", "new")):
            continue
        rest, given = found[at + 1 :], set[str]()
        clause = [*takewhile(lambda each: each.base not in vocabulary.CONJUNCTIONS, rest)]
        for role in dict.fromkeys(each.base for each in rest):
            if attribute := _ATTRIBUTES.get((word.terms[0], role)):
                within = clause if attribute in given else rest
                phrase = [each for each in within if each.terms and roles.get(each.terms[0]) == role]
                # A place or an employer is a name: "lives in a flat" and "works at 9" give none.
                if attribute != "job" and not caseless:
                    named = any(each.capital and not _is_calendar(each) for each in phrase)
                    phrase = [each for each in phrase if named and (each.capital or each.number)]
                if phrase:
                    key = attribute, role if attribute in given else ""
                    yield key, {term for each in phrase for term in each.terms}
                    given.add(attribute)
