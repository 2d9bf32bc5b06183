"""`tierscope forget`."""

from typing import Annotated

import typer

from tierscope_console.cli import terminal
from tierscope_console.cli.writing import Force, WritingCall


def forget(
    call: WritingCall,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="A literal text, in any letter case.")
    ] = None,
    owner: Annotated[
        str | None, typer.Option("--owner", metavar="OWNER", help="This owner's threads and facts.")
    ] = None,
    force: Force = False,
) -> None:
    """Erase a text or an owner from every tier, from history and from the journal, for good."""
    if (text is None) == (owner is None):
        raise typer.BadParameter("Give either --text or --owner.")
    with terminal.progress() as progress:
        plan = call.workspace.plan.forget(text=text, owner=owner, force=force, progress=progress)
    call.carry_out(plan)
