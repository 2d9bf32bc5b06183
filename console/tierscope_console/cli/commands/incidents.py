"""`tierscope incidents`: the turns in which memory failed."""

from collections.abc import Iterator
from typing import Annotated

import typer

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.files import write_baseline
from tierscope_console.cli.output.terminal import details, dotted, paint, phrase, wrapped
from tierscope_console.views.incidents import SIGNAL_WORDS, headline, scope
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import timestamp
from tierscope_core.errors import ExitCode
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

_SHOWN_IN_A_GROUP = 3
_LONGEST_QUOTE = 140


def run(
    call: Call,
    owner: options.Owner = None,
    since: options.Since = None,
    until: options.Until = None,
    baseline: options.Baseline = None,
    accept: options.WriteBaseline = None,
    show_all: Annotated[bool, flag("--all", "Show every incident of each group.")] = False,
) -> None:
    """Find the turns in which memory failed, and group them by cause. Exits 3 if there is a new one."""
    report = call.workspace.incidents(
        owner=owner, since=since, until=until, baseline=baseline, progress=terminal.progress
    )
    if report.unreadable:
        threads = counted(len(report.unreadable), "thread")
        problem = f"{threads} cannot be read in full. `tierscope doctor` says why."
        if len(report.unreadable) == report.threads and not report.incidents:
            raise tierscope.Unreadable(problem)
        terminal.warn(problem)
    if accept is not None:
        write_baseline(accept, report, call.workspace, counted(len(report.incidents), "incident"))
    call.answer(report, _report_lines(report, None if show_all else _SHOWN_IN_A_GROUP))
    if report.failed and accept is None:
        raise typer.Exit(ExitCode.FOUND)


def _report_lines(report: "tierscope.IncidentReport", most: int | None) -> Iterator[str]:
    style = "bold $error" if report.failed else "bold $success"
    yield f"{paint(headline(report), style)}  {dotted(scope(report), QUIET)}"
    for group in report.groups:
        shown = [each for each in group.incidents if most is None or not each.known]
        if not shown:
            continue
        about = details(group.verdict, group.cause, f"tier {group.tier}" if group.tier else None)
        yield ""
        yield f"{paint(f'{len(shown):,}  {group.title}', 'bold')}  {paint(about, QUIET)}"
        yield from wrapped(group.advice, 2, QUIET)
        for incident in shown[:most]:
            yield from _incident_lines(incident)
        if most is not None and len(shown) > most:
            yield paint(f"  and {len(shown) - most:,} more: --all shows them", QUIET)
    if report.failed:
        yield ""
        yield paint("For the evidence of one: tierscope why THREAD --turn N", QUIET)


def _incident_lines(incident: "tierscope.Incident") -> Iterator[str]:
    when = timestamp(incident.at) if incident.at else None
    place = [f"turn {incident.turn}", incident.owner, when, SIGNAL_WORDS[incident.signal]]
    yield f"  {phrase(incident.thread, 'bold')}  {dotted(place, QUIET)}"
    memory = "false" if incident.diagnosis.wrong else "known"
    for label, text in (("user", incident.question), ("agent", incident.reply), (memory, incident.knowledge)):
        for at, line in enumerate(wrapped(inert(text or "", one_line=True, limit=_LONGEST_QUOTE), 11)):
            yield line if at else f"    {paint(label, QUIET)}{line[4 + len(label) :]}"
    if incident.fix:
        # Never wrapped, so that it can be pasted.
        yield f"    {paint('fix', 'bold')}    {paint(inert(incident.fix), '$primary')}"
