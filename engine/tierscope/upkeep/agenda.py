"""Sort the planner's decisions into what can be done now and what must wait, and then prepare the writes."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from typing import Literal

from msgspec import structs

from tierscope.state.tombstones import evidence_tombstone
from tierscope.upkeep.drafts import Draft, episodes_of, present
from tierscope.upkeep.results import PreparedRules, RuleAction, RulesPlan, ThreadAction
from tierscope.upkeep.retention import thread_request
from tierscope.upkeep.review import waiting
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import THREADS
from tierscope_core.errors import Refused, TierscopeError
from tierscope_core.progress import Progress
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_rules.decisions import Candidate, Decisions, Removal


class Agenda:
    """Making one asks the stores what they would refuse, and loads neither vectors nor an embedder."""

    def __init__(
        self,
        decisions: Decisions,
        max_deletes: int,
        now: datetime,
        preparer: Preparer,
    ) -> None:
        self._decisions = decisions
        self._max_deletes = max_deletes
        self._now = now
        self._preparer = preparer
        self._writers = preparer.writers
        self._refusal = cache(self._ask)
        self._removals: list[Removal] = []
        self._created: list[Candidate] = []
        self._queued: list[Candidate] = []
        self._deferred: list[RuleAction] = []
        for removal in decisions.removals:
            if why := self._refusal(removal.fact.source, removal.fact.collection, DeleteFact):
                self._deferred.append(structs.replace(_removed(removal), reason=why))
            else:
                self._removals.append(removal)
        for candidate in self._new():
            if why := preparer.places.refusal(candidate.source or "", candidate.collection, candidate.owner):
                self._deferred.append(_deferred(candidate, why))
            elif candidate.waits_because:
                self._queued.append(candidate)
            elif why := self._obstacle(candidate):
                self._deferred.append(_deferred(candidate, why))
            else:
                self._created.append(candidate)

    def shown(self, notes: tuple[str, ...]) -> RulesPlan:
        return self._shown(self._created, self._deferred, notes)

    def _shown(
        self, created: list[Candidate], deferred: list[RuleAction], notes: tuple[str, ...]
    ) -> RulesPlan:
        actions = [*map(_removed, self._removals)]
        for candidate in created:
            actions += [_proposed(candidate, "create"), *map(_removed, episodes_of(candidate))]
        threads = [
            ThreadAction(rule=each.rule, thread=each.thread.id, outcome=each.then, reason=each.reason)
            for each in self._decisions.retentions
        ]
        removed = len(actions) - len(created) + sum(each.outcome == "delete" for each in threads)
        invalidations = tuple(
            f"In {source} a fact is invalidated, not erased: it stays there as history."
            for source in dict.fromkeys(removal.fact.source for removal in self._removals)
            if not self._writers.erases_facts(source)
        )
        refused = None
        if removed > self._max_deletes:
            refused = (
                f"The plan removes {removed:,} facts or threads, and limits.max_deletes is "
                f"{self._max_deletes:,}. Narrow the rules, or raise that limit in the rules file."
            )
        return RulesPlan(
            actions=tuple(actions),
            threads=tuple(threads),
            review=tuple(_proposed(candidate, "review") for candidate in self._queued),
            deferred=tuple(deferred),
            skipped=tuple(self._decisions.skipped),
            refused=refused,
            notes=notes + invalidations,
            preparer=partial(self._prepare, refused, notes),
        )

    def _prepare(self, refused: str | None, notes: tuple[str, ...], progress: Progress) -> PreparedRules:
        self._writers.require_writable()
        if refused:
            raise Refused(refused)
        draft, deferred = Draft(self._preparer, self._now), list(self._deferred)
        created: list[Candidate] = []
        for (location, _, _), new in grouped(
            self._created, lambda c: (c.source, c.collection, c.rule)
        ).items():
            progress("Preparing new facts", len(created), len(self._created))
            try:
                draft.create(location or "", new)
            except TierscopeError as error:
                deferred += (_deferred(candidate, error.reason) for candidate in new)
            else:
                created += new
        for location, queued in grouped(self._queued, lambda candidate: candidate.source).items():
            draft.queue(location or "", queued)
        # After the new facts, which were made from the threads. Before the removals, which cannot be taken
        # back under a running agent, should that agent overtake the change to a thread.
        draft.changes += self._preparer.threads(map(thread_request, self._decisions.retentions), progress)
        progress("Preparing removals", 0, None)
        draft.remove([*self._removals, *(each for candidate in created for each in episodes_of(candidate))])
        shown = self._shown(created, deferred, notes)
        reasons = Counter(each.reason for each in deferred)
        warnings = [f"Deferred, {counted(count, 'fact')}: {why}" for why, count in reasons.items()]
        if not (draft.changes or warnings):
            warnings.append("No fact or thread is due under any enabled rule.")
        freed = {
            self._writers.stores.at(r.thread.source).identity for r in self._decisions.retentions if r.vacuum
        }
        reclaim = [target for target, _ in draft.changes if target.part == THREADS and target.store in freed]
        return PreparedRules(shown, draft.plan(f"Apply rules: {shown.summary}", warnings, reclaim))

    def _new(self) -> Iterator[Candidate]:
        """The candidates that are in neither their store nor the queue, each with its store."""
        queue = [item.candidate for item in waiting(self._writers)]
        queued_ids = {candidate.id for candidate in queue}
        # A group that gains a wording may change its id, but it still rests on the same evidence.
        queued_on = {(c.rule, evidence_tombstone(each)) for c in queue for each in c.evidence}
        fresh = (
            c
            for c in self._decisions.candidates
            if c.id not in queued_ids
            and queued_on.isdisjoint((c.rule, evidence_tombstone(e)) for e in c.evidence)
        )
        for (collection, source), candidates in grouped(fresh, lambda c: (c.collection, c.source)).items():
            try:
                location = self._preparer.places.store_of(collection, source)
            except TierscopeError as error:
                self._deferred += (_deferred(candidate, error.reason) for candidate in candidates)
                continue
            there = present(self._writers.stores.at(location), collection, {each.id for each in candidates})
            yield from (structs.replace(each, source=location) for each in candidates if each.id not in there)

    def _obstacle(self, candidate: Candidate) -> str | None:
        episodes = (self._refusal(fact.source, fact.collection, DeleteFact) for fact in candidate.replaces)
        return self._refusal(candidate.source, candidate.collection, AddFact) or next(
            filter(None, episodes), None
        )

    def _ask(self, location: str, collection: str, request: type[FactRequest]) -> str | None:
        try:
            return self._writers.for_facts(self._writers.stores.at(location)).refusal(collection, request)
        except Refused as error:
            return error.reason


def _removed(removal: Removal) -> RuleAction:
    fact = removal.fact
    return RuleAction(
        rule=removal.rule,
        action=removal.action,
        fact=fact.id,
        text=fact.text,
        reason=removal.reason,
        outcome=removal.then,
        collection=fact.collection,
        owner=fact.owner,
        source=fact.source,
    )


def _proposed(candidate: Candidate, outcome: Literal["create", "review"]) -> RuleAction:
    waits = f"; it waits for review: {candidate.waits_because}" if outcome == "review" else ""
    return RuleAction(
        rule=candidate.rule,
        action=candidate.action,
        fact=candidate.id,
        text=candidate.text,
        reason=candidate.reason + waits,
        outcome=outcome,
        collection=candidate.collection,
        owner=candidate.owner,
        source=candidate.source,
    )


def _deferred(candidate: Candidate, why: str) -> RuleAction:
    action = _proposed(candidate, "review" if candidate.waits_because else "create")
    return structs.replace(action, reason=why)
