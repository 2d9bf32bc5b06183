"""`promote`: what an owner says in thread after thread becomes a fact."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from tierscope_core.facts import Fact
from tierscope_core.progress import Progress, silent
from tierscope_core.safety.secrets import mask
from tierscope_core.text.groups import same_groups
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import Statement, read
from tierscope_core.text.terms import wording
from tierscope_core.text.thresholds import Certainty
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_rules.actions.candidates import (
    ASKS_FOR_REVIEW,
    DECLINED,
    RuleSkips,
    candidate_id,
    danger_in,
    json_list,
    known_from,
)
from tierscope_rules.actions.extractor import Extractor
from tierscope_rules.actions.user_statements import Saying, main_clause, statements_in, user_messages
from tierscope_rules.decisions import Candidate, Evidence, Memory, Skipped
from tierscope_rules.fact_times import UNDATED
from tierscope_rules.schema import Promote, Rule


def promote(
    rule: Rule,
    memory: Memory,
    now: datetime,
    facts: Sequence[Fact],
    progress: Progress = silent,
    *,
    folders: Sequence[Path] = (),
) -> tuple[list[Candidate], list[Skipped]]:
    """`facts` are those that stay. An extractor is looked for in `folders`, then in the working folder."""
    action = rule.promote
    assert action is not None
    skips = RuleSkips(rule.name)
    extractor = Extractor(rule.name, action.extractor, folders) if action.extractor else None
    owned = grouped(facts, lambda fact: fact.owner)
    candidates: list[Candidate] = []
    by_owner = user_messages(rule.where, memory, now, skips, progress)
    for done, owner in enumerate(sorted(by_owner)):
        progress("Finding what recurs", done, len(by_owner))
        promotion = _Promotion(rule, action, owner, by_owner[owner], memory, now, skips)
        candidates += promotion.candidates(extractor, owned.get(owner, []))
    return candidates, skips.listed()


@dataclass
class _Promotion:
    """One rule's work for one owner."""

    _rule: Rule
    _action: Promote
    _owner: str
    _messages: list[Evidence]
    _memory: Memory
    _now: datetime
    _skips: RuleSkips

    def candidates(self, extractor: Extractor | None, facts: Sequence[Fact]) -> Iterator[Candidate]:
        known = None
        for group in self._groups(self._sayings(extractor)):
            recent = [[one for one in same if self._counts(one.evidence)] for same in group]
            everything = sorted((one for same in recent for one in same), key=_time)
            if _threads(everything) < self._action.min_threads:
                continue
            usual = max(recent, key=_threads)
            text = _best_spelling(usual)
            if not read(text, self._owner).terms:
                continue
            known = known or known_from(facts, self._owner)
            texts = {text for same in group for text in (same[0].text, main_clause(same[0].text))}
            if any(known.same_as(text, Certainty.LIKELY) for text in texts):
                continue
            if self._was_declined([one for same in group for one in same]):
                self._skips.add(DECLINED, candidate_id(text, self._owner))
                continue
            is_exact = _threads(usual) >= self._action.min_threads
            waits = self._waits_because(text, everything[-1], is_exact)
            yield self._candidate(text, usual if is_exact else everything, waits)

    def _sayings(self, extractor: Extractor | None) -> Iterable[Saying]:
        if extractor:
            wanted = [one for one in self._messages if self._matches(one.text) and self._is_recent(one)]
            return extractor.sayings(wanted)
        # Old sayings do not count, but they tie a new wording to one that was rejected.
        return (one for one in self._sentences if self._matches(one.text))

    def _groups(self, sayings: Iterable[Saying]) -> Iterator[list[list[Saying]]]:
        """Each group is a list of wordings, and each wording a list of the times it was said."""
        by_wording = grouped(sayings, lambda saying: wording(saying.text))
        wordings = sorted(by_wording.values(), key=_threads, reverse=True)
        texts = [main_clause(same[0].text) for same in wordings]
        for positions in same_groups(texts, self._owner, Certainty.LIKELY):
            yield [wordings[position] for position in positions]

    def _matches(self, text: str) -> bool:
        return all(one is None or one.search(text) for one in (self._action.match, self._rule.where.text))

    def _is_recent(self, said: Evidence) -> bool:
        if self._action.within is None:
            return True
        if said.at is None:
            self._skips.add("the thread has messages with no time", said.thread or "")
            return False
        return self._now - said.at <= self._action.within

    def _was_declined(self, sayings: Sequence[Saying]) -> bool:
        return any(self._memory.declined(self._owner, text) for text in {one.text for one in sayings})

    def _counts(self, said: Evidence) -> bool:
        # An extractor may draw several facts from one sentence, so using it once does not use it up.
        return self._is_recent(said) and bool(self._action.extractor or not self._memory.used(said))

    def _waits_because(self, text: str, last: Saying, is_exact: bool) -> str | None:
        if danger := danger_in(text):
            return danger
        if denial := self._denial(read(main_clause(text), self._owner), _time(last)):
            return f'the owner later said "{mask(denial.text)}"'
        if self._action.extractor:
            return "an extractor wrote it"
        if not is_exact:
            return "it was said in different words"
        return ASKS_FOR_REVIEW if self._action.review else None

    def _denial(self, said: Statement, after: datetime) -> Saying | None:
        sharing = (pair for term in sorted(said.terms) for pair in self._by_term.get(term, ()))
        later = (pair for pair in sharing if _time(pair[0]) >= after)
        return next((saying for saying, other in later if conflict([said], [other], Certainty.LIKELY)), None)

    @cached_property
    def _sentences(self) -> list[Saying]:
        return [saying for message in self._messages for saying in statements_in(message)]

    @cached_property
    def _by_term(self) -> dict[str, list[tuple[Saying, Statement]]]:
        """The last saying of every sentence, whether the rule matches it or not."""
        by_term: dict[str, list[tuple[Saying, Statement]]] = defaultdict(list)
        for saying in {one.text: one for one in self._sentences}.values():
            said = read(main_clause(saying.text), self._owner)
            for term in said.terms:
                by_term[term].append((saying, said))
        return by_term

    def _candidate(self, text: str, sayings: Sequence[Saying], waits: str | None) -> Candidate:
        to, count = self._action.to, _threads(sayings)
        evidence = tuple(dict.fromkeys(one.evidence for one in sayings))
        cited = next(one.evidence for one in sayings if one.text == text)
        provenance = {
            "source": "promote",
            "rule": self._rule.name,
            "thread_id": cited.thread,
            "message_id": cited.message,
            "threads": json_list(one.thread for one in evidence),
            "messages": json_list(one.message for one in evidence),
        }
        return Candidate(
            id=candidate_id(text, self._owner),
            rule=self._rule.name,
            action="promote",
            text=text,
            owner=self._owner,
            collection=(to.collection or "").replace("{owner}", self._owner),
            kind=to.kind,
            ttl_seconds=to.ttl.total_seconds() if to.ttl else None,
            metadata=to.metadata | {key: value for key, value in provenance.items() if value is not None},
            reason=f"said in {counted(count, 'thread')}",
            evidence=evidence,
            waits_because=waits,
        )


def _threads(sayings: Iterable[Saying]) -> int:
    return len({saying.evidence.thread for saying in sayings})


def _time(saying: Saying) -> datetime:
    return saying.evidence.at or UNDATED


def _best_spelling(same: Sequence[Saying]) -> str:
    """The first that is neither all capitals nor all small letters."""
    return min((one.text for one in same), key=lambda text: text.isupper() or text.islower())
