"""`workspace.rules`. Every call reads the rules file afresh."""

import builtins
import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from tierscope.facts.facts import Facts
from tierscope.sources.stores import Stores
from tierscope.state.database import StateDatabase
from tierscope.state.tombstones import Graveyard
from tierscope.threads.threads import Threads
from tierscope.upkeep import files
from tierscope.upkeep.memory import StoredMemory
from tierscope.upkeep.plans import RulePlans
from tierscope.upkeep.results import AppliedRules, ForecastWeek, RulesPlan, RuleSummary, WatchRun
from tierscope.upkeep.watch import WatchStopped, rules_lock, runs
from tierscope.writes.executor import Executor
from tierscope.writes.journal import Journal
from tierscope.writes.preparer import Preparer
from tierscope.writes.threads.plans import MID_RUN_WITHIN
from tierscope_core.errors import InvalidInput, NotFound, Refused, TierscopeError
from tierscope_core.facts import Fact, FactKey
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.util.times import Clock, typed_duration
from tierscope_rules.decisions import Due, Explanation
from tierscope_rules.loader import load_rules
from tierscope_rules.planner import RulePlanner
from tierscope_rules.schema import RulesFile

_WEEK = timedelta(weeks=1)
_USUAL_INTERVAL = timedelta(minutes=10)


@dataclass(eq=False, repr=False)
class Rules:
    """Methods raise `NotFound` if there is no rules file, and `InvalidInput` for a fault in it."""

    _stores: Stores
    _threads: Threads
    _facts: Facts
    _preparer: Preparer
    _executor: Executor
    _journal: Journal
    _state: StateDatabase
    _settings: Settings
    _settings_file: Path | None
    _now: Clock
    _pulse: Callable[[], Hashable]

    @property
    def file(self) -> Path | None:
        """The file that was named, whether it exists or not; else a `rules.yaml` in a usual place."""
        return files.rules_file(self._settings, self._settings_file)

    def list(self) -> builtins.list[RuleSummary]:
        return files.summaries(self._load())

    def plan(self, *, progress: Progress = silent) -> RulesPlan:
        """What the rules would do now. It only reads, and needs no embedder."""
        return self._plan(progress)

    def apply(self, *, reason: str | None = None, progress: Progress = silent) -> AppliedRules:
        """Plan and write without asking. It waits for any other such run, and skips the threads in use.

        Over `limits.max_deletes` it changes nothing, and the answer's `shown.refused` says so.
        """
        self._load()
        if not self._stores:
            raise NotFound(
                f"No store was found in {Path.cwd()}. Name the stores with -s, or in tierscope.yaml."
            )
        return self._apply(reason, progress, progress)

    def _apply(self, reason: str | None, planning: Progress, writing: Progress) -> AppliedRules:
        self._preparer.writers.require_writable()
        self._state.make_home()
        with rules_lock(self._state.home, planning):
            # If the agent writes between the plan and the write, the write is refused. Plan again, first
            # without the threads that it has written since the start, then without all recent ones.
            began = datetime.now(UTC)
            for busy_since in (None, began, began - MID_RUN_WITHIN):
                try:
                    shown = self._plan(planning, busy_since)
                    if shown.refused:
                        return AppliedRules(shown=shown)
                    shown, plan = shown.prepare(planning)
                    planning("Writing", 0, None)
                    outcome = self._executor.apply(plan, reason, writing)
                    return AppliedRules(shown=shown, plan=plan, outcome=outcome)
                except Refused as error:
                    refusal = error
        raise refusal

    def _plan(self, progress: Progress, busy_since: datetime | None = None) -> RulesPlan:
        rules, now = self._load(), self._now()
        # Listing the journal first settles any operation that a crash left open, and with it its tombstones.
        notes = [operation.recovery_hint for operation in self._journal.list() if operation.recovery_hint]
        memory, folders = self._memory(), [Path.cwd(), *([self.file.parent] if self.file else [])]
        decisions = RulePlanner(rules, memory, now, self._facts.conventions).decide(progress, folders)
        notes += self._missing_stores(rules)
        plans = RulePlans(self._preparer, memory, now, busy_since)
        return plans.plan(decisions, rules.limits.max_deletes, notes, progress)

    def explain(self, fact: Fact | str) -> builtins.list[Explanation]:
        """Why each rule does or does not claim a fact."""
        from tierscope_rules.explain import explain

        rules = self._load()
        found = fact if isinstance(fact, Fact) else self._facts.get(fact)
        return explain(rules, found, self._memory(), self._now(), self._facts.conventions)

    def due(self) -> dict[FactKey, Due]:
        """By source, collection and id: the rule that will remove each fact, and when."""
        return RulePlanner(self._load(), self._memory(), self._now(), self._facts.conventions).look_ahead()

    def forecast(self, weeks: int = 8) -> builtins.list[ForecastWeek]:
        now = self._now()
        forecast = [ForecastWeek(start=now + week * _WEEK, by_rule={}) for week in range(weeks)]
        for due in self.due().values():
            if due.at > now and (week := (due.at - now) // _WEEK) < weeks:
                counts = forecast[week].by_rule
                counts[due.rule] = counts.get(due.rule, 0) + 1
        return forecast

    def init(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write a commented starter, fitted to the attached stores. It never overwrites a file."""
        from tierscope_rules.starter import starter_text

        beside = self._settings_file.parent if self._settings_file else Path()
        file = Path(path).absolute() if path else self.file or (beside / files.FILE_NAMES[0]).absolute()
        owners = (thread.owner for thread in self._threads.list()) if self._threads.attached else None
        collections = [collection.name for collection in self._facts.collections()]
        keeps_expiry = all(map(self._preparer.writers.keeps_expiry, self._stores.fact_readers))
        facts, conventions = self._facts.scan(), self._facts.conventions
        files.create(file, starter_text(facts, collections, owners, conventions, keeps_expiry=keeps_expiry))
        return file

    def watch(
        self,
        *,
        every: timedelta | str | None = None,
        idle: timedelta | str | None = None,
        dry_run: bool = False,
        reason: str | None = None,
        stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[WatchRun]:
        """Apply the rules at once and then `every` so often, and when the stores have been `idle` so long.

        With neither, every ten minutes. The file must be valid at the start; after that, a run that fails is
        reported and the next is tried. It ends once `stop` says so, which is never asked during a write.
        """
        spans = [typed_duration(span) if isinstance(span, str) else span for span in (every, idle)]
        if timedelta() in spans:
            raise InvalidInput("The time between runs must be more than zero. Write it like 30s or 10m.")
        if not dry_run:
            self._preparer.writers.require_writable()
        self._load()  # fail now, while someone is there to mend the file
        interval = spans[0] if any(spans) else _USUAL_INTERVAL
        run = partial(self._watch_run, dry_run, reason, stop)
        return runs(run, self._change_token, interval, spans[1], stop)

    def _watch_run(self, dry_run: bool, reason: str | None, stop: Callable[[], bool]) -> WatchRun:
        def progress(what: str, done: int, total: int | None) -> None:
            if stop():
                raise WatchStopped

        at, shown, operation, error = datetime.now(UTC), None, None, None
        try:
            if dry_run:
                shown = self.plan(progress=progress)
            else:
                done = self._apply(reason, progress, silent)
                shown, operation = done.shown, done.outcome.operation if done.outcome else None
            error = shown.refused
        except (TierscopeError, OSError) as failure:
            error = str(failure)
        return WatchRun(at=at, dry_run=dry_run, operation=operation, error=error, plan=shown)

    def _change_token(self) -> Hashable:
        """A value that changes when the agent writes, or when the rules file is saved."""
        try:
            saved = self.file and self.file.stat().st_mtime_ns
        except OSError:
            saved = None
        return self._pulse(), saved

    def _load(self) -> RulesFile:
        return load_rules(files.existing(self.file))

    def _memory(self) -> StoredMemory:
        graveyard = Graveyard(self._state, self._stores.identities)
        return StoredMemory(self._stores, self._threads, graveyard)

    def _missing_stores(self, rules: RulesFile) -> Iterator[str]:
        """Notes on rules that cannot match, which would otherwise look as if they had nothing to do."""
        names = sorted({collection.name for collection in self._facts.collections()})
        yield from (gap for store in self._stores for gap in store.gaps())
        for rule in (rule for rule in rules.rules if rule.enabled):
            if (rule.promote or rule.retain) and not self._threads.attached:
                yield f"{rule.name}: {self._threads.absence}"
            elif not (rule.retain or self._facts.attached):
                yield f"{rule.name}: {self._facts.absence}"
            elif rule.where.collection not in (None, *names):
                there = ", ".join(names) or "none"
                yield f'{rule.name}: No collection is named "{rule.where.collection}". There are: {there}.'
