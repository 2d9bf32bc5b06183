"""`tierscope probe`: a memory regression test for the user's own agent."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tierscope
from tierscope import InvalidInput, Refused
from tierscope_console.cli.options import argument, flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.files import output_file
from tierscope_console.cli.output.tables import Column, Row, table
from tierscope_console.cli.output.terminal import block, details, paint, phrase
from tierscope_console.cli.write_call import WriteCall
from tierscope_console.views.text import QUIET
from tierscope_core.errors import ExitCode
from tierscope_core.util.groups import grouped

if TYPE_CHECKING:
    from tierscope import ProbeComparison, ProbeReport
    from tierscope.probe.comparison import Tally
    from tierscope.probe.results import ScenarioResult

_BLAMES = {"none": "no tier", "unsure": "unsure"}
_VERDICT_STYLES = {"better": "bold $success", "worse": "bold $error"}


def run(
    call: WriteCall,
    scenarios: Annotated[
        list[str] | None,
        argument("[SCENARIO]...", "Files, folders or shipped names. By default all shipped."),
    ] = None,
    agent: Annotated[str | None, option("--agent", "MODULE:NAME", "A compiled graph, or a function.")] = None,
    runs: Annotated[int, option("--runs", "N", "Runs of each scenario.", min=1)] = 5,
    timeout: Annotated[float, option("--timeout", "SECONDS", "For one reply.")] = 120,
    junit: Annotated[str | None, option("--junit", "FILE", "Write JUnit XML.")] = None,
    output: Annotated[str | None, option("--output -o", "FILE", "Save the JSON.")] = None,
    cleanup: Annotated[
        bool | None, flag("--cleanup/--keep", "Remove what the probe wrote, or leave it, unasked.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, option("--compare", "A B", "Compare two saved reports.")
    ] = None,
    remove: Annotated[str | None, option("--remove", "PROBE", "Remove what an earlier probe wrote.")] = None,
) -> None:
    """Test your agent's memory with scripted scenarios, and name the tier behind each miss."""
    if sum(mode is not None for mode in (agent, compare, remove)) != 1:
        raise typer.BadParameter("Give one of --agent MODULE:NAME, --compare A B and --remove PROBE.")
    if agent is None and (scenarios or junit or output):
        raise typer.BadParameter("Scenarios, --junit and --output go with --agent.")
    failed = False
    if compare:
        rows = tierscope.compare_probes(*compare)
        call.answer(rows, table(map(_comparison_row, rows)))
        failed = any(row.verdict == "worse" for row in rows)
    elif remove is not None:
        call.apply(call.workspace.plan.remove_probe(remove))
    elif agent is not None:
        _check_before_running(call, junit, output)
        report = tierscope.run_probe(
            agent,
            scenarios or (),
            sources=call.sources or (),
            settings=call.settings,
            runs=runs,
            timeout=timeout,
            on_warning=terminal.warn,
            progress=terminal.progress,
        )
        _conclude(call, report, junit, output, cleanup)
        failed = report.failed
    if failed:
        raise typer.Exit(ExitCode.FOUND)


def _check_before_running(call: WriteCall, *files: str | None) -> None:
    if call.read_only or call.dry_run:
        raise Refused(
            "A probe makes the agent write to its stores, so --read-only and --dry-run rule it out."
        )
    for file in (Path(name) for name in files if name and not name.startswith("~")):
        if file.is_dir() or not file.parent.is_dir():
            raise InvalidInput(f"{file} cannot be written. Name a file in a folder that exists.")


def _conclude(
    call: WriteCall,
    report: "tierscope.ProbeReport",
    junit: str | None,
    output: str | None,
    cleanup: bool | None,
) -> None:
    call.answer(report, _report_lines(report))
    sys.stdout.flush()
    call.sources = list(report.sources)
    removed = False
    try:
        for name, text in ((junit, tierscope.probe_junit), (output, tierscope.to_json)):
            if name:
                with output_file(name, call.workspace) as stream:
                    stream.write(text(report))
        removed = cleanup is not False and _offer_removal(call, report, asked_for=bool(cleanup or call.yes))
    finally:
        if not removed:
            terminal.tell(f"What the agent wrote stays. `tierscope probe --remove {report.id}` removes it.")


def _offer_removal(call: WriteCall, report: "tierscope.ProbeReport", *, asked_for: bool) -> bool:
    """Standard output holds the report, so the plan goes to standard error."""
    if not (asked_for or terminal.can_ask()):
        return False
    call.yes, call.json = asked_for, False
    try:
        with redirect_stdout(sys.stderr):
            call.apply(call.workspace.plan.remove_probe(report))
    except Refused as refusal:
        if asked_for:
            raise
        terminal.tell(str(refusal))
        return False
    return True


def _report_lines(report: "ProbeReport") -> Iterator[str]:
    yield from table(map(_scenario_row, report.scenarios))
    alike = grouped(report.findings, lambda finding: (finding.check, finding.severity, finding.verdict))
    for first, *more in alike.values():
        heading = details(first.check, first.verdict, first.tier and f"tier {first.tier}", first.subject)
        yield from (
            "",
            phrase(heading, "bold"),
            *block(first.message),
            *block(first.advice or "", "$primary"),
        )
        if more:
            yield paint(f"  and {len(more)} more like it", QUIET)
    if report.misses_by_tier:
        yield from ("", f"Misses: {_by_tier(report.misses_by_tier)}")


def _scenario_row(result: "ScenarioResult") -> Row:
    style = "$success" if result.rate == 1 else "bold $error"
    errors = result.errors and f"errors: {result.errors}"
    return {
        Column("scenario"): result.name,
        Column("passed", number=True): (f"{result.passed}/{result.runs}", style),
        Column("rate", number=True): f"{result.rate:.0%}",
        Column("95% interval", number=True): "{:.0%} to {:.0%}".format(*result.interval),
        Column("misses"): details(_by_tier(result.misses_by_tier), errors),
    }


def _comparison_row(row: "ProbeComparison") -> Row:
    return {
        Column("scenario"): row.scenario,
        Column("before", number=True): _tally(row.before),
        Column("after", number=True): _tally(row.after),
        Column("p", number=True): None if row.p_value is None else f"{row.p_value:.3f}",
        Column("difference"): (row.verdict.replace("-", " "), _VERDICT_STYLES.get(row.verdict, "")),
    }


def _tally(tally: "Tally | None") -> str | None:
    return f"{tally.passed}/{tally.runs}" if tally else None


def _by_tier(counts: dict[str, int]) -> str:
    return details(*(f"{_BLAMES.get(blame, f'tier {blame}')}: {count}" for blame, count in counts.items()))
