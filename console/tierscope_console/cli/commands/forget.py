"""`tierscope forget`."""

from typing import Annotated

import typer

import tierscope
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.write_call import Force, WriteCall
from tierscope_console.views.plans import receipt_notes
from tierscope_core.errors import ExitCode


def run(
    call: WriteCall,
    text: Annotated[str | None, option("--text", "TEXT", "A literal text, in any letter case.")] = None,
    owner: Annotated[str | None, option("--owner", "OWNER", "This owner's threads and facts.")] = None,
    check: Annotated[bool, flag("--check", "Only search, and exit 3 if there is a trace.")] = False,
    accept: Annotated[
        list[str] | None, option("--accept", "NAME", "Accept a leftover by its name. Repeatable.")
    ] = None,
    force: Force = False,
) -> None:
    """Erase a text or an owner from every tier, from history and from the journal, for good."""
    if (text is None) == (owner is None):
        raise typer.BadParameter("Give either --text or --owner.")
    if check:
        _check(call, text, owner, accept or [])
        return
    plan = call.workspace.plan.forget(
        text=text, owner=owner, accept=accept or (), force=force, progress=terminal.progress
    )
    try:
        call.apply(plan)
    except tierscope.NotForgotten as error:
        receipt = error.receipt
        outcome = tierscope.Outcome(
            operation=error.operation, summary=plan.summary, notes=receipt.notes, receipt=receipt
        )
        call.report(plan, outcome, {})
        raise


def _check(call: WriteCall, text: str | None, owner: str | None, accept: list[str]) -> None:
    from tierscope.writes.forget.receipt import described

    receipt = call.workspace.plan.forget_check(
        text=text, owner=owner, accept=accept, progress=terminal.progress
    )
    found = described(receipt.left) if receipt.left else "No trace was found."
    lines = map(terminal.phrase, [*receipt_notes(receipt), *receipt.notes])
    call.answer({"receipt": receipt}, [*lines, *terminal.block(found, prefix="")])
    if receipt.left:
        raise typer.Exit(ExitCode.FOUND if receipt.has_traces else ExitCode.ERROR)
