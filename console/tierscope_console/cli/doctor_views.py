"""The doctor's report, and its list of checks, as lines of text."""

from collections.abc import Iterator, Sequence

from tierscope import CheckInfo, Finding, Group, Report
from tierscope_console.cli import terminal
from tierscope_console.cli.tables import Cell, Column, table
from tierscope_console.cli.terminal import details, paint, phrase
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


def check_lines(checks: Sequence[CheckInfo]) -> Iterator[str]:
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


def report_lines(report: Report, most: int | None) -> Iterator[str]:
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


def _group_lines(group: Group, findings: Sequence[Finding], most: int | None) -> Iterator[str]:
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
    return (indent + paint(line, style) for line in terminal.wrapped(text, len(indent)))
