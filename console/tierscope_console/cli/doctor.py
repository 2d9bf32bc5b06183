"""`tierscope doctor`: find faults before users do."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import tierscope
from tierscope_console.cli import terminal
from tierscope_console.cli.common import Call
from tierscope_console.cli.terminal import details, paint, phrase
from tierscope_core.display import inert
from tierscope_core.errors import ExitCode

if TYPE_CHECKING:
    from tierscope import CheckInfo, Finding, Group, Report

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_SHOWN_IN_A_GROUP = 5
_WIDEST = 110

_CHECK_HELP = "this check, or those of a tier: context, threads or facts. Repeatable."


def examine(
    call: Call,
    checks: Annotated[
        list[str] | None, typer.Option("--check", metavar="NAME", help=f"Run only {_CHECK_HELP}")
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option("--skip", metavar="NAME", help=f"Leave out {_CHECK_HELP}")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option("--baseline", metavar="FILE", help="Fail only on what this file lacks.")
    ] = None,
    write_baseline: Annotated[
        str | None,
        typer.Option("--write-baseline", metavar="FILE", help="Accept every finding, in this file."),
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Show every finding of each check.")] = False,
    list_checks: Annotated[bool, typer.Option("--list", help="List the checks, and run none.")] = False,
) -> None:
    """Scan every attached tier for faults. Exits 3 if there is a new warning or error."""
    if list_checks:
        from tierscope.doctor.tuning import described_checks

        described = described_checks(call.settings, call.sources or ())
        call.answer(described, _check_lines(described))
        return
    with terminal.progress() as progress:
        report = call.workspace.doctor(checks=checks, skip=skip, baseline=baseline, progress=progress)
    if write_baseline is not None:
        _write_baseline(call, report, write_baseline)
    call.answer(report, _report_lines(report, None if show_all else _SHOWN_IN_A_GROUP))
    if report.failed and write_baseline is None:
        raise typer.Exit(ExitCode.FOUND)


def _write_baseline(call: Call, report: "Report", file: str) -> None:
    from tierscope_console.cli.files import STANDARD_OUTPUT, output_file
    from tierscope_console.wording import counted

    if file in STANDARD_OUTPUT:
        raise typer.BadParameter("Give --write-baseline the name of a file.")
    with output_file(file, call.workspace, option="--write-baseline") as stream:
        stream.write(tierscope.baseline_text(report))
    terminal.tell(f"Accepted {counted(len(report.findings), 'finding')} in {file}.")


def _check_lines(checks: Sequence["CheckInfo"]) -> Iterator[str]:
    from tierscope_console.cli.tables import Cell, Column, table

    columns = [
        Column("check", "bold"),
        Column("tier"),
        Column("severity"),
        Column("finds"),
        Column("options"),
    ]
    rows: Iterator[list[Cell]] = (
        [
            check.name,
            str(check.tier),
            (check.severity, _STYLES[check.severity]) if check.enabled else ("off", "dim"),
            check.title,
            ", ".join(f"{key}: {value}" for key, value in check.options.items()),
        ]
        for check in checks
    )
    yield from table(columns, rows)


def _report_lines(report: "Report", most: int | None) -> Iterator[str]:
    from tierscope_console.wording import counted

    for group in report.groups:
        if shown := [finding for finding in group.findings if most is None or not finding.known]:
            yield from _group_lines(group, shown, most)
    new = [finding.severity for finding in report.findings if not finding.known]
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    found = ", ".join(
        counted(new.count(severity), noun) for severity, noun in nouns.items() if severity in new
    )
    known = len(report.findings) - len(new)
    scanned = details(
        f"{counted(len(report.checks), 'check')} on {counted(report.threads, 'thread')} "
        f"and {counted(report.facts, 'fact')}",
        known and f"{known:,} in the baseline",
        report.silenced and f"{report.silenced:,} silenced",
    )
    verdict = found or ("Nothing new" if known else "No findings")
    yield f"{paint(verdict, 'bold' if report.failed else 'bold green')}  {paint(scanned, 'dim')}"


def _group_lines(group: "Group", findings: Sequence["Finding"], most: int | None) -> Iterator[str]:
    about = paint(details(group.check, f"tier {group.tier}", f"{len(findings):,}"), "dim")
    yield f"{paint(group.severity, _STYLES[group.severity])}  {phrase(group.title, 'bold')}  {about}"
    for finding in findings[:most]:
        place = details(
            finding.severity != group.severity and finding.severity,
            finding.collection != finding.subject and finding.collection,
            finding.turn and f"turn {finding.turn}",
            finding.known and "in the baseline",
        )
        yield f"  {phrase(finding.subject)}  {phrase(place, 'dim')}".rstrip()
        yield from _wrapped(finding.message, "    ")
        if finding.fix:
            # Never wrapped, so that it can be pasted.
            yield f"    {paint('fix', 'bold')} {paint(inert(finding.fix), 'cyan')}"
    if most is not None and len(findings) > most:
        yield paint(f"  and {len(findings) - most:,} more: --check {group.check} --all shows them", "dim")
    if group.fix and len(findings) > 1:
        yield f"  {paint('fix all', 'bold')} {paint(inert(group.fix), 'cyan')}"
    yield from _wrapped(group.advice or "", "  ", "dim")
    yield ""


def _wrapped(text: str, indent: str, style: str = "") -> Iterator[str]:
    import textwrap

    safe, room = inert(text, one_line=True), terminal.width()
    width = max(min(room, _WIDEST) - len(indent), 20) if room else len(safe) + 1
    yield from (indent + paint(line, style) for line in textwrap.wrap(safe, width, break_on_hyphens=False))
