"""What a statement asserts: its terms, and the small words that terms leave out but meaning rests on."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from tierscope_core.text import vocabulary
from tierscope_core.text.terms import framing_terms, is_negated, is_number, signs, term_set, words

SELF = "(self)"
LIKING = "(liking)"

_ASIDE = re.compile(
    r"^\W{0,9}(?:no|nope|(?:do not|don['’]?t) forget(?: that)?)\s?[,:!]|^(?:do not|don['’]?t) forget that\b"
    r"|\b(?:(?:just )?(?:so|as) you know|thank you|(?:as|like) i (?:said|mentioned|told you)"
    r"(?: before| earlier)?"
    r"|(?:keep|bear) in mind|for the record|for your information|to be (?:honest|clear)|in general|of course"
    r"|(?:once|one) more(?: time)?(?=[,:])|(?:if|when|whenever|where) (?:possible|i can|available)"
    r"|tends? to)\b",
    re.IGNORECASE,
)
_IDLE_WORDS = frozenset(
    "a an the that really very just please also again so am is are has have having do does they their "
    "hi hey hello thanks ok okay btw fyi actually quite well oh".split()
)


class Claim(Struct, frozen=True, gc=False):
    """Equal for texts that differ only in inflection, synonyms, articles and "the user" for "I"."""

    spelled: tuple[str, ...]
    """Every term and small word that could matter, in order."""
    order: tuple[str, ...]
    """The `terms`, with the speaker and the prepositions between them."""
    terms: tuple[str, ...]
    """Sorted, each once, without fillers. All words for liking are one."""
    guards: tuple[str, ...]
    """What another claim must share exactly: numbers, signs, qualifiers and turning words."""
    negated: tuple[str, ...]
    """The term that follows each negation."""


class Statement(Struct, frozen=True, gc=False):
    claim: Claim
    names: tuple[str, ...]
    """Kept apart from the claim, since they are told by letter case."""


def statement(text: str, owner: str | None = None) -> Statement:
    """Read a text in which `owner` speaks, or is spoken of."""
    spelled: list[str] = []
    order: list[str] = []
    content: set[str] = set()
    guards = signs(text)
    negated: list[str] = []
    names: list[str] = []
    own, negating, has_case = _own_terms(owner), False, not text.isupper() and not text.istitle()
    found = words(_ASIDE.sub(" ", text))
    for position, (written, its_terms) in enumerate(found):
        word, is_negation, is_past = _word(written)
        is_capital = has_case and written[0].isupper()
        if word in vocabulary.SELF or (not content and its_terms and own.issuperset(its_terms)):
            if not content and SELF not in order:
                order.append(SELF)
                continue
            if not its_terms:
                order.append(SELF)
                spelled += [SELF] * (word != "my")
                continue
        if is_negation:
            negating = True
            spelled.append("never" if word == "never" else "not")
            if word.isascii() or not its_terms:
                continue
        if not its_terms and position and is_capital and written.isupper() and len(written) < 3:
            its_terms = (word,)  # As in "vitamin A" and "the US".
        if not its_terms:
            spelled += [word] * (word not in _IDLE_WORDS)
            order += [word] * (word in vocabulary.RELATIONS)
            guards += [word] * (word in vocabulary.TURNING_WORDS)
            spelled += ["be"] * (word in ("am", "is", "are") and bool(content))
        for term in its_terms:
            spelled.append(term)
            if term in stems(vocabulary.FILLERS) and (word in vocabulary.FILLERS or not content):
                guards += ["not always"] * (negating and term == "alway")
                continue
            if not content and term in framing_terms() and position + 1 < len(found):
                continue
            if term in stems(vocabulary.LIKING):
                term = LIKING
            elif (
                is_number(term)
                or word == "used"
                or term in stems(vocabulary.QUALIFIERS)
                or term in stems(vocabulary.OTHERS)
            ):
                guards.append(term)
            elif word in vocabulary.CALENDAR or (is_capital and (position or _is_subject(found))):
                names.append(term)
            if negating:
                negated.append(term)
                negating = False
            content.add(term)
            order.append(term)
        spelled += ["(past)"] * (is_past and bool(its_terms))
    negated += [""] * negating
    claim = Claim(tuple(spelled), tuple(order), tuple(sorted(content)), tuple(sorted(guards)), tuple(negated))
    return Statement(claim, tuple(names))


@cache
def stems(listed: frozenset[str]) -> frozenset[str]:
    return term_set(" ".join(listed))


@lru_cache(maxsize=100_000)
def _word(written: str) -> tuple[str, bool, bool]:
    """The word without its contraction, whether it negates, and whether it may be in the past tense."""
    word = written.casefold()
    is_past = word.endswith("ed") or vocabulary.VERB_FORMS.get(word, word) != word
    return word.partition("'")[0], is_negated(word), is_past and not word.endswith(("s", "ing"))


@lru_cache(maxsize=1024)
def _own_terms(owner: str | None) -> frozenset[str]:
    return framing_terms(owner) - framing_terms()


def _is_subject(found: list[tuple[str, tuple[str, ...]]]) -> bool:
    """Whether the first word may name somebody, as in "Ana likes tea" but not "Lately I like tea"."""
    return len(found) < 2 or _word(found[1][0])[0] not in vocabulary.SELF
