"""Sort the rules' decisions into what can be done now and what must wait, and then prepare the writes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from functools import cache

from msgspec import structs

from tierscope.state.tombstones import evidence_tombstone
from tierscope.upkeep.drafts import PlanDraft, facts_by_id
from tierscope.upkeep.memory import StoredMemory
from tierscope.upkeep.results import PreparedRules, RulesPlan
from tierscope.upkeep.review import NO_EXPIRY, QueueEntry, review_queue
from tierscope.writes.preparer import Preparer
from tierscope.writes.threads.plans import looks_mid_run
from tierscope.writes.writers import THREADS
from tierscope_core.errors import NotFound, Refused, TierscopeError
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import AddFact, DeleteFact, DeleteThread, FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_rules.decisions import Candidate, Decisions, RuleAction, ThreadAction
from tierscope_rules.skips import Skips


class RulePlans:
    """Serves one run of the rules. Threads written at or after `busy_since` are left alone."""

    def __init__(
        self, preparer: Preparer, memory: StoredMemory, now: datetime, busy_since: datetime | None
    ) -> None:
        self._preparer = preparer
        self._writers = preparer.writers
        self._memory = memory
        self._now = now
        self._busy_since = busy_since
        self._refusal = cache(self._ask_writer)
        self._outdated: dict[str, list[QueueEntry]] = {}
        """By a candidate's id, what its rule had queued in its place before the rule was changed."""

    def plan(self, decisions: Decisions, max_deletes: int, notes: list[str], progress: Progress) -> RulesPlan:
        """Ask the stores what they would refuse. This loads neither vectors nor an embedder."""
        skips, actions, review, deferred = Skips(), [], [], []
        threads = list(self._safe_threads(decisions.threads, skips, progress))
        for removal in decisions.removals:
            if why := self._refusal(removal.source, removal.collection, DeleteFact):
                deferred.append(structs.replace(removal, reason=why))
            else:
                actions.append(removal)
        invalidations = [
            f"In {source} a fact is invalidated, not erased: it stays there as history."
            for source in dict.fromkeys(removal.record.source for removal in actions)
            if not self._writers.erases_facts(source)
        ]
        for new, why in self._new_candidates(decisions.candidates):
            if why:
                deferred.append(new.proposal(why))
            elif new.waits_because:
                review.append(new.proposal(f"{new.reason}; it waits for review: {new.waits_because}"))
            else:
                actions += [new.proposal(new.reason), *map(new.removal_of, new.replaces)]
        removed = sum(a.outcome != "create" for a in actions) + sum(t.outcome == "delete" for t in threads)
        over_limit = (
            f"The plan removes {removed:,} facts or threads, and limits.max_deletes is "
            f"{max_deletes:,}. Narrow the rules, or raise that limit in the rules file."
        )
        return RulesPlan(
            actions=tuple(actions),
            threads=tuple(threads),
            review=tuple(review),
            deferred=tuple(deferred),
            skipped=(*decisions.skipped, *skips.listed()),
            refused=over_limit if removed > max_deletes else None,
            notes=(*notes, *invalidations),
            preparer=self.prepare,
        )

    def prepare(self, shown: RulesPlan, progress: Progress) -> PreparedRules:
        self._writers.require_writable()
        if shown.refused:
            raise Refused(shown.refused)
        draft = PlanDraft(self._preparer, self._now)
        shown = self._draft_new_facts(draft, shown, progress)
        outdated = (
            old for each in (*shown.review, *shown.actions) for old in self._outdated.get(each.fact, ())
        )
        draft.queue([each.candidate for each in shown.review if each.candidate], outdated)
        # Threads change after the new facts are made from them. Removals come last: if the agent writes to a
        # thread first, the run is taken back, and a removal cannot be taken back under a running agent.
        draft.changes += self._preparer.threads((each.request for each in shown.threads), progress)
        progress("Preparing removals", 0, None)
        draft.remove([each for each in shown.actions if each.outcome != "create"])
        reasons = Counter(each.reason for each in shown.deferred)
        warnings = [f"Deferred, {counted(count, 'fact')}: {why}" for why, count in reasons.items()]
        if not (draft.changes or warnings):
            warnings.append("No fact or thread is due under any enabled rule.")
        freed = {self._writers.stores.at(t.request.thread.source).identity for t in shown.threads if t.vacuum}
        reclaim = [target for target, _ in draft.changes if target.part == THREADS and target.store in freed]
        return PreparedRules(shown, draft.plan(f"Apply rules: {shown.summary}", warnings, reclaim))

    def _draft_new_facts(self, draft: PlanDraft, shown: RulesPlan, progress: Progress) -> RulesPlan:
        """Returns the plan with the facts that could not be embedded deferred, and their episodes kept."""
        wanted = [each.candidate for each in shown.actions if each.candidate and each.outcome == "create"]
        done, failed = 0, list[RuleAction]()
        for (location, _, _), batch in grouped(wanted, lambda c: (c.source, c.collection, c.rule)).items():
            progress("Preparing new facts", done, len(wanted))
            done += len(batch)
            try:
                draft.create(location or "", batch)
            except TierscopeError as error:
                failed += (new.proposal(error.reason) for new in batch)
        failed_ids = {each.fact for each in failed}
        actions = (each for each in shown.actions if not (each.candidate and each.candidate.id in failed_ids))
        return structs.replace(shown, actions=tuple(actions), deferred=(*shown.deferred, *failed))

    def _new_candidates(self, candidates: list[Candidate]) -> Iterator[tuple[Candidate, str | None]]:
        """Those that are in neither their store nor the queue, each with any reason to defer it."""
        queue: dict[Hashable, list[QueueEntry]] = defaultdict(list)
        for entry in review_queue(self._writers):
            for mark in _marks(entry.record.candidate):
                queue[mark].append(entry)
        fresh = []
        for new in candidates:
            queued = [entry for mark in _marks(new) for entry in queue.get(mark, ())]
            if all(new.outdates(each.record.candidate) for each in queued) and not self._memory.retired(new):
                self._outdated[new.id] = queued
                fresh.append(new)
        for (collection, source), batch in grouped(fresh, lambda c: (c.collection, c.source)).items():
            try:
                location = self._preparer.places.store_of(collection, source)
            except TierscopeError as error:
                yield from ((new, error.reason) for new in batch)
                continue
            stored = facts_by_id(self._writers.stores.at(location), collection, {new.id for new in batch})
            for new in batch:
                if new.id not in stored:
                    yield structs.replace(new, source=location), self._obstacle(new, location)

    def _obstacle(self, new: Candidate, location: str) -> str | None:
        if new.ttl_seconds and not self._writers.keeps_expiry(location):
            return NO_EXPIRY.format(location)
        why = self._preparer.places.refusal(location, new.collection, new.owner)
        if why or new.waits_because:
            return why
        episodes = (self._refusal(fact.source, fact.collection, DeleteFact) for fact in new.replaces)
        return self._refusal(location, new.collection, AddFact) or next(filter(None, episodes), None)

    def _ask_writer(self, location: str, collection: str, request: type[FactRequest]) -> str | None:
        try:
            return self._writers.for_facts(self._writers.stores.at(location)).refusal(collection, request)
        except Refused as error:
            return error.reason

    def _safe_threads(
        self, actions: list[ThreadAction], skips: Skips, progress: Progress
    ) -> Iterator[ThreadAction]:
        for done, action in enumerate(actions):
            progress("Checking threads", done, len(actions))
            try:
                if self._would_change(action):
                    yield action
            except (Refused, NotFound) as error:
                skips.add(action.rule, error.reason, action.thread)

    def _would_change(self, action: ThreadAction) -> bool:
        """Raises `Refused` for a thread that must be left alone."""
        request, thread = action.request, action.request.thread
        if self._busy_since and thread.updated_at and thread.updated_at >= self._busy_since:
            raise Refused("the agent is using the thread")
        head = self._memory.head(thread)
        if head.unreadable:
            raise Refused("the thread's head cannot be read")
        # Whether a run is in progress goes by the real time, whatever `--now` says.
        if looks_mid_run(head, datetime.now(UTC)):
            raise Refused("the thread looks mid-run")
        if isinstance(request, DeleteThread) and self._writers.is_only_recorded(thread.source):
            return True
        writer = self._writers.for_threads(self._writers.stores.at(thread.source))
        if type(request) not in writer.accepts:
            raise Refused(f"{thread.source} cannot {action.outcome} threads")
        # Only the writer knows which old snapshots the newer ones still need.
        return isinstance(request, DeleteThread) or writer.prepare([request], silent) is not None


def _marks(candidate: Candidate) -> list[Hashable]:
    """A candidate's id may change when it is said in new words, but its evidence is still the same."""
    return [candidate.id, *((candidate.rule, evidence_tombstone(each)) for each in candidate.evidence)]
