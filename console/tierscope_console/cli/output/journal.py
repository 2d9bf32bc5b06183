"""The journal as lines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tierscope_console.cli.output.plans import effect_lines
from tierscope_console.cli.output.tables import Column, fields, table, time_cell
from tierscope_console.views.plans import operation_status
from tierscope_console.views.units import timestamp

if TYPE_CHECKING:
    from tierscope import Effect, Operation

_COLUMNS = (
    Column("operation", "$primary"),
    Column("at"),
    Column("who", shrinks=True),
    Column("status"),
    Column("summary"),
)


def operation_table(operations: Sequence["Operation"]) -> Iterator[str]:
    rows = (
        (
            operation.id,
            time_cell(operation.at),
            operation.who,
            operation_status(operation),
            f"{operation.summary} ({operation.reason})" if operation.reason else operation.summary,
        )
        for operation in operations
    )
    return table(_COLUMNS, rows)


def operation_lines(operation: "Operation", effects: Sequence["Effect"]) -> Iterator[str]:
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
