"""`tierscope doctor`: find faults before users do."""

from typing import TYPE_CHECKING, Annotated

import typer

import tierscope
from tierscope_console.cli import terminal
from tierscope_console.cli.common import Call
from tierscope_core.errors import ExitCode
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Report

_SHOWN_IN_A_GROUP = 5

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
    from tierscope_console.cli import doctor_views

    if list_checks:
        from tierscope.doctor.options import described_checks

        described = described_checks(call.settings, call.sources or ())
        call.answer(described, doctor_views.check_lines(described))
        return
    with terminal.progress() as progress:
        report = call.workspace.doctor(checks=checks, skip=skip, baseline=baseline, progress=progress)
    if write_baseline is not None:
        _write_baseline(call, report, write_baseline)
    call.answer(report, doctor_views.report_lines(report, None if show_all else _SHOWN_IN_A_GROUP))
    if report.failed and write_baseline is None:
        raise typer.Exit(ExitCode.FOUND)


def _write_baseline(call: Call, report: "Report", file: str) -> None:
    from tierscope_console.cli.files import STANDARD_OUTPUT, output_file

    if file in STANDARD_OUTPUT:
        raise typer.BadParameter("Give --write-baseline the name of a file.")
    with output_file(file, call.workspace, option="--write-baseline") as stream:
        stream.write(tierscope.baseline_text(report))
    terminal.tell(f"Accepted {counted(len(report.findings), 'finding')} in {file}.")
