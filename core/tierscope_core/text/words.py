"""The words of a sentence, each marked with what its spelling shows of its part in the grammar."""

import re
from functools import lru_cache
from itertools import chain

from msgspec import Struct, structs

from tierscope_core.text import vocabulary
from tierscope_core.text.spellings import respelled
from tierscope_core.text.terms import is_negated, is_number, stems, tokens

_ASIDE = re.compile(
    r"^\W{0,9}(?:no|nope|(?:do not|don't) forget(?: that)?)\s?[,:!]|^(?:do not|don't) forget that\b"
    r"|\b(?:(?:just )?(?:so|as) you know|thank you|(?:as|like) i (?:said|mentioned|told you)"
    r"(?: before| earlier)?|(?:keep|bear) in mind|for the record|by the way|to be (?:honest|clear)"
    r"|turns out|in general|of course|(?:if|when|whenever|where) possible|tends? to)\b",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\b(?:no|not) (more|less|fewer|later|earlier) than\b", re.IGNORECASE)
_BOUNDS = {"more": "up to", "less": "above", "fewer": "above", "later": "before", "earlier": "after"}
_ARTICLE = re.compile(r"(?<!\w )\bA(?= )")
_CONTRACTIONS = (
    (re.compile(r"\b(?:can'?t|cannot)\b", re.IGNORECASE), "can not"),
    (re.compile(r"\bwon'?t\b", re.IGNORECASE), "will not"),
    (re.compile(r"\b(do|does|did|is|are|was|were|has|have|would)nt\b|n't\b", re.IGNORECASE), r"\1 not"),
    (re.compile(r"\b(it|he|she|that|there|what|who)'s\b|\b(i)'?m\b|'re\b", re.IGNORECASE), r"\1\2 is"),
    (re.compile(r"'ve\b", re.IGNORECASE), " have"),
    (re.compile(r"'ll\b", re.IGNORECASE), " will"),
    (re.compile(r"'d\b", re.IGNORECASE), " would"),
)


class Word(Struct, frozen=True, gc=False):
    text: str
    base: str
    """In lower case, without a possessive `'s`."""
    terms: tuple[str, ...]
    """Empty for a stop word, a filler or a negation."""
    capital: bool
    number: bool
    """It has a digit, or is an email address."""
    negation: bool
    possessive: bool
    past: bool
    """It has the form of a verb in the past tense."""
    inflected: bool
    """It has the form of a verb that follows its subject, as "lives" and "lived" have."""
    money: bool
    pause: str = ""
    """The punctuation that ends a clause after it."""


def words(text: str) -> list[Word]:
    """Contractions are written out, and asides such as "just so you know" are left out."""
    text = _ASIDE.sub(" ", respelled(text.replace("’", "'").replace("\\n", " ; "))).strip()
    if "than" in text:  # "No more than 90" sets a bound, and denies nothing.
        text = _BOUND.sub(lambda match: _BOUNDS[match[1].lower()], text)
    # Capitals mark names, so those that mark nothing are lowered.
    text = text.lower() if text.isupper() else _ARTICLE.sub("a", text) if "A " in text else text
    return list(chain.from_iterable(map(_words_between_spaces, text.replace(" ; ", "; ").split())))


@lru_cache(maxsize=100_000)
def _words_between_spaces(chunk: str) -> tuple[Word, ...]:
    if "'" in chunk or chunk.lower().endswith(("nt", "im", "not")):
        for pattern, written_out in _CONTRACTIONS:
            chunk = pattern.sub(written_out, chunk)
    money = not set("$€£¥₹").isdisjoint(chunk)
    found = [_word(text, its_terms, money) for text, its_terms in tokens(chunk)]
    if found and (pause := chunk.rstrip("\"')")[-1]) in ",;:.!?":
        is_abbreviation = pause == "." and found[-1].capital and len(found[-1].text) < 4
        found[-1] = structs.replace(found[-1], pause="" if is_abbreviation else pause)
    return tuple(found)


def _word(text: str, its_terms: tuple[str, ...], money: bool) -> Word:
    base = text.casefold().removesuffix("'s")
    negation = is_negated(base)
    if base in vocabulary.FILLERS or (negation and base.isascii()):
        its_terms = ()
    elif not its_terms and text.isupper() and len(text) < 3 and text not in ("I", "AM"):
        its_terms = (base,)  # As in "vitamin A" and "the US".
    elif its_terms and its_terms[0] in stems(vocabulary.LIKING):
        negation = its_terms[0] == "dislik"
        its_terms = ("like", *its_terms[1:])
    is_irregular = vocabulary.VERB_FORMS.get(base, base) != base and not base.endswith(("s", "ing"))
    past = is_irregular or (base.endswith("ed") and not base.endswith("eed") and len(base) > 3)
    return Word(
        text=text,
        base=base,
        terms=its_terms,
        capital=text != text.lower(),
        number=is_number(base),
        negation=negation,
        possessive=text.lower().endswith("'s") or base in ("my", "our", "their"),
        past=past,
        inflected=past or (base.endswith("s") and not base.endswith(("ss", "us", "is"))),
        money=money,
    )
