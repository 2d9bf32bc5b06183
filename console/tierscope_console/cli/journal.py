"""`tierscope journal …` and `tierscope undo`."""

from typing import Annotated

import typer

import tierscope
from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.parsing import ListingGroup
from tierscope_console.cli.writing import WritingCall

OperationId = Annotated[
    str, typer.Argument(metavar="OPERATION", help="An operation's id, or a unique start or end of it.")
]


app = typer.Typer(cls=ListingGroup, help="What was written, by whom and why. Alone, it lists that.")


@command(app, "list")
def list_operations(call: Call, limit: options.Limit = None) -> None:
    """List the operations on the attached stores, newest first."""
    from tierscope_console.cli import journal_views

    operations = call.workspace.journal.list(limit=limit)
    call.answer(operations, journal_views.operation_table(operations))
    for operation in operations:
        if operation.recovery_hint:
            terminal.warn(operation.recovery_hint)
    if not operations and not call.json:
        terminal.tell("The journal holds no operation on these stores.")


@command(app, "show")
def show_operation(call: Call, operation: OperationId) -> None:
    """Show an operation, and the diff that was confirmed."""
    from tierscope_console.cli import journal_views

    found = call.workspace.journal.get(operation)
    effects = call.workspace.journal.effects(found.id)
    call.answer(
        {**tierscope.to_plain(found), "effects": effects}, journal_views.operation_lines(found, effects)
    )


@command(app, "finish")
def finish_operation(call: WritingCall, operation: OperationId) -> None:
    """Write the stores that an operation did not reach before it was cut short."""
    call.carry_out(call.workspace.plan.finish(operation))


@command(app, "clear")
def clear_journal(call: WritingCall) -> None:
    """Remove the attached stores' operations, with the rows kept for undo."""
    call.carry_out(call.workspace.plan.clear_journal())


def undo(
    call: WritingCall,
    operation: Annotated[
        str | None, typer.Argument(metavar="[OPERATION]", help="By default the last that is not undone.")
    ] = None,
) -> None:
    """Put back exactly the rows that an operation changed."""
    call.carry_out(call.workspace.plan.undo(operation))
