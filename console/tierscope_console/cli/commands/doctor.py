"""`tierscope doctor`: find faults before users do."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.files import write_baseline
from tierscope_console.cli.output.tables import Column, Row, table
from tierscope_console.cli.output.terminal import details, dotted, paint, phrase, wrapped
from tierscope_console.views.doctor import finding_place, scope
from tierscope_console.views.text import QUIET, colour
from tierscope_core.errors import ExitCode
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

_SHOWN_IN_A_GROUP = 5

_CHECK_HELP = "this check, or those of a tier: context, threads or facts. Repeatable."


def run(
    call: Call,
    checks: Annotated[list[str] | None, option("--check", "NAME", f"Run only {_CHECK_HELP}")] = None,
    skip: Annotated[list[str] | None, option("--skip", "NAME", f"Leave out {_CHECK_HELP}")] = None,
    baseline: options.Baseline = None,
    accept: options.WriteBaseline = None,
    show_all: Annotated[bool, flag("--all", "Show every finding of each check.")] = False,
    list_checks: Annotated[bool, flag("--list", "List the checks, and run none.")] = False,
) -> None:
    """Scan every attached tier for faults. Exits 3 if there is a new warning or error."""
    if list_checks:
        from tierscope.doctor.options import described_checks

        described = described_checks(call.settings, call.sources or ())
        call.answer(described, table(map(_check_row, described)))
        return
    report = call.workspace.doctor(checks=checks, skip=skip, baseline=baseline, progress=terminal.progress)
    if accept is not None:
        write_baseline(accept, report, call.workspace, counted(len(report.findings), "finding"))
    call.answer(report, _report_lines(report, None if show_all else _SHOWN_IN_A_GROUP))
    if report.failed and accept is None:
        raise typer.Exit(ExitCode.FOUND)


def _check_row(check: "tierscope.CheckInfo") -> Row:
    return {
        Column("check", "bold"): check.name,
        Column("tier"): check.tier,
        Column("severity"): (check.severity, colour(check.severity)) if check.enabled else ("off", QUIET),
        Column("finds"): check.title,
        Column("options"): ", ".join(f"{key}: {value}" for key, value in check.options.items()),
    }


def _report_lines(report: "tierscope.Report", most: int | None) -> Iterator[str]:
    for group in report.groups:
        if shown := [finding for finding in group.findings if most is None or not finding.known]:
            yield from _group_lines(group, shown, most)
    new = [finding.severity for finding in report.findings if not finding.known]
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    found = ", ".join(
        counted(new.count(severity), noun) for severity, noun in nouns.items() if severity in new
    )
    verdict = found or ("Nothing new" if report.findings else "No findings")
    yield f"{paint(verdict, 'bold' if report.failed else 'bold $success')}  {dotted(scope(report), QUIET)}"


def _group_lines(
    group: "tierscope.Group", findings: Sequence["tierscope.Finding"], most: int | None
) -> Iterator[str]:
    about = paint(details(group.check, f"tier {group.tier}", f"{len(findings):,}"), QUIET)
    yield f"{paint(group.severity, 'bold ' + colour(group.severity))}  {phrase(group.title, 'bold')}  {about}"
    for finding in findings[:most]:
        severity = finding.severity if finding.severity != group.severity else None
        yield f"  {phrase(finding.subject)}  {dotted([severity, *finding_place(finding)], QUIET)}".rstrip()
        yield from wrapped(finding.message, 4)
        if finding.fix:
            # Never wrapped, so that it can be pasted.
            yield f"    {paint('fix', 'bold')} {paint(inert(finding.fix), '$primary')}"
    if most is not None and len(findings) > most:
        yield paint(f"  and {len(findings) - most:,} more: --check {group.check} --all shows them", QUIET)
    if group.fix and len(findings) > 1:
        yield f"  {paint('fix all', 'bold')} {paint(inert(group.fix), '$primary')}"
    yield from wrapped(group.advice or "", 2, QUIET)
    yield ""
