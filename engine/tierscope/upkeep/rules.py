"""`workspace.rules`. Every call reads the rules file afresh."""

import builtins
import os
from collections.abc import Callable, Hashable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from tierscope.facts.facts import NO_FACT_STORE, Facts
from tierscope.state.database import StateDatabase
from tierscope.state.tombstones import Graveyard
from tierscope.threads.threads import NO_THREAD_STORE, Threads
from tierscope.upkeep import files, unattended
from tierscope.upkeep.agenda import Agenda
from tierscope.upkeep.memory import StoredMemory
from tierscope.upkeep.results import AppliedRules, ForecastWeek, RulesPlan, RuleSummary, WatchRun
from tierscope.upkeep.retention import vetted
from tierscope.upkeep.watch import Stopped, runs
from tierscope.writes.executor import Executor
from tierscope.writes.journal import Journal
from tierscope.writes.preparer import Preparer
from tierscope_core.errors import InvalidInput, NotFound, TierscopeError
from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.util.times import Clock, typed_duration
from tierscope_rules import planner
from tierscope_rules.decisions import Due, Explanation
from tierscope_rules.explain import explain
from tierscope_rules.schema import RulesFile

_WEEK = timedelta(weeks=1)
_USUAL_INTERVAL = timedelta(minutes=10)


class Rules:
    """Methods raise `NotFound` if there is no rules file, and `InvalidInput` for a fault in it."""

    def __init__(
        self,
        threads: Threads,
        facts: Facts,
        preparer: Preparer,
        executor: Executor,
        journal: Journal,
        state: StateDatabase,
        settings: Settings,
        settings_file: Path | None,
        now: Clock,
        pulse: Callable[[], Hashable],
    ) -> None:
        self._threads = threads
        self._facts = facts
        self._preparer = preparer
        self._executor = executor
        self._journal = journal
        self._state = state
        self._writers = preparer.writers
        self._stores = preparer.writers.stores
        self._settings = settings
        self._now = now
        self._settings_file = settings_file
        self._pulse = pulse
        self._conventions = Conventions(settings)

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
        """Plan and carry out, unasked. It waits for any other such run, and spares the threads in use.

        Over `limits.max_deletes` it changes nothing, and the answer's `shown.refused` says so.
        """
        self._load()
        if not self._stores:
            raise NotFound(
                f"No store was found in {Path.cwd()}. Name the stores with -s, or in tierscope.yaml."
            )
        return self._apply(reason, progress, progress)

    def _apply(self, reason: str | None, planning: Progress, writing: Progress) -> AppliedRules:
        def attempt(busy_since: datetime | None) -> AppliedRules:
            shown = self._plan(planning, busy_since)
            if shown.refused:
                return AppliedRules(shown=shown)
            shown, plan = shown.prepare(planning)
            planning("Writing", 0, None)
            outcome = self._executor.apply(plan, reason, writing)
            return AppliedRules(shown=shown, plan=plan, outcome=outcome)

        self._writers.require_writable()
        self._state.make_home()
        with unattended.in_turn(self._state.home, planning):
            return unattended.persisting(attempt)

    def _plan(self, progress: Progress, busy_since: datetime | None = None) -> RulesPlan:
        rules, now = self._load(), self._now()
        # Listing the journal settles what a kill left open, and with it the tombstones.
        notes = [operation.recovery_hint for operation in self._journal.list() if operation.recovery_hint]
        memory, folders = self._memory(), [Path.cwd(), *([self.file.parent] if self.file else [])]
        decisions = planner.decide(rules, memory, now, self._conventions, progress, folders=folders)
        decisions.candidates = [each for each in decisions.candidates if not memory.retired(each)]
        agenda = Agenda(
            vetted(decisions, memory, self._writers, progress, busy_since),
            rules.limits.max_deletes,
            now,
            self._preparer,
        )
        return agenda.shown((*notes, *self._out_of_reach(rules)))

    def explain(self, fact: Fact | str) -> builtins.list[Explanation]:
        """Why each rule does or does not claim a fact."""
        rules = self._load()
        found = fact if isinstance(fact, Fact) else self._facts.get(fact)
        return explain(rules, found, self._memory(), self._now(), self._conventions)

    def due(self) -> dict[tuple[str, str, str], Due]:
        """By source, collection and id: the rule that will remove each fact, and when."""
        return planner.due_dates(self._load(), self._memory(), self._now(), self._conventions)

    def forecast(self, weeks: int = 8) -> builtins.list[ForecastWeek]:
        now = self._now()
        forecast = [ForecastWeek(start=now + week * _WEEK, by_rule={}) for week in range(weeks)]
        for due in planner.due_dates(self._load(), self._memory(), now, self._conventions).values():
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
        text = starter_text(self._facts.scan(), self._facts.collections(), owners, self._conventions)
        files.create(file, text)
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
            self._writers.require_writable()
        self._load()  # whoever starts it can still mend the file
        interval = spans[0] if any(spans) else _USUAL_INTERVAL
        return runs(partial(self._run, dry_run, reason, stop), self._signs, interval, spans[1], stop)

    def _run(self, dry_run: bool, reason: str | None, stop: Callable[[], bool]) -> WatchRun:
        def progress(what: str, done: int, total: int | None) -> None:
            if stop():
                raise Stopped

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

    def _signs(self) -> Hashable:
        """A saved rules file calls for a run, as a write by the agent does."""
        try:
            saved = self.file and self.file.stat().st_mtime_ns
        except OSError:
            saved = None
        return self._pulse(), saved

    def _load(self) -> RulesFile:
        return files.load(self.file)

    def _memory(self) -> StoredMemory:
        graveyard = Graveyard(self._state, self._writers.stores.identities)
        return StoredMemory(self._stores, self._threads, graveyard)

    def _out_of_reach(self, rules: RulesFile) -> Iterator[str]:
        """A rule that can match nothing must not pass for one that has nothing to do."""
        names = sorted({collection.name for collection in self._facts.collections()})
        yield from (gap for store in self._stores for gap in store.gaps())
        for rule in (rule for rule in rules.rules if rule.enabled):
            if (rule.promote or rule.retain) and not self._threads.attached:
                yield f"{rule.name}: {NO_THREAD_STORE}"
            elif not (rule.retain or self._facts.attached):
                yield f"{rule.name}: {NO_FACT_STORE}"
            elif rule.where.collection not in (None, *names):
                there = ", ".join(names) or "none"
                yield f'{rule.name}: No collection is named "{rule.where.collection}". There are: {there}.'
