"""`tierscope undo`."""

from typing import Annotated

from tierscope_console.cli.options import argument
from tierscope_console.cli.write_call import WriteCall


def run(
    call: WriteCall,
    operation: Annotated[
        str | None, argument("[OPERATION]", "By default the last that is not undone.")
    ] = None,
) -> None:
    """Put back exactly the rows that an operation changed."""
    call.apply(call.workspace.plan.undo(operation))
