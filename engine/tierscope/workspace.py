"""`tierscope.open`, and the one place where stores, services and jobs are put together.

Each part is imported and built on first use, so that a command loads only what it needs.
"""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib.metadata import entry_points
from operator import attrgetter
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

from msgspec import structs

from tierscope.facts.facts import Facts
from tierscope.sources.discovery import attach_all, chosen_sources
from tierscope.sources.locations import local_path, without_password
from tierscope.sources.passed_over import PassedOver
from tierscope.sources.settings import is_found_unnamed, load_settings, state_home, with_rules
from tierscope.sources.status import Pulse, Status, status_of, take_pulse
from tierscope.sources.stores import Stores
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.writes.recovery import recover_own_writes
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.progress import Progress, silent
from tierscope_core.safety.secrets import mask
from tierscope_core.settings import Settings
from tierscope_core.util.times import typed_time

if TYPE_CHECKING:
    from tierscope.doctor.results import CheckInfo, Report
    from tierscope.embedding.embedders import Embedders
    from tierscope.embedding.sentences import SentenceModel
    from tierscope.incidents.results import IncidentReport
    from tierscope.index.focus import Focus
    from tierscope.index.index import Index
    from tierscope.ledger.ledger import Ledger
    from tierscope.ledger.thread_owners import ThreadOwners
    from tierscope.owners.owners import Owners
    from tierscope.probe.results import ProbeReport
    from tierscope.sources.liveness import SourceMonitor
    from tierscope.state.database import StateDatabase
    from tierscope.state.operations import OperationLog
    from tierscope.upkeep.archive import Archive, ArchivePlans
    from tierscope.upkeep.review import Review, ReviewPlans
    from tierscope.upkeep.rules import Rules
    from tierscope.why.inquiry import Inquiry
    from tierscope.why.results import Diagnosis
    from tierscope.writes.executor import Executor, Outcome
    from tierscope.writes.facts.import_file import Importer
    from tierscope.writes.facts.plans import FactPlans
    from tierscope.writes.fixes import CommandLine, Fix
    from tierscope.writes.forget.cleanup import Cleanup
    from tierscope.writes.forget.plans import ForgetPlans
    from tierscope.writes.forget.receipt import Receipt
    from tierscope.writes.forget.traces import TraceSearch
    from tierscope.writes.journal import Journal
    from tierscope.writes.journal_plans import JournalPlans
    from tierscope.writes.preparer import Preparer
    from tierscope.writes.threads.plans import ThreadPlans
    from tierscope.writes.writers import Writers
    from tierscope_core.plans import Effect, Plan

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class _Parts:
    """The services for one set of stores. Only this module sees it: each part is handed what it uses."""

    stores: Stores
    settings: Settings
    settings_file: Path | None
    named_sources: list[str]
    """The sources that the user gave, and not those that a search found."""
    warn: Callable[[str], None]
    pinned_now: datetime | None = None

    def __post_init__(self) -> None:
        for store in self.stores:
            store.warn, store.people = self.warn, self.stores.people
        self.stores.warn = self.warn
        self.stores.with_owner = lambda thread, reader: self.thread_owners.with_owner(thread, reader)

    def now(self) -> datetime:
        return self.pinned_now or datetime.now(UTC)

    @cached_property
    def home(self) -> Path:
        return state_home(self.settings)

    @cached_property
    def threads(self) -> Threads:
        return Threads(
            self.stores, self.settings, self.now, self.warn, lambda: self.index, lambda: self.ledger
        )

    @cached_property
    def facts(self) -> Facts:
        return Facts(
            self.stores,
            self.settings,
            self.now,
            self.warn,
            lambda: self.index,
            lambda: self.embedders,
            lambda: self.ledger,
            lambda progress: self.sentence_model.meaning(progress),
        )

    @cached_property
    def index(self) -> "Index":
        from tierscope.index.index import Index

        return Index(self.stores, self.settings, self.home)

    @cached_property
    def ledger(self) -> "Ledger":
        from tierscope.ledger.ledger import Ledger

        return Ledger(self.stores, self.settings, self.index, self._own_writes)

    @cached_property
    def thread_owners(self) -> "ThreadOwners":
        from tierscope.ledger.thread_owners import ThreadOwners

        return ThreadOwners(self.stores, self.index)

    @cached_property
    def sentence_model(self) -> "SentenceModel":
        from tierscope.embedding.sentences import SentenceModel

        return SentenceModel(self.settings.sentence_model, self.warn)

    @cached_property
    def embedders(self) -> "Embedders":
        from tierscope.embedding.embedders import Embedders

        return Embedders(self.settings)

    @cached_property
    def state(self) -> "StateDatabase":
        from tierscope.state.database import StateDatabase

        return StateDatabase(self.home)

    @cached_property
    def log(self) -> "OperationLog":
        from tierscope.state.operations import OperationLog

        return OperationLog(self.state, self.stores.identities)

    @cached_property
    def writers(self) -> "Writers":
        from tierscope.writes.writers import Writers

        return Writers(self.stores, self.state, self.settings.read_only)

    @cached_property
    def preparer(self) -> "Preparer":
        from tierscope.writes.placement import Placement
        from tierscope.writes.preparer import Preparer

        return Preparer(self.stores, self.writers, self.embedders, Placement(self.stores))

    @cached_property
    def journal(self) -> "Journal":
        from tierscope.writes.journal import Journal

        return Journal(self.state, self.log, self.writers, self.settings.keep_undo, self.warn)

    @cached_property
    def executor(self) -> "Executor":
        from tierscope.writes.executor import Executor

        return Executor(self.log, self.journal, self.writers, self._cleanup)

    @cached_property
    def command_line(self) -> "CommandLine":
        file = self.settings_file
        named = str(file) if file and not is_found_unnamed(file, self.named_sources) else None
        sources = [without_password(mask(source)) for source in self.named_sources]
        return partial(
            entry_points(group="tierscope.console")["command_line"].load(), sources=sources, settings=named
        )

    def importer(self) -> "Importer":
        from tierscope.writes.facts.import_file import Importer

        return Importer(self.stores, self.facts.conventions, self.embedders, self.preparer, self.now())

    def traces(self) -> "TraceSearch":
        from tierscope.writes.forget.traces import TraceSearch

        return TraceSearch(self.stores, self.state, self.log, self.writers)

    def _own_writes(self) -> "list[tuple[datetime, Effect]]":
        # Most people have written nothing, and need not wait for the journal's libraries to load.
        return self.log.fact_changes() if (self.home / "state.db").is_file() else []

    def _cleanup(self) -> "Cleanup":
        from tierscope.writes.forget.cleanup import Cleanup

        return Cleanup(self.state, self.log, self.writers, self.traces(), self.index)


class Planner:
    """`workspace.plan`. A plan changes nothing until it is applied; making one may raise `Refused`."""

    def __init__(self, parts: _Parts) -> None:
        self._parts = parts

    @property
    def facts(self) -> "FactPlans":
        from tierscope.writes.facts.plans import FactPlans

        parts = self._parts
        return FactPlans(parts.facts, parts.preparer, parts.now, parts.importer, lambda: parts.ledger)

    @property
    def threads(self) -> "ThreadPlans":
        from tierscope.writes.threads.plans import ThreadPlans

        parts = self._parts
        return ThreadPlans(parts.stores, parts.threads, parts.writers, parts.preparer, parts.log, parts.now)

    @property
    def review(self) -> "ReviewPlans":
        from tierscope.upkeep.review import ReviewPlans

        return ReviewPlans(self._parts.preparer, self._parts.now)

    @property
    def archive(self) -> "ArchivePlans":
        from tierscope.upkeep.archive import ArchivePlans

        return ArchivePlans(self._parts.preparer, self._parts.now)

    def fix(self, remedy: "Fix") -> "Plan":
        """The write that a diagnosis or a finding offers."""
        plan: Plan = attrgetter(remedy.call)(self)(remedy.target, **remedy.arguments)
        return plan

    def undo(self, operation: str | None = None) -> "Plan":
        """Put back the rows that were there; by default, those of the last operation not yet undone."""
        return self._journal_plans().undo(operation)

    def finish(self, operation: str) -> "Plan":
        """Write the stores that an operation did not reach before it was cut short."""
        return self._journal_plans().finish(operation)

    def clear_journal(self) -> "Plan":
        """Remove the attached stores' operations with their undo data. No store is touched."""
        return self._journal_plans().clear_journal()

    def remove_probe(self, probe: "ProbeReport | str") -> "Plan":
        """Remove the threads and facts that a probe made the agent write. Give its report, or its id."""
        from tierscope.probe.removal import plan_removal

        return plan_removal(probe, self._parts.threads, self._parts.facts, self._parts.preparer)

    def forget(
        self,
        *,
        text: str | None = None,
        owner: str | None = None,
        force: bool = False,
        progress: Progress = silent,
        accept: str | Iterable[str] = (),
    ) -> "Plan":
        """Erase a literal text, in any letter case, or an owner, from every tier and from the journal.

        It cannot be undone. Applying it raises `NotForgotten` if anything is or may be left, other than the
        leftovers that `accept` names. Raises `NotFound` for an owner who has nothing in the stores.
        """
        return self._forget_plans().plan(text, owner, _listed(accept), force, progress)

    def forget_check(
        self,
        *,
        text: str | None = None,
        owner: str | None = None,
        accept: str | Iterable[str] = (),
        progress: Progress = silent,
    ) -> "Receipt":
        """Search as `forget` does afterwards, and erase nothing."""
        return self._forget_plans().check(text, owner, _listed(accept), progress)

    def _journal_plans(self) -> "JournalPlans":
        from tierscope.writes.journal_plans import JournalPlans

        return JournalPlans(self._parts.journal, self._parts.log, self._parts.writers)

    def _forget_plans(self) -> "ForgetPlans":
        from tierscope.writes.forget.plans import ForgetPlans

        parts, owner_key = self._parts, self._parts.settings.owner.metadata_key
        writing = parts.writers, parts.preparer, self.threads
        return ForgetPlans(parts.stores, parts.state, *writing, parts.traces(), owner_key)


class Workspace:
    """An agent's memory. It is safe to share between threads; close it, or use it in a `with` block."""

    def __init__(self, parts: _Parts, monitor: "SourceMonitor | None" = None) -> None:
        self._monitor, self._polling = monitor, Lock()
        self.settings, self.settings_file, self.home = parts.settings, parts.settings_file, parts.home
        self._use(parts)

    def _use(self, parts: _Parts) -> None:
        """Switch to a new set of stores. Work that is under way keeps the objects that it began with."""
        self._parts, self.threads, self.facts = parts, parts.threads, parts.facts
        self.away = self._monitor.away if self._monitor else ()
        """The servers that are down, and left out for now. It is empty without `keep_trying`."""
        vars(self).pop("rules", None)

    def require_all_sources(self) -> None:
        """Raises `Refused` while a server is away: a write or a verdict would overlook what it holds."""
        if away := self.away:
            raise Refused(f"This needs every source. Try again when {' and '.join(away)} can be reached.")

    @property
    def plan(self) -> Planner:
        """Every write starts here, as a plan that changes nothing."""
        self.require_all_sources()
        return Planner(self._parts)

    @property
    def ledger(self) -> "Ledger":
        """Every read and write of long-term memory that the stores still show."""
        return self._parts.ledger

    @property
    def owners(self) -> "Owners":
        """The people whom the stores know, and all that is held on each."""
        from tierscope.owners.owners import Owners

        return Owners(self._parts.threads, self._parts.facts, self._parts.ledger)

    @property
    def journal(self) -> "Journal":
        return self._parts.journal

    @cached_property
    def rules(self) -> "Rules":
        from tierscope.upkeep.rules import Rules

        parts = self._parts
        writing = parts.preparer, parts.executor, parts.journal, parts.state
        settings = self.settings, self.settings_file
        return Rules(parts.stores, parts.threads, parts.facts, *writing, *settings, parts.now, self.pulse)

    @property
    def review(self) -> "Review":
        """What rules have proposed, and a person has yet to approve."""
        from tierscope.upkeep.review import Review

        return Review(self._parts.writers)

    @property
    def archive(self) -> "Archive":
        """Facts that rules took out of their stores."""
        from tierscope.upkeep.archive import Archive

        return Archive(self._parts.writers)

    def why(
        self,
        thread: ThreadRef | None = None,
        *,
        owner: str | None = None,
        turn: int | None = None,
        expect: str | None = None,
        wrong: str | None = None,
        progress: Progress = silent,
    ) -> "Diagnosis":
        """Why the agent did not know `expect`, or where it took `wrong` from; by default in the last turn.

        With no text, the turn's own question is judged, or the correction that follows it. With an `owner` in
        place of a thread, the turn is looked for in their threads. The stores are judged as they stood then.
        """
        from tierscope.index.focus import Focus
        from tierscope.why.complaints import complained_of
        from tierscope.why.inquiry import checked

        given = checked(expect, wrong)
        if thread is not None and owner is None:
            found = self.threads.get(thread)
            return self._inquiry(Focus.on(found), progress).why(found, turn, given)
        if owner is None or thread is not None or turn is not None:
            raise InvalidInput("Give a thread, with a turn if you know it, or else an owner.")
        threads = self.owners.threads(owner)
        return complained_of(self._inquiry(Focus((owner,)), progress), owner, threads, given)

    def incidents(
        self,
        *,
        owner: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        baseline: PathLike | None = None,
        progress: Progress = silent,
    ) -> "IncidentReport":
        """Find the turns in which memory failed, and diagnose each. Only changed threads are read again.

        The incidents that the file `baseline` has are marked `known`.
        """
        from tierscope.doctor.baseline import accepted_incidents
        from tierscope.incidents.report import report
        from tierscope.index.focus import Focus

        query, accepted = self.threads.query(owner, since, until), accepted_incidents(baseline)
        if not self.threads.attached:
            raise NotFound(self.threads.absence)
        inquiry = self._inquiry(None if owner is None else Focus((owner,)), progress)
        is_partial = self._parts.index.is_partial
        threads = [*self.threads.scan(query if is_partial else structs.replace(query, owner=None))]
        if owner is not None:
            # A thread that several people share goes by its last one.
            theirs = {said.thread for said in self._parts.index.all_said(roles=["user"], owners=[owner])}
            theirs = theirs or {thread.id for thread in self.owners.threads(owner)}
            threads = [thread for thread in threads if thread.id in theirs]
        return report(inquiry, threads, query, accepted)

    def _inquiry(self, focus: "Focus | None", progress: Progress) -> "Inquiry":
        from tierscope.why.inquiry import Inquiry
        from tierscope.why.turn_state import Services

        self.require_all_sources()
        parts = self._parts
        if focus:
            parts.index.focus(focus, progress)
        else:
            parts.index.update(progress)
        reading = parts.stores, parts.threads, parts.index, parts.ledger, self.settings
        services = Services(*reading, parts.sentence_model.meaning, parts.now(), parts.command_line)
        return Inquiry(services, progress)

    def doctor(
        self,
        *,
        checks: str | Iterable[str] | None = None,
        skip: str | Iterable[str] | None = None,
        baseline: PathLike | None = None,
        progress: Progress = silent,
    ) -> "Report":
        """Scan every attached tier for faults. Raises `InvalidInput` for a name that no check has.

        `checks` and `skip` name checks, or the tiers `context`, `threads` and `facts`. The findings that the
        file `baseline` has are marked `known`.
        """
        from tierscope.doctor.check import Scan
        from tierscope.doctor.options import DoctorConfig
        from tierscope.doctor.runner import run_checks

        tuning = DoctorConfig(self.settings.doctor, self.settings_file)
        names = tuning.chosen(checks, skip)
        for location in self.away:
            self._parts.warn(f"{location} is out of reach, and is not checked.")
        parts = self._parts
        tiers = parts.stores, parts.threads, parts.facts
        scan = Scan(
            *tiers,
            self.settings,
            lambda: parts.index,
            lambda: parts.ledger,
            lambda: parts.sentence_model.meaning(progress),
            parts.now(),
            progress,
        )
        return run_checks(scan, tuning, names, baseline, parts.command_line)

    def doctor_checks(self) -> "list[CheckInfo]":
        """Every check that `doctor` has, as the settings tune it."""
        from tierscope.doctor.options import DoctorConfig

        return DoctorConfig(self.settings.doctor, self.settings_file).described()

    def probe(
        self,
        agent: str,
        scenarios: PathLike | Iterable[PathLike] = (),
        *,
        runs: int = 5,
        timeout: float = 120,
        progress: Progress = silent,
    ) -> "ProbeReport":
        """`run_probe` on the agent that keeps these stores."""
        return run_probe(
            agent,
            scenarios,
            sources=self._parts.named_sources,
            settings=self.settings,
            runs=runs,
            timeout=timeout,
            on_warning=self._parts.warn,
            progress=progress,
        )

    def probe_scenario(self, diagnosis: "Diagnosis", *, progress: Progress = silent) -> str:
        """The incident as the text of a scenario file. It holds the user's words, with secrets masked.

        What it cannot reproduce goes to `on_warning`. Raises `InvalidInput` if there is nothing to test.
        """
        from tierscope.index.focus import Focus
        from tierscope.probe.incident.scenario import incident_scenario

        parts = self._parts
        parts.index.focus(Focus((diagnosis.owner,)), progress)
        meaning = parts.sentence_model.meaning(progress)
        return incident_scenario(diagnosis, parts.threads, parts.index, parts.ledger, meaning, parts.warn)

    def apply(self, plan: "Plan", *, reason: str | None = None, progress: Progress = silent) -> "Outcome":
        """Journal the plan, write it and verify it.

        Raises `Refused`, with nothing changed, if its rows have changed since it was made.
        """
        self.require_all_sources()
        return self._parts.executor.apply(plan, reason, progress)

    def now(self) -> datetime:
        """The time that ages and expiry are judged by."""
        return self._parts.now()

    def status(self) -> Status:
        return status_of(self._parts.stores, self.settings_file, self.home)

    def writable(self) -> set[tuple[str, int]]:
        """The location of each store, with each tier that tierscope knows how to write there."""
        return {
            (store.location, tier)
            for store in self._parts.stores
            for tier, writer in ((2, store.thread_writer), (3, store.fact_writer))
            if writer
        }

    def pulse(self) -> Pulse:
        """Ask each store whether it changed. It is cheap enough to call several times a second."""
        monitor, stores = self._monitor, self._parts.stores
        if monitor is None:
            return take_pulse(stores)
        with self._polling:
            monitor.poll()
            if monitor.stores != [*self._parts.stores] or monitor.away != self.away:
                self._use(replace(self._parts, stores=Stores(monitor.stores, stores.passed_over)))
            return monitor.pulse()

    def close(self) -> None:
        if self._monitor:
            with self._polling:
                self._monitor.close()
        else:
            for store in self._parts.stores:
                store.close()
        if "index" in vars(self._parts):
            self._parts.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(
    sources: PathLike | Iterable[PathLike] | None = None,
    *,
    settings: Settings | PathLike | None = None,
    now: datetime | str | None = None,
    on_warning: Callable[[str], None] | None = None,
    read_only: bool = False,
    agent_stopped: bool = False,
    embedder: str | None = None,
    rules: PathLike | None = None,
    keep_trying: bool = False,
) -> Workspace:
    """Attach to stores without changing them.

    `sources` are files, folders or URLs. Without any, they come from `TIERSCOPE_SOURCES`, else the settings,
    else the current folder. `settings` defaults to a `tierscope.yaml` in the current folder or beside the
    sources. `now` pins the clock. Warnings go to `on_warning`, else to the logger `tierscope`.
    `read_only`, `agent_stopped`, `embedder` and `rules` stand in for the settings of those names.

    With `keep_trying`, a server that is down is left out and listed in `away`. Each `pulse` then drops the
    servers that have failed and attaches those that are back, and waits for no slow source.

    Raises `SourceError` for a source that cannot be read, and `InvalidInput` for bad settings.
    """
    given = chosen_sources(_listed(sources or ()))
    loaded, file = _settings(settings, given)
    overrides = {"read_only": read_only, "agent_stopped": agent_stopped, "embedder": embedder}
    loaded = with_rules(
        structs.replace(loaded, **{name: value for name, value in overrides.items() if value}), rules
    )
    if not loaded.read_only:
        recover_own_writes(state_home(loaded))
    pinned_now = None if now is None else typed_time(now, datetime.now(UTC))
    warn = on_warning or logging.getLogger("tierscope").warning
    named, passed, monitor = given or list(loaded.sources), PassedOver(), None
    urls = [source for source in named if keep_trying and local_path(source) is None]
    paths = [source for source in named if source not in urls]
    stores = attach_all(paths, loaded, warn, passed) if paths or not urls else []
    if keep_trying:
        from tierscope.sources.liveness import SourceMonitor

        monitor = SourceMonitor(stores, urls, loaded)
        stores = monitor.stores
    return Workspace(_Parts(Stores(stores, passed), loaded, file, given, warn, pinned_now), monitor)


def run_probe(
    agent: str,
    scenarios: PathLike | Iterable[PathLike] = (),
    *,
    sources: PathLike | Iterable[PathLike] = (),
    settings: Settings | PathLike | None = None,
    runs: int = 5,
    timeout: float = 120,
    on_warning: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> "ProbeReport":
    """Test the memory of the agent `MODULE:NAME`, which runs in a child process and writes to its stores.

    `scenarios` are files, folders or the names of shipped ones; by default all of those. `sources` and
    `settings` are as for `open`, but a store need not exist yet. `timeout` is in seconds, for one reply.
    What the agent wrote stays until `workspace.plan.remove_probe(report)` is applied.
    """
    from tierscope.probe.runner import probe_agent
    from tierscope.probe.stores import AgentStores

    given, warn = chosen_sources(_listed(sources)), on_warning or logging.getLogger("tierscope").warning
    loaded, _ = _settings(settings, given)

    def inspect(stores: Stores, named: list[str]) -> Workspace:
        return Workspace(_Parts(stores, loaded, None, named, warn))

    stores = AgentStores(given, loaded, warn, inspect)
    return probe_agent(agent, _listed(scenarios), stores, loaded, runs, timeout, progress)


def _settings(given: Settings | PathLike | None, sources: list[str]) -> tuple[Settings, Path | None]:
    return (given, None) if isinstance(given, Settings) else load_settings(given, near=sources)


def _listed(given: PathLike | Iterable[PathLike]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]
