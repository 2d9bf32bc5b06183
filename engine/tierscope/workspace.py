"""The one place where stores, settings and jobs are put together."""

import logging
import os
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

from msgspec import Struct, structs

from tierscope.sources.stores import Attached
from tierscope.facts.facts import Facts
from tierscope.sources.locations import local_path
from tierscope.sources.passed_over import PassedOver, Unread
from tierscope.sources.settings import load_settings, state_home, with_rules
from tierscope.sources.discovery import attach_all, chosen_sources
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.writes.recovery import recover_own_writes
from tierscope_core.backend import Store
from tierscope_core.errors import Refused, SourceError
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.util.times import typed_time

if TYPE_CHECKING:
    from tierscope.why.results import Diagnosis
    from tierscope.doctor.results import CheckInfo, Report
    from tierscope.sources.liveness import Health, Lines
    from tierscope.probe.results import ProbeReport
    from tierscope.upkeep.archive import Archive
    from tierscope.upkeep.review import Review
    from tierscope.upkeep.rules import Rules
    from tierscope.writes.executor import Outcome
    from tierscope.writes.journal import Journal
    from tierscope.writes.path import WritePath
    from tierscope.writes.planner import Planner
    from tierscope_core.plans import Plan

PathLike = str | os.PathLike[str]


class SourceStatus(Struct, frozen=True, kw_only=True):
    kind: str
    location: str
    tiers: tuple[int, ...]
    """1 is the working context, 2 the threads, 3 the long-term facts."""
    details: dict[str, object]


class Status(Struct, frozen=True, kw_only=True):
    sources: tuple[SourceStatus, ...]
    settings: str | None
    """The settings file in use."""
    home: str
    """Where tierscope keeps its own state, which holds copies of stored text."""
    passed_over: tuple[Unread, ...] = ()
    """The databases in the searched folders that were not read."""


class Pulse(Struct, frozen=True):
    """Equal pulses mean that nothing changed in between."""

    threads: Hashable
    facts: Hashable
    problems: tuple[str, ...]
    """Why a source cannot be read just now."""
    health: "tuple[tuple[str, Health], ...]" = ()
    """Each source's location, with `live`, `slow` or `down`."""


class Workspace:
    """An agent's memory. It is safe to share between threads; close it, or use it in a `with` block."""

    def __init__(self, attached: Attached, settings_file: Path | None, lines: "Lines | None" = None) -> None:
        self._lines, self._polling = lines, Lock()
        self.settings = attached.settings
        self.settings_file = settings_file
        self.home = attached.home
        self._use(attached)

    def _use(self, attached: Attached) -> None:
        """Work under way keeps the objects that it began with, and so one set of stores."""
        self._attached, self.threads, self.facts = attached, Threads(attached), Facts(attached)
        self.away = self._lines.away if self._lines else ()
        """The servers that are left out until they answer again. Only `keep_trying` leaves any out."""
        for built in ("rules", "_writes"):
            vars(self).pop(built, None)

    def require_all_sources(self) -> None:
        """Raises `Refused` while a server is away: a write or a verdict would overlook what it holds."""
        if away := self.away:
            raise Refused(f"This needs every source. Try again when {' and '.join(away)} can be reached.")

    @property
    def plan(self) -> "Planner":
        """Every write starts here, as a plan that changes nothing."""
        self.require_all_sources()
        return self._writes.planner

    @property
    def journal(self) -> "Journal":
        return self._writes.journal

    @cached_property
    def rules(self) -> "Rules":
        from tierscope.upkeep.rules import Rules

        return Rules(self._attached, self.threads, self.facts, self._writes, self.settings_file, self.pulse)

    @property
    def review(self) -> "Review":
        """New facts that wait for a person's approval."""
        return self._writes.review

    @property
    def archive(self) -> "Archive":
        """Facts that rules took out of their stores."""
        return self._writes.archive

    def why(
        self,
        thread: ThreadRef,
        *,
        turn: int | None = None,
        expect: str | None = None,
        wrong: str | None = None,
        progress: Progress = silent,
    ) -> "Diagnosis":
        """Why the agent did not know `expect`, or where it took `wrong` from; by default in the last turn.

        The stores are judged as they stood at that turn.
        """
        from tierscope.why.diagnose import diagnose

        self.require_all_sources()
        return diagnose(
            self._attached, self.threads, thread, turn, expect, wrong, progress, self.settings_file
        )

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
        from tierscope.doctor.runner import examine
        from tierscope.doctor.options import Tuning

        tuning = Tuning(self.settings.doctor, self.settings_file)
        names = tuning.chosen(checks, skip)
        for location in self.away:
            self._attached.warn(f"{location} is out of reach, and is not checked.")
        return examine(self._attached, self.threads, self.facts, tuning, names, baseline, progress)

    def doctor_checks(self) -> "list[CheckInfo]":
        """Every check that `doctor` has, as the settings tune it."""
        from tierscope.doctor.options import Tuning

        return Tuning(self.settings.doctor, self.settings_file).described()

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
        from tierscope.probe.runner import run_probe

        return run_probe(
            agent,
            scenarios,
            sources=self._attached.named_sources,
            settings=self.settings,
            runs=runs,
            timeout=timeout,
            on_warning=self._attached.warn,
            progress=progress,
        )

    def apply(self, plan: "Plan", *, reason: str | None = None, progress: Progress = silent) -> "Outcome":
        """Journal the plan, write it and verify it.

        Raises `Refused`, with nothing changed, if its rows have changed since it was made.
        """
        self.require_all_sources()
        return self._writes.executor.apply(plan, reason, progress)

    @cached_property
    def _writes(self) -> "WritePath":
        from tierscope.writes.path import WritePath

        return WritePath(self._attached, self.threads, self.facts, self.home)

    def now(self) -> datetime:
        """The time that ages and expiry are judged by."""
        return self._attached.now()

    def status(self) -> Status:
        return Status(
            sources=tuple(
                SourceStatus(kind=s.kind, location=s.location, tiers=_tiers(s), details=s.details())
                for s in self._attached.stores
            ),
            settings=str(self.settings_file) if self.settings_file else None,
            home=str(self.home),
            passed_over=tuple(self._attached.unread()),
        )

    def writable(self) -> set[tuple[str, int]]:
        """The location of each store, with each tier that tierscope knows how to write there."""
        return {
            (store.location, tier)
            for store in self._attached.stores
            for tier, writer in ((2, store.thread_writer), (3, store.fact_writer))
            if writer
        }

    def pulse(self) -> Pulse:
        """Ask each store whether it changed. It is cheap enough to call several times a second."""
        if self._lines:
            return self._poll(self._lines)
        versions: list[tuple[Store, Hashable]] = []
        problems: dict[str, str] = {}
        for store in self._attached.stores:
            try:
                versions.append((store, store.version()))
            except SourceError as error:
                versions.append((store, None))
                problems[store.location] = str(error)
        health: dict[str, Health] = {
            store.location: "down" if store.location in problems else "live" for store, _ in versions
        }
        return _pulse(versions, problems.values(), health)

    def _poll(self, lines: "Lines") -> Pulse:
        with self._polling:
            lines.poll()
            if lines.stores != self._attached.stores or lines.away != self.away:
                self._use(replace(self._attached, stores=lines.stores))
            return _pulse(
                [(line.store, line.version) for line in lines.all if line.store and not line.away],
                [line.problem for line in lines.all if line.problem],
                {line.location: line.health for line in lines.all},
            )

    def close(self) -> None:
        if self._lines:
            with self._polling:
                self._lines.close()
        self._attached.close()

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
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources or ()
    given = chosen_sources([os.fspath(source) for source in listed])
    loaded, settings_file = (
        (settings, None) if isinstance(settings, Settings) else load_settings(settings, near=given)
    )
    overrides = {"read_only": read_only, "agent_stopped": agent_stopped, "embedder": embedder}
    loaded = structs.replace(loaded, **{name: value for name, value in overrides.items() if value})
    loaded = with_rules(loaded, rules)
    if not loaded.read_only:
        recover_own_writes(state_home(loaded))
    pinned_now = None if now is None else typed_time(now, datetime.now(UTC))
    warn = on_warning or logging.getLogger("tierscope").warning
    named, passed = given or list(loaded.sources), PassedOver()
    shared = loaded, pinned_now, warn, state_home(loaded), given, passed
    if not keep_trying:
        return Workspace(Attached(attach_all(named, loaded, warn, passed), *shared), settings_file)
    from tierscope.sources.liveness import Lines, Reachable

    urls = [source for source in named if local_path(source) is None]
    paths = [source for source in named if source not in urls]
    lines = Lines(attach_all(paths, loaded, warn, passed) if paths or not urls else [], urls, loaded)
    return Workspace(Reachable(lines.stores, *shared), settings_file, lines)


def _pulse(
    versions: list[tuple[Store, Hashable]], problems: Iterable[str], health: "dict[str, Health]"
) -> Pulse:
    return Pulse(
        tuple(version for store, version in versions if store.threads or store.contexts),
        tuple(version for store, version in versions if store.facts),
        tuple(problems),
        tuple(health.items()),
    )


def _tiers(store: Store) -> tuple[int, ...]:
    held = {1: store.contexts or store.threads, 2: store.threads, 3: store.facts}
    return tuple(tier for tier, reader in held.items() if reader)
