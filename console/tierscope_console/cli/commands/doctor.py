"""`tierscope doctor`: find faults before users do."""

from typing import Annotated

import typer

import tierscope
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.doctor import check_lines, report_lines
from tierscope_console.cli.output.files import STANDARD_OUTPUT, output_file
from tierscope_core.errors import ExitCode
from tierscope_core.util.plurals import counted

_SHOWN_IN_A_GROUP = 5

_CHECK_HELP = "this check, or those of a tier: context, threads or facts. Repeatable."


def run(
    call: Call,
    checks: Annotated[list[str] | None, option("--check", "NAME", f"Run only {_CHECK_HELP}")] = None,
    skip: Annotated[list[str] | None, option("--skip", "NAME", f"Leave out {_CHECK_HELP}")] = None,
    baseline: Annotated[
        str | None, option("--baseline", "FILE", "Fail only on what this file lacks.")
    ] = None,
    write_baseline: Annotated[
        str | None, option("--write-baseline", "FILE", "Accept every finding, in this file.")
    ] = None,
    show_all: Annotated[bool, flag("--all", "Show every finding of each check.")] = False,
    list_checks: Annotated[bool, flag("--list", "List the checks, and run none.")] = False,
) -> None:
    """Scan every attached tier for faults. Exits 3 if there is a new warning or error."""
    if list_checks:
        from tierscope.doctor.options import described_checks

        described = described_checks(call.settings, call.sources or ())
        call.answer(described, check_lines(described))
        return
    with terminal.progress() as progress:
        report = call.workspace.doctor(checks=checks, skip=skip, baseline=baseline, progress=progress)
    if write_baseline is not None:
        _write_baseline(call, report, write_baseline)
    call.answer(report, report_lines(report, None if show_all else _SHOWN_IN_A_GROUP))
    if report.failed and write_baseline is None:
        raise typer.Exit(ExitCode.FOUND)


def _write_baseline(call: Call, report: "tierscope.Report", file: str) -> None:
    if file in STANDARD_OUTPUT:
        raise typer.BadParameter("Give --write-baseline the name of a file.")
    with output_file(file, call.workspace, option="--write-baseline") as stream:
        stream.write(tierscope.baseline_text(report))
    terminal.tell(f"Accepted {counted(len(report.findings), 'finding')} in {file}.")
