"""`tierscope journal …`."""

from typing import Annotated

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.journal import operation_lines, operation_table
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall

OperationId = Annotated[str, argument("OPERATION", "An operation's id, or a unique start or end of it.")]


group = CommandGroup("What was written, by whom and why. Alone, it lists that.", default="list")


@group.command("list")
def list_operations(call: Call, limit: options.Limit = None) -> None:
    """List the operations on the attached stores, newest first."""
    operations = call.workspace.journal.list(limit=limit)
    nothing = "The journal holds no operation on these stores."
    call.answer(operations, operation_table(operations), if_empty=nothing)
    for operation in operations:
        if operation.recovery_hint:
            terminal.warn(operation.recovery_hint)


@group.command("show")
def show_operation(call: Call, operation: OperationId) -> None:
    """Show an operation, and the diff that was confirmed."""
    found = call.workspace.journal.get(operation)
    effects = call.workspace.journal.effects(found.id)
    call.answer({**tierscope.to_plain(found), "effects": effects}, operation_lines(found, effects))


@group.command("finish")
def finish_operation(call: WriteCall, operation: OperationId) -> None:
    """Write the stores that an operation did not reach before it was cut short."""
    call.apply(call.workspace.plan.finish(operation))


@group.command("clear")
def clear_journal(call: WriteCall) -> None:
    """Remove the attached stores' operations, with the rows kept for undo."""
    call.apply(call.workspace.plan.clear_journal())
