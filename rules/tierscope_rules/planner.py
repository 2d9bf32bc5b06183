"""Run the rules over a memory at one moment. The first rule that claims a fact gets it. Nothing is written.

The actions that compare texts are imported only when a rule needs them.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from tierscope_core.facts import Fact, FactKey, FactQuery
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.progress import Progress, silent
from tierscope_core.text.terms import wording
from tierscope_core.util.times import EARLIEST, NEVER
from tierscope_rules.actions.expire import DecayRule, ExpireRule, age_rule
from tierscope_rules.actions.retain import thread_actions
from tierscope_rules.decisions import Candidate, Decisions, Due, Memory, RuleAction
from tierscope_rules.schema import Rule, RulesFile, action_of
from tierscope_rules.skips import NO_OWNER, PINNED, Skips
from tierscope_rules.where import failed_condition

_REPORT_EVERY = 2000


class RulePlanner:
    """Each object serves one call. Raises `InvalidInput` if a pattern runs out of time."""

    def __init__(self, rules: RulesFile, memory: Memory, now: datetime, conventions: Conventions) -> None:
        self.rules = [rule for rule in rules.rules if rule.enabled]
        self.position = {rule.name: at for at, rule in enumerate(self.rules)}
        self.claims: dict[FactKey, RuleAction | Candidate] = {}
        """For each claimed fact, its removal or the candidate that consolidates it."""
        self.candidates: dict[str, Candidate] = {}
        self.skips = Skips()
        self.due: dict[FactKey, Due] = {}
        self.kept_because: dict[tuple[str, FactKey], str] = {}
        """Why a `supersede` rule left a fact. This and `due` are filled only by `look_ahead`."""
        self._memory = memory
        self._now = now
        self._conventions = conventions
        self._looks_ahead = False
        self._all_facts: list[Fact] = []

    def decide(self, progress: Progress = silent, folders: Sequence[Path] = ()) -> Decisions:
        """What the rules do now. Extractors are looked for in `folders`."""
        self._claim_facts(self._memory.facts(FactQuery()), progress)
        removals = [claim for claim in self.claims.values() if isinstance(claim, RuleAction)]
        removals.sort(key=lambda removal: (self.position[removal.rule], removal.record.key))
        for rule in self.rules:
            if rule.promote:
                self._promote(rule, removals, progress, folders)
        threads = list(thread_actions(self.rules, self._memory, self._now, self.skips, progress))
        # Nobody need review whether a fact is superseded if another rule removes it.
        candidates = [
            new
            for new in self.candidates.values()
            if new.action != "supersede" or not isinstance(self.claims.get(new.replaces[0].key), RuleAction)
        ]
        skipped = sorted(self.skips.listed(), key=lambda each: self.position[each.rule])
        return Decisions(removals=removals, candidates=candidates, threads=threads, skipped=skipped)

    def look_ahead(self, facts: Iterable[Fact] | None = None) -> dict[FactKey, Due]:
        """Which rule will remove each fact, and when, if nothing changes. By default, for all facts."""
        self._looks_ahead = True
        self._claim_facts(self._memory.facts(FactQuery()) if facts is None else facts, silent)
        return self.due

    def _claim_facts(self, facts: Iterable[Fact], progress: Progress) -> None:
        """One pass over the facts applies `expire` and `decay`. The rules that compare facts follow."""
        steps = [
            (rule, age_rule(rule, self._conventions), self._young_after(rule), list[Fact]())
            for rule in self.rules
            if not (rule.promote or rule.retain)
        ]
        creates_facts = any(rule.promote or rule.consolidate for rule in self.rules)
        for fact in _current(facts if steps or creates_facts else (), self._now, progress):
            if creates_facts:
                self._all_facts.append(fact)
            # Most facts are too young for most rules, and that is far quicker to check than a `where`.
            # A fact with no owner or no time of its own gets no shortcut: it may have to count as skipped.
            is_plain = fact.created_from == "metadata" and fact.owner is not None
            created = (is_plain and fact.created_at) or EARLIEST
            for rule, by_age, young_after, matched in steps:
                if created > young_after:
                    continue
                if failed := failed_condition(rule.where, fact, self._conventions):
                    if failed == "owner" and fact.owner is None:
                        self.skips.add(rule.name, NO_OWNER, fact.id)
                elif by_age is None:
                    matched.append(fact)
                elif self._claim_by_age(rule, by_age, fact):
                    break
        for rule, _, _, matched in steps:
            # The messages of an event log may expire, but they neither replace one another nor merge.
            free = [fact for fact in matched if not (fact.logged or self.earlier_claim(fact, rule))]
            if rule.supersede:
                self._supersede(rule, free)
            elif rule.consolidate:
                self._consolidate(rule, free)

    def earlier_claim(self, fact: Fact, rule: Rule) -> str | None:
        """The name of a rule above this one that has claimed the fact."""
        claim = self.claims.get(fact.key)
        return claim.rule if claim and self.position[claim.rule] < self.position[rule.name] else None

    def _young_after(self, rule: Rule) -> datetime:
        """The rule neither claims nor skips a fact that was created after this."""
        expire = rule.expire
        if self._looks_ahead or not (expire and expire.after) or expire.unused_for:
            return NEVER
        return self._now - expire.after if expire.after <= self._now - EARLIEST else NEVER

    def _claim_by_age(self, rule: Rule, by_age: ExpireRule | DecayRule, fact: Fact) -> bool:
        due = by_age.due(fact)
        if due is None:
            return False
        if isinstance(due, str):
            self.skips.add(rule.name, PINNED if fact.pinned else due, fact.id)
        elif due > self._now:
            if self._looks_ahead and not fact.pinned:
                soonest = self.due.get(fact.key)
                if due < (soonest.at if soonest else NEVER):
                    self.due[fact.key] = Due(rule=rule.name, at=due, then=by_age.then)
        elif fact.pinned:
            self.skips.add(rule.name, PINNED, fact.id)
        else:
            reason = by_age.reason(fact, due, self._now)
            removal = RuleAction.on(fact, rule.name, action_of(rule), by_age.then, reason)
            self._claim(fact, removal, due, by_age.then)
            return True
        return False

    def _supersede(self, rule: Rule, facts: list[Fact]) -> None:
        from tierscope_rules.actions.supersede import SupersedeRule

        supersede = SupersedeRule(rule, self._conventions, self._now, self.skips)
        for fact, decided in supersede.decide(facts, self._is_removed):
            if isinstance(decided, RuleAction):
                self._claim(fact, decided, self._now, "archive")
                continue
            if isinstance(decided, Candidate):
                # It claims nothing: another rule may still remove the fact for a reason of its own.
                self.candidates.setdefault(decided.id, decided)
                decided = decided.reason.replace(f"fact {fact.id}", "it", 1) + ", which is for review to say"
            if self._looks_ahead:
                self.kept_because[rule.name, fact.key] = decided

    def _consolidate(self, rule: Rule, facts: list[Fact]) -> None:
        from tierscope_rules.actions.consolidate import consolidate

        for fact in facts:
            if fact.pinned:
                self.skips.add(rule.name, PINNED, fact.id)
        unpinned = sorted((fact for fact in facts if not fact.pinned), key=lambda fact: fact.key)
        found, skipped = consolidate(rule, unpinned, self._memory, self._now, self._facts_after_run())
        self.skips.counted_elsewhere += skipped
        for new in found:
            if self.candidates.setdefault(new.id, new) is new:
                for fact in new.replaces:
                    self._claim(fact, new, self._now, "archive")

    def _promote(
        self, rule: Rule, removals: list[RuleAction], progress: Progress, folders: Sequence[Path]
    ) -> None:
        from tierscope_rules.actions.promote import promote

        known = [fact for fact in self._facts_after_run() if not fact.logged]
        found, skipped = promote(rule, self._memory, self._now, known, progress, folders=folders)
        self.skips.counted_elsewhere += skipped
        # A run must not bring back the words that it removes. `Memory` knows those of earlier runs.
        owners = {new.owner for new in found}
        removed = {(each.owner, wording(each.text or "")) for each in removals if each.owner in owners}
        for new in found:
            if (new.owner, wording(new.text)) not in removed:
                self.candidates.setdefault(new.id, new)

    def _claim(
        self, fact: Fact, by: RuleAction | Candidate, at: datetime, then: Literal["delete", "archive"]
    ) -> None:
        self.claims[fact.key] = by
        if self._looks_ahead and self._is_removed(fact):
            self.due[fact.key] = Due(rule=by.rule, at=at, then=then)
        else:
            self.due.pop(fact.key, None)

    def _is_removed(self, fact: Fact) -> bool:
        """A fact stays for as long as the candidate that claims it waits for review."""
        claim = self.claims.get(fact.key)
        return claim is not None and not (isinstance(claim, Candidate) and claim.waits_because)

    def _facts_after_run(self) -> list[Fact]:
        kept = [fact for fact in self._all_facts if not self._is_removed(fact)]
        return kept + [new.as_fact() for new in self.candidates.values() if not new.waits_because]


def _current(facts: Iterable[Fact], now: datetime, progress: Progress) -> Iterator[Fact]:
    for done, fact in enumerate(facts):
        if done % _REPORT_EVERY == 0:
            progress("Judging facts", done, None)
        if not fact.is_history(now):
            yield fact
