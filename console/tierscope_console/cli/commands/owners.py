"""`tierscope owners …`: memory by person."""

from typing import Annotated

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.documents import FormatOption, export_document
from tierscope_console.cli.options import argument
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.owners import owner_lines, owner_table
from tierscope_console.cli.parsing import CommandGroup

group = CommandGroup("The people whom the stores know.", default="list")

OwnerId = Annotated[str, argument("OWNER", "An owner's whole id.")]


@group.command("list")
def list_owners(call: Call) -> None:
    """List the owners, the most recently seen first."""
    owners = call.workspace.owners.list()
    nothing = "No thread or fact has a known owner."
    call.answer(owners, owner_table(owners, call.workspace.now()), if_empty=nothing)


@group.command("show")
def show_owner(call: Call, owner: OwnerId) -> None:
    """Show an owner's threads and facts, and in time order what they said and what memory did."""
    record = call.workspace.owners.show(owner, progress=terminal.progress)
    call.answer(record, owner_lines(record, call.workspace.now()))


@group.command("export")
def export_owner(
    call: Call, owner: OwnerId, format: FormatOption = None, output: options.Output = None
) -> None:
    """Write out all that is held on one person."""
    export_document(
        call,
        lambda chosen: call.workspace.owners.export(owner, chosen, progress=terminal.progress),
        format,
        output,
    )
