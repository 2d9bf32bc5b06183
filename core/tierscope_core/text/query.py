"""A claim to look for: a statement, or a question with its answer, as in "Where do I live? Lisbon"."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise

from msgspec import structs

from tierscope_core.text import thresholds, vocabulary
from tierscope_core.text.spellings import other_spellings
from tierscope_core.text.statements import DATE, NAME, read, statements
from tierscope_core.text.terms import framing_terms, is_number, stems, terms

_LABELS = re.compile(r"(?:^|(?<=[\s?]))(?:Q|A|Question|Answer)\s?:", re.IGNORECASE)
_QUESTION_AND_ANSWER = re.compile(r"([^?？]+)[?？][^\w$€£]*([\w$€£][^?？]*)")
_ORDINAL = re.compile(r"\ba (?:first|second)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"(?:\w+ly )?(?:yes|no)\b", re.IGNORECASE)


class Query:
    def __init__(self, text: str, owner: str | None, asked: str = "") -> None:
        """`asked` is the user's question that the text answers. What the text adds to it is the answer."""
        self.text = text
        self.owner = owner
        bare = _LABELS.sub(" ", text).strip()
        pair = _QUESTION_AND_ANSWER.fullmatch(bare)
        self.is_pair = bool(pair)
        """It is a question with its answer."""
        if pair:  # A capital marks a name only in an answer that has no small letter at a word's start.
            joined = f"{pair[1]}{',' if pair[2].istitle() else '.'} {pair[2]}"
            statement = structs.replace(read(joined, owner), question=False)
        else:
            statement = read(bare, owner)
        self.statement = statement
        every = statement.order or terms(bare)
        self.terms = frozenset(every) - framing_terms(owner) or frozenset(every)
        self.person = self._person()
        """A name that may stand where the speaker said "I"."""
        self.answer: frozenset[str] = frozenset()
        """The terms that must match, where the others only give the topic."""
        if not pair:
            content = self.terms - stems(vocabulary.LIGHT) - self.person
            known = content & {t for each in statements(asked) if each.question for t in each.terms}
            self.answer = content - known if 2 * len(known) >= len(content) else frozenset()
        elif not _YES_OR_NO.match(pair[2]):
            self.answer = self.terms - read(pair[1]).terms
        self.dates = statement.of_kind(DATE) & self.terms
        if self.dates:  # As in "the week before 13 August".
            self.dates |= stems(vocabulary.RELATIVE_TIME) & self.terms
        self.values = statement.of_kind(NAME, DATE).union(filter(is_number, every)) & self.terms - self.person
        """Its names, dates and numbers. Of a question with its answer, only those in the answer."""
        if pair and self.answer:
            self.values &= self.answer
        if len(self.terms) > thresholds.SPECIFIC:
            self.values -= {"1"}  # "One" is mostly a pronoun.
        # Beside a name or a number, "a second home" counts nothing, and the A of "32 A" names nothing.
        idle = {
            t for word in statement.words if word.text.isalpha() and len(word.text) == 1 for t in word.terms
        }
        idle |= {"1", "2"} - set(re.findall(r"\d+", text)) if _ORDINAL.search(text) else set()
        self.values = self.values - idle or self.values
        self.weigh(0, {})

    def leave_out(self, speakers: frozenset[str]) -> None:
        """Do not look for the names of those who talk, since they say "I" and "you" for them."""
        if self.terms - speakers:
            self.terms, self.values = self.terms - speakers, self.values - speakers

    def weigh(self, passages: int, frequencies: Mapping[str, int]) -> None:
        """Let rare terms count for more. `frequencies` says how many of the `passages` hold each term."""
        self.passages = passages
        size = passages + thresholds.UNSEEN_PASSAGES
        self.weights: dict[str, float] = {}
        for term in sorted(self.terms):
            rarity = math.log(1 + size / (max(frequencies.get(term, 0), 1) + 1)) / math.log(1 + size / 2)
            is_light = term in stems(vocabulary.LIGHT) and term not in self.values
            self.weights[term] = rarity * (thresholds.LIGHT_WEIGHT if is_light else 1)

    @property
    def lookup(self) -> tuple[str, ...]:
        """The terms by which to ask the index for passages. It keeps words and values as written."""
        written = [term for term in terms(self.text) if term not in framing_terms(self.owner)]
        return tuple(dict.fromkeys([*written, *sorted(self.terms), *other_spellings(self.text)]))

    def _person(self) -> frozenset[str]:
        statement = self.statement
        if statement.personal or len(self.terms) < thresholds.SPECIFIC:
            return frozenset()
        if self.is_pair:
            names = (
                b for a, b in pairwise(statement.words) if a.base in vocabulary.AUXILIARIES and b.capital
            )
            return frozenset(next((word.terms for word in names), ()))
        first = statement.words[0] if statement.words else None
        if first and first.capital and (first.possessive or statement.subject[:1] == first.terms):
            return frozenset(first.terms)
        return frozenset()
