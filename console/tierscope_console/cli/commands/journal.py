"""`tierscope journal …`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.plans import effect_lines
from tierscope_console.cli.output.tables import Column, Row, fields, table, time_cell
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall
from tierscope_console.views.plans import operation_status
from tierscope_console.views.units import timestamp

OperationId = Annotated[str, argument("OPERATION", "An operation's id, or a unique start or end of it.")]


group = CommandGroup("What was written, by whom and why. Alone, it lists that.", default="list")


@group.command("list")
def list_operations(call: Call, limit: options.Limit = None) -> None:
    """List the operations on the attached stores, newest first."""
    operations = call.workspace.journal.list(limit=limit)
    nothing = "The journal holds no operation on these stores."
    call.answer(operations, table(map(_row, operations)), if_empty=nothing)
    for operation in operations:
        if operation.recovery_hint:
            terminal.warn(operation.recovery_hint)


@group.command("show")
def show_operation(call: Call, operation: OperationId) -> None:
    """Show an operation, and the diff that was confirmed."""
    found = call.workspace.journal.get(operation)
    effects = call.workspace.journal.effects(found.id)
    call.answer({**tierscope.to_plain(found), "effects": effects}, _operation_lines(found, effects))


@group.command("finish")
def finish_operation(call: WriteCall, operation: OperationId) -> None:
    """Write the stores that an operation did not reach before it was cut short."""
    call.apply(call.workspace.plan.finish(operation))


@group.command("clear")
def clear_journal(call: WriteCall) -> None:
    """Remove the attached stores' operations, with the rows kept for undo."""
    call.apply(call.workspace.plan.clear_journal())


def _row(operation: "tierscope.Operation") -> Row:
    return {
        Column("operation", "$primary"): operation.id,
        Column("at"): time_cell(operation.at),
        Column("who", shrinks=True): operation.who,
        Column("status"): operation_status(operation),
        Column("summary"): operation.summary + (f" ({operation.reason})" if operation.reason else ""),
    }


def _operation_lines(
    operation: "tierscope.Operation", effects: Sequence["tierscope.Effect"]
) -> Iterator[str]:
    undone = f"{timestamp(operation.undone_at)} by {operation.undone_by}"
    yield from fields(
        [
            ("operation", operation.id),
            ("summary", operation.summary),
            ("status", operation.recovery_hint or operation.status),
            ("at", timestamp(operation.at)),
            ("who", operation.who),
            ("reason", operation.reason),
            ("stores", "\n".join(operation.stores)),
            ("undone", undone if operation.undone_at else None),
            ("undo reason", operation.undo_reason),
            ("no undo", operation.no_undo),
        ]
    )
    yield from effect_lines(effects, None)
