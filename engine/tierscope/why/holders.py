"""Which passages count as holding the text. A fact and the message that it was saved from count together."""

from collections.abc import Iterable, Iterator, Sequence

from tierscope.index.passages import Said
from tierscope.ledger.sources import added_by
from tierscope.why.matches import Matches, retells
from tierscope.why.passages import Match, RequestPart, above
from tierscope_core.facts import Fact
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import is_made_from, nearest_clauses
from tierscope_core.text.support import Support
from tierscope_core.text.terms import framing_terms, is_number, stems, term_set, wording
from tierscope_core.text.thresholds import LIKELY, NEARLY_AS_GOOD, NEARLY_SURE, POSSIBLE, SAME_TOPIC, SPECIFIC
from tierscope_core.util.times import seconds

_SOURCES, _SOON = 4, 120
"""How many matching messages a fact may have been saved from, and within how many seconds."""
_NEARLY_LIKELY = (POSSIBLE + 2 * LIKELY) / 3
_FEW_CLAUSES = 3
_STILL_HELD = 0.6


class Holders:
    def __init__(self, matches: Matches) -> None:
        self._matches, self._state = matches, matches.state

    def at(self, bar: float) -> tuple[list[Match[Said]], list[Match[Fact]], list[Match[RequestPart]]]:
        """What reaches the bar. A fact and its source message count together, if either reaches it."""
        said, facts, sent = (
            above(self._matches.said, bar),
            above(self._matches.facts, bar),
            above(self._matches.sent, bar),
        )
        sure, values = self._matches.bars()[0], self._matches.query.values
        if values and any(values <= term_set(m.support.text) for m in above(sent, sure)):
            # Beside a passage that has the text's value, one that only shares its topic casts no doubt.
            sent = [m for m in sent if values <= term_set(m.support.text) or m.support.score >= sure]
        sources = [self._matches.origin(match.item).said for match in facts[:3]]
        made = [
            match
            for match in self._matches.facts[:6]
            if self._is_retelling(match.support, bar)
            and any(self._is_made_from(match, source) for source in said)
        ]
        sent += [match for match in self._matches.sent[:6] if self._has_matching_source(match, bar)]
        said += [m for m in self._matches.said if m.item in sources and self._is_retelling(m.support, bar)]
        facts += made
        facts += self.reworded(
            [m for m in self._matches.own_facts if not any(m is held for held in facts)], said
        )
        said += self._written_from(facts, said)
        sentences = {match.support.text for match in said} | {match.support.text for match in facts}
        sent += [m for m in self._matches.sent if m.support.score < bar and m.support.text in sentences]
        if any(not match.support.by_meaning for match in said):
            summaries = (m for m in self._matches.sent if m.item.part.kind == "summary")
            sent += [
                m
                for m in summaries
                if self._is_paraphrase(m.support, bar) and self._sums_up(m.support.text, said)
            ]
        carried = [
            self._matches.of_fact(fact)
            for fact in self._matches.carried
            if not any(m.item.fact is fact for m in sent)
        ]
        held = [m for m in carried if any(m.item == each.item for each in facts)] + self.reworded(
            carried, said
        )
        for match in held:
            parts = [each for each in self._matches.request if each.fact is match.item]
            sent.append(
                Match(max(parts, key=lambda each: match.support.text in each.part.text), match.support)
            )
        # What is left of a fact that once quoted the text is on its topic, but no longer holds it.
        quoting = [
            m.item for m in self._matches.lost if m.item.id and m.support.score >= max(sure, NEARLY_SURE)
        ]

        def is_cut(fact: Fact | None, found: Support) -> bool:
            is_later = (
                fact is not None and fact not in quoting and any(fact.key == each.key for each in quoting)
            )
            return is_later and found.score < _STILL_HELD

        facts = [m for m in facts if not is_cut(m.item, m.support)]
        sent = [m for m in sent if not is_cut(m.item.fact, m.support)]
        return said, facts, sent

    def reworded(self, facts: Iterable[Match[Fact]], said: Sequence[Match[Said]]) -> list[Match[Fact]]:
        """Those facts that a message with the text was saved as, whatever their words."""
        spoken = [match for match in said if match.item.message.role == "user"][:_SOURCES]
        fair = (
            fact for fact in facts if not (fact.support.contradicts or self._matches.came_later(fact.item))
        )
        return [
            fact
            for fact in fair
            if any(_quotes(fact.item, each) or self._was_saved_as(each, fact) for each in spoken)
        ]

    def _sums_up(self, clause: str, said: Sequence[Match[Said]]) -> bool:
        """A summary may keep the topic of a message, from another part of it than the text."""
        state, message = self._state, said[0].item.message.text
        return is_made_from(clause, self._matches.clause_of(message), message, state.owner, state.meaning)

    def _is_paraphrase(self, found: Support, bar: float) -> bool:
        """A quotation elsewhere raises the bar, but says nothing against a passage with other words."""
        return found.by_meaning and found.score >= (
            LIKELY if bar >= self._matches.bars()[0] else _NEARLY_LIKELY
        )

    def saved_in_other_words(self, source: Match[Said]) -> bool:
        """Whether a fact was made from the message, with words that the message does not have."""
        heard = (
            term_set(narrowed(source.item.message.text, self._matches.query.text))
            | framing_terms(self._state.owner)
            | stems(vocabulary.LIGHT)
        )
        made = (
            new
            for fact in self._matches.own_facts
            for new, said in self._writes(fact.item)
            if said == source.item
        )
        return any(2 * len(term_set(new) - heard) > len(term_set(new) - framing_terms()) for new in made)

    def _was_saved_as(self, source: Match[Said], fact: Match[Fact]) -> bool:
        state, message, text = self._state, source.item.message.text, fact.item.text or ""
        # Of a long message, only the ledger can show that a fact was made from just this part.
        if not state.version(fact.item) and len(clauses(message)) > _FEW_CLAUSES:
            return False
        query, has_numbers = self._matches.query, any(map(is_number, term_set(text)))
        # A fact may leave a date out, but may not give another.
        if not query.values - (frozenset() if has_numbers else query.dates) <= term_set(text):
            return False
        # A fact in the message's own words holds the text only if it kept the words that matter.
        heard = term_set(narrowed(message, query.text))
        telling = (query.terms & heard) - stems(vocabulary.LIGHT)
        is_kept = (
            all(
                term_set(new) - framing_terms(state.owner) <= heard
                for new, said in self._writes(fact.item)
                if said == source.item
            )
            if state.version(fact.item)
            else False
        )
        if is_kept and not query.values and 2 * len(telling & term_set(text)) <= len(telling):
            return False
        nearest = nearest_clauses(self._matches.query.text, message, state.owner, state.meaning)
        held = " ".join(clause for near, clause in nearest if near >= NEARLY_AS_GOOD * nearest[0][0])
        return is_made_from(text, held, message, state.owner, state.meaning) and any(
            is_made_from(new, held, message, state.owner, state.meaning)
            and not misstatement(new, held, state.owner, state.meaning)
            for new, origin in self._writes(fact.item)
            if origin == source.item
        )

    def _writes(self, fact: Fact) -> Iterator[tuple[str, Said | None]]:
        """What each write added to the fact and the fact still says, with the message that it came from."""
        version = self._state.version(fact)
        if version is None and self._may_follow_a_message(fact):
            yield fact.text or "", self._matches.origin(fact).said
        while version:
            kept = [each for each in clauses(added_by(version)) if wording(each) in wording(fact.text or "")]
            if kept:
                yield "\n".join(kept), self._matches.origin(version.fact).said
            version = version.previous

    def _may_follow_a_message(self, fact: Fact) -> bool:
        """Tracing a fact takes a while, so only those made just after a matching message are traced."""
        written = seconds(fact.updated_at or fact.created_at)
        return any(
            -1 <= written - seconds(m.item.at) <= _SOON for m in self._matches.said[:_SOURCES] if m.item.at
        )

    def _written_from(self, facts: Sequence[Match[Fact]], known: Sequence[Match[Said]]) -> list[Match[Said]]:
        """The user's messages that the ledger shows behind these facts, whatever their words."""
        found = []
        for fact in (each for each in facts[:3] if self._state.version(each.item)):
            said = self._matches.first_source(fact)
            if (
                said
                and said.message.role == "user"
                and self._state.place(said)
                and said not in [m.item for m in known]
            ):
                match = self._matches.of_message(said, by_meaning=True)
                found += (
                    [match] if self.says(said, fact.support.text) and not match.support.contradicts else []
                )
        return found

    def says(self, said: Said, claim: str) -> bool:
        """Whether a message says what a fact that was written in answer to it claims."""
        state, message = self._state, said.message.text
        if misstatement(self._matches.clause_of(claim), message, state.owner, state.meaning):
            return False
        return is_made_from(self._matches.clause_of(claim), message, message, state.owner, state.meaning)

    def _is_retelling(self, found: Support, bar: float) -> bool:
        """True if it falls short of the bar only for its wording."""
        # An answer that is no name or number may be there in other words, if the question's topic is.
        lacks_value = found.lacks_value and (self._matches.query.values or found.topic < SAME_TOPIC)
        return POSSIBLE <= found.score < bar and not lacks_value

    def _is_made_from(self, fact: Match[Fact], source: Match[Said]) -> bool:
        """One message may give several facts: this one must come from the sentence that holds the text."""
        held = retells(fact.item, source.support.text)
        if held >= NEARLY_SURE and source.item.message.role == "user":
            return True
        return held >= POSSIBLE and self._matches.origin(fact.item).said == source.item

    def _has_matching_source(self, sent: Match[RequestPart], bar: float) -> bool:
        """Whether a carried fact was made from a message that holds the text, in anybody's thread."""
        fact = sent.item.fact
        if not (
            fact and self._is_retelling(sent.support, bar) and (source := self._matches.origin(fact).said)
        ):
            return False
        held = self._matches.of_message(source).support
        return held.score >= bar and retells(fact, held.text) >= POSSIBLE


def _quotes(fact: Fact, source: Match[Said]) -> bool:
    """A message also takes its topic from the one before it, which a fact that copies it cannot."""
    return len(term_set(source.support.text)) >= SPECIFIC and source.support.text in (fact.text or "")
