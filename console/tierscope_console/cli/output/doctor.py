"""The doctor's report, and its list of checks, as lines of text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tierscope_console.cli.output.tables import Cell, Column, table
from tierscope_console.cli.output.terminal import details, dotted, paint, phrase, wrapped
from tierscope_console.views.doctor import finding_place, scope
from tierscope_console.views.text import QUIET, colour
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import CheckInfo, Finding, Group, Report


def check_lines(checks: Sequence["CheckInfo"]) -> Iterator[str]:
    columns = [Column("check", "bold"), *map(Column, ("tier", "severity", "finds", "options"))]
    rows: Iterator[list[Cell]] = (
        [
            check.name,
            str(check.tier),
            (check.severity, colour(check.severity)) if check.enabled else ("off", QUIET),
            check.title,
            ", ".join(f"{key}: {value}" for key, value in check.options.items()),
        ]
        for check in checks
    )
    yield from table(columns, rows)


def report_lines(report: "Report", most: int | None) -> Iterator[str]:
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


def _group_lines(group: "Group", findings: Sequence["Finding"], most: int | None) -> Iterator[str]:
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
