"""The journal as lines."""

from collections.abc import Iterator, Sequence

from tierscope import Effect, Operation
from tierscope_console import wording
from tierscope_console.cli.plan_view import effect_lines
from tierscope_console.cli.tables import Column, fields, table, time_cell

_STYLES = {"applied": "", "undone": "dim", "partial": "bold yellow", "unsettled": "bold red"}
_COLUMNS = (
    Column("operation", "cyan"),
    Column("at"),
    Column("who", shrinks=True),
    Column("status"),
    Column("summary"),
)


def operation_table(operations: Sequence[Operation]) -> Iterator[str]:
    rows = (
        (
            operation.id,
            time_cell(operation.at),
            operation.who,
            (wording.operation_status(operation), _STYLES[operation.status]),
            f"{operation.summary} ({operation.reason})" if operation.reason else operation.summary,
        )
        for operation in operations
    )
    return table(_COLUMNS, rows)


def operation_lines(operation: Operation, effects: Sequence[Effect]) -> Iterator[str]:
    undone = f"{wording.timestamp(operation.undone_at)} by {operation.undone_by}"
    yield from fields(
        [
            ("operation", operation.id),
            ("summary", operation.summary),
            ("status", operation.recovery_hint or operation.status),
            ("at", wording.timestamp(operation.at)),
            ("who", operation.who),
            ("reason", operation.reason),
            ("stores", "\n".join(operation.stores)),
            ("undone", undone if operation.undone_at else None),
            ("undo reason", operation.undo_reason),
            ("no undo", operation.no_undo),
        ]
    )
    yield from effect_lines(effects, None)
