"""What the answer must and must not hold, so that the incident's reply fails and a right one passes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tierscope.probe.answers import abstains, contains
from tierscope.probe.incident.replay import Replay
from tierscope.probe.incident.values import Fits, Value, exact_values, key_word
from tierscope.why.results import Diagnosis
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.misstatements import is_against
from tierscope_core.text.paraphrases import nearest_clauses
from tierscope_core.text.statements import read
from tierscope_core.text.terms import is_number, is_question, stems, term_set

_MOST_VALUES = 3
_ROOT = 4
"""Words that begin with so many of the same letters are taken for one family."""


@dataclass(frozen=True)
class Check:
    any_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    abstain: bool = False
    is_loose: bool = False
    """It rests on a plain word or on one of the question, which a right answer may well avoid or repeat."""

    @property
    def values(self) -> tuple[str, ...]:
        return self.any_of + self.none_of

    def passes(self, answer: str) -> bool:
        holds_one = not self.any_of or any(contains(answer, value) for value in self.any_of)
        holds_none = not any(contains(answer, value) for value in self.none_of)
        return holds_one and holds_none and (not self.abstain or abstains(answer))


def check_for(diagnosis: Diagnosis, verdict: str, replay: Replay, meaning: Meaning | None) -> Check:
    if verdict == "never-said":
        return Check(abstain=True)
    chooser = _Chooser(diagnosis, verdict, replay, meaning)
    return chooser.for_wrong() if diagnosis.wrong else chooser.for_expected()


class _Chooser:
    def __init__(self, diagnosis: Diagnosis, verdict: str, replay: Replay, meaning: Meaning | None) -> None:
        self._verdict, self._owner, self._meaning = verdict, diagnosis.owner, meaning
        self._claim = diagnosis.wrong or diagnosis.found or diagnosis.expect or ""
        self._question, self._reply = replay.question.text, replay.reply
        self._asked = term_set(self._question)
        self._told = [line.text for line in replay.lines if line.owner == replay.question.owner]
        quoted = [(clue.step, clue.match is not None, clue.text) for clue in diagnosis.evidence if clue.text]
        self._said = [text for step, _, text in quoted if step == "said"]
        self._sources = [text for step, holds, text in quoted if holds and step != "note"]
        """The passages that hold the claim."""
        self._rivals = [text for step, holds, text in quoted if not holds and step in ("stored", "lost")]
        """What replaced the claim, or was replaced by it."""

    def for_expected(self) -> Check:
        claim, statement = self._claim, read(self._claim, self._owner)
        if is_against(statement) or "out" in statement.spelled:
            # The agent brought up the very thing that it was told to leave out.
            shunned = self._exact(claim, self._is_in_reply)
            if shunned and not self._exact(claim, self._is_new):
                return Check(none_of=_texts(shunned), is_loose=True)
        surviving, held = term_set(" ".join(self._rivals)), term_set(" ".join(self._sources or [claim]))
        wanted, is_exact = self._telling(
            claim,
            self._sources,
            # The claim may be in the investigator's words, which the agent has never heard.
            lambda value: self._is_new(value) and value.terms <= held and not value.terms <= surviving,
            lambda value: self._is_new(value) and value.terms <= held,
        )
        old = self._clause(self._rivals, claim) if self._verdict in ("stale", "in-context") else None
        outdated = self._false(old, [], [claim, *self._sources, *self._told_with(wanted)])[0] if old else []
        if wanted or outdated:
            return Check(_texts(wanted, respelled=True), _texts(outdated), is_loose=not is_exact)
        wanted, _ = self._telling(
            claim, self._sources, lambda v: v.terms <= held and not self._is_in_reply(v), lambda _: True
        )
        return Check(_texts(wanted, respelled=True), is_loose=True)

    def for_wrong(self) -> Check:
        claim, is_misstated = self._claim, self._verdict in ("bad-summary", "bad-extraction")
        sources = [text for text in self._sources if not (is_misstated and text in self._said)]
        true = self._said if is_misstated else self._rivals if self._verdict == "stale" else []
        wanted = self._correction(self._clause(sources, claim) or claim, true)
        right = [*self._told_with(wanted), *filter(None, [self._clause(true, claim)])]
        false, is_exact = self._false(claim, sources, right if self._verdict == "stale" else self._told)
        if not false:
            given, _ = self._telling(
                claim, sources, lambda v: self._is_in_reply(v) and self._is_unasked(v), self._is_in_reply
            )
            given = given or self._inflected(" ".join([claim, *sources]))
            if not given:  # This turn did not say it, so a right answer need not correct it.
                wanted, false = [], self._telling(claim, sources, self._is_unasked, lambda _: True)[0]
            elif not wanted or any(map(self._is_in_reply, wanted)):
                false = given
        abstain = self._verdict == "invented" and self._asks_for_the_untold()
        return Check(_texts(wanted, respelled=True), _texts(false), abstain, bool(false) and not is_exact)

    def _false(self, claim: str, sources: Sequence[str], true: Sequence[str]) -> tuple[list[Value], bool]:
        """The claim's values that the reply gave, and that nothing true would bring into an answer."""
        innocent = self._asked.union(*map(term_set, true))
        return self._telling(claim, sources, lambda v: self._is_in_reply(v) and not v.terms <= innocent)

    def _correction(self, false: str, true: Sequence[str]) -> list[Value]:
        """The values that a true text has in place of the false one's."""
        known = term_set(f"{false} {self._claim}") | self._asked
        clause = self._clause(true, false, unlike=self._sources if self._verdict == "stale" else ())
        if clause is None or is_against(read(clause, self._owner)) != is_against(read(false, self._owner)):
            return []

        def differs(value: Value) -> bool:
            return not value.terms <= known

        if replaced := self._exact(false, lambda value: not value.terms <= term_set(clause)):
            is_amount = all(is_number(value.text) for value in replaced)
            return self._exact(
                clause, lambda v: differs(v) and (not is_amount or any(map(is_number, v.terms)))
            )
        # A plain word is the new value only if nothing else in the sentence is new.
        word = key_word(clause, self._owner, differs)
        other = key_word(clause, self._owner, lambda value: differs(value) and value != word)
        return [word] if word and not other and not word.terms & stems(vocabulary.KIN) else []

    def _inflected(self, claim: str) -> list[Value]:
        """The reply's word for one of the claim's: "triathlete" for "triathlons"."""
        roots = {term[:_ROOT] for term in term_set(claim) - self._asked if len(term) >= _ROOT}
        word = key_word(self._reply, self._owner, lambda v: any(term[:_ROOT] in roots for term in v.terms))
        return [word] if word else []

    def _telling(self, claim: str, sources: Sequence[str], *tests: Fits) -> tuple[list[Value], bool]:
        """The values that pass the first test that any passes, and whether they are names or numbers.

        An answer may follow any wording, so a source that lacks the claim's key word adds its own.
        """
        wordings = [claim, *filter(None, (self._clause([source], claim) for source in sources))]
        for fits in tests:
            if found := self._exact(claim, fits):
                return found, True
            for wording in wordings:
                if not any(contains(wording, value.text) for value in found):
                    word = key_word(wording, self._owner, fits)
                    found += self._exact(wording, fits)[:1] or ([word] if word else [])
            if found:
                return found, False
        return [], False

    def _exact(self, text: str, fits: Fits) -> list[Value]:
        return exact_values(text, self._owner, fits, [*self._sources, *self._rivals, self._reply])

    def _clause(self, texts: Sequence[str], near: str, unlike: Sequence[str] = ()) -> str | None:
        """The part of the texts that speaks of the same as `near`."""
        kept = {clause for text in unlike for clause in clauses(text)}
        found = nearest_clauses(near, "\n".join(texts), self._owner, self._meaning)
        return next((clause for _, clause in found if clause not in kept), None)

    def _told_with(self, values: Sequence[Value]) -> list[str]:
        return [text for text in self._told if any(contains(text, value.text) for value in values)]

    def _is_in_reply(self, value: Value) -> bool:
        return contains(self._reply, value.text)

    def _is_new(self, value: Value) -> bool:
        return self._is_unasked(value) and not self._is_in_reply(value)

    def _is_unasked(self, value: Value) -> bool:
        return not value.terms <= self._asked

    def _asks_for_the_untold(self) -> bool:
        """Then any answer but "I don't know" is made up, whatever value the model picks the next time."""
        question, claim = read(self._question, self._owner), read(self._claim, self._owner)
        is_the_answer = not claim.topic - question.terms or bool(claim.topic & question.terms)
        is_told = any(question.topic & term_set(text) for text in self._told)
        return is_question(self._question) and question.personal and is_the_answer and not is_told


def _texts(values: Iterable[Value], *, respelled: bool = False) -> tuple[str, ...]:
    """With `respelled`, a number that was written as a word comes in digits too."""
    found: dict[str, str] = {}
    for value in [*values][:_MOST_VALUES]:
        digits = [term for term in value.terms if respelled and term.isdecimal() and value.text.isalpha()]
        for text in (value.text, *digits):
            found.setdefault(text.casefold(), text)
    return tuple(found.values())
