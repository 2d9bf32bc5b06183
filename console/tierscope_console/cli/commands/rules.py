"""`tierscope rules …`."""

import signal
import time
from datetime import UTC, datetime
from typing import Annotated, NoReturn

import typer

import tierscope
from tierscope import Refused, SourceError
from tierscope_console.cli import options
from tierscope_console.cli.call import Call, end_start_up
from tierscope_console.cli.options import argument, flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.rules import (
    action_lines,
    apply_lines,
    check_lines,
    digest_lines,
    explanation_lines,
    plan_lines,
)
from tierscope_console.cli.output.tables import time_cell
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall
from tierscope_core.errors import ExitCode

_MOST_INDENTED = 5000
"""Indenting JSON is several times slower, and nobody reads so long a plan by eye."""

group = CommandGroup("Expire, promote and tidy memory by YAML rules.")
_LOCKED = "locked by another process"
_RETRY_SECONDS = 1


@group.command("init")
def init_rules(call: Call) -> None:
    """Write a commented starter file, fitted to the attached stores. It never overwrites one."""
    file = call.workspace.rules.init()
    done = f"Wrote {file}. Read it, then see what it would do: tierscope rules plan"
    call.answer({"file": str(file)}, [terminal.phrase(done)])


@group.command("check")
def check_rules(call: Call) -> None:
    """Read the rules file, and say what each rule does. It needs no store."""
    file, rules = tierscope.check_rules(call.rules, settings=call.settings, sources=call.sources or ())
    call.answer({"file": str(file), "rules": rules}, check_lines(file, rules))


@group.command("plan")
def plan_rules(
    call: Call,
    check: Annotated[bool, flag("--check", "Exit 3 if the rules have work to do.")] = False,
    everything: Annotated[bool, flag("--all", "On a terminal too, list every fact.")] = False,
    embedder: Annotated[str | None, typer.Option("--embedder", hidden=True)] = None,
) -> None:
    """Show what the rules would do. It only reads; with --now, it looks ahead."""
    # `embedder` is accepted but unused, so that the same options work for both plan and apply.
    shown = call.workspace.rules.plan(progress=terminal.progress)
    _warn_of(shown)
    if call.json and len(shown.actions) > _MOST_INDENTED:
        terminal.write([tierscope.to_json(shown, indent=None)])
    else:
        call.answer(shown, plan_lines(shown, whole=everything or not terminal.width()))
    if check and shown.has_work:
        raise typer.Exit(ExitCode.FOUND)


@group.command("apply")
def apply_rules(
    call: WriteCall,
    quiet: Annotated[
        bool, flag("--quiet -q", "For cron: one line of counts, or nothing if there was no work.")
    ] = False,
) -> None:
    """Run the rules, as one operation that can be undone.

    From cron: tierscope rules apply --yes --quiet --settings /srv/agent/tierscope.yaml
    """
    if quiet and (call.dry_run or call.json or not call.yes):
        raise typer.BadParameter("--quiet shows no plan. It needs --yes, and neither --dry-run nor --json.")
    if call.yes and not call.dry_run:
        _apply_unasked(call, quiet)
        return
    shown = call.workspace.rules.plan(progress=terminal.progress)
    prepared = None if shown.refused else shown.prepare(terminal.progress)
    _warn_of(shown)
    if prepared is None:
        _refuse(call, shown, quiet)
    lines = apply_lines(prepared.shown, prepared.plan, whole=call.dry_run)
    call.apply(prepared.plan, tierscope.to_plain(prepared.shown), lines)


def _apply_unasked(call: WriteCall, quiet: bool) -> None:
    call.begin_writing()
    done = call.workspace.rules.apply(reason=call.reason, progress=terminal.progress)
    _warn_of(done.shown)
    if done.plan is None or done.outcome is None:
        _refuse(call, done.shown, quiet)
    if quiet:
        terminal.write(digest_lines(done.shown, done.outcome.operation))
        return
    if not call.json:
        terminal.write(apply_lines(done.shown, done.plan, whole=False))
    call.report(done.plan, done.outcome, tierscope.to_plain(done.shown))


def _refuse(call: WriteCall, shown: "tierscope.RulesPlan", quiet: bool) -> NoReturn:
    if not quiet:
        call.answer({"operation": None, **tierscope.to_plain(shown)}, action_lines(shown))
    raise Refused(shown.refused)


@group.command("explain")
def explain_fact(
    call: Call,
    fact: Annotated[str, argument("FACT", "A fact's id, or a unique start or end of it.")],
    collection: options.Collection = None,
) -> None:
    """Say why each rule does or does not claim a fact."""
    found = call.workspace.facts.get(fact, collection=collection)
    explanations = call.workspace.rules.explain(found)
    call.answer(
        {"fact": found.id, "text": found.text, "rules": explanations},
        explanation_lines(found, explanations),
    )


@group.command("watch")
def watch_rules(
    call: WriteCall,
    every: Annotated[
        str | None, option("--every", "DURATION", "Run this often. With no --idle, 10m.")
    ] = None,
    idle: Annotated[
        str | None, option("--idle", "DURATION", "Run once the stores are quiet this long.")
    ] = None,
) -> None:
    """Run the rules again and again, and log one line a run. It needs --yes or --dry-run."""
    if not (call.yes or call.dry_run):
        raise Refused(
            "watch does not ask before each run. Add --yes to apply the rules, or --dry-run only to log them."
        )
    _watch(call, every, idle)


@group.command("schema")
def print_schema(call: Call) -> None:
    """Print the JSON Schema of a rules file, for editors."""
    terminal.write([tierscope.to_json(tierscope.rules_schema())])


def _warn_of(shown: "tierscope.RulesPlan") -> None:
    for note in shown.notes:
        terminal.warn(note)


def _watch(call: WriteCall, every: str | None, idle: str | None) -> None:
    signals: list[int] = []
    # The handler only takes note, so that a write in progress runs to its end.
    earlier = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        workspace = None
        while not (signals or (workspace := _opened(call))):
            time.sleep(_RETRY_SECONDS)
        if workspace:
            with workspace:
                end_start_up()
                for run in workspace.rules.watch(
                    every=every,
                    idle=idle,
                    dry_run=call.dry_run,
                    reason=call.reason,
                    stop=lambda: bool(signals),
                ):
                    _log(call, run)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _opened(call: WriteCall) -> "tierscope.Workspace | None":
    """Return None while a store is locked. Opened now, the workspace would lack that store for good."""
    locks: list[str] = []
    workspace = None
    try:
        workspace = call.open(lambda text: locks.append(text) if _LOCKED in text else terminal.warn(text))
    except SourceError as error:
        if not (locks or _LOCKED in str(error)):
            raise
        locks.append(str(error))
    if not locks:
        return workspace
    if workspace:
        workspace.close()
    _log(call, tierscope.WatchRun(at=datetime.now(UTC), dry_run=call.dry_run, error=locks[0]))
    return None


def _log(call: WriteCall, run: "tierscope.WatchRun") -> None:
    """Log counts and causes only. Stored text in a log would be out of the reach of `forget`."""
    plan = None if run.error else run.plan
    notes = [*plan.notes, *dict.fromkeys(each.reason for each in plan.deferred)] if plan else []
    if call.json:
        line = {"at": run.at, "dry_run": run.dry_run, "operation": run.operation, "error": run.error}
        terminal.write(
            [tierscope.to_json({**line, **(plan.counts if plan else {}), "notes": notes}, indent=None)]
        )
        return
    what = plan.summary if plan else f"failed: {run.error}"
    done = "dry run" if run.dry_run else run.operation and f"operation {run.operation}"
    terminal.write([terminal.phrase(f"{time_cell(run.at)}  {terminal.details(what, done, *notes)}")])
