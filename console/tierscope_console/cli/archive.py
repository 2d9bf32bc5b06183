"""`tierscope archive …`."""

from typing import Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.parsing import ListingGroup
from tierscope_console.cli.writing import WritingCall

app = typer.Typer(cls=ListingGroup, help="Facts that rules took out of their stores. Alone, it lists them.")


@command(app, "list")
def list_archived(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    limit: options.Limit = None,
) -> None:
    """List the archived facts, the last archived first."""
    from tierscope_console.cli import rule_views

    archived = call.workspace.archive.list(collection=collection, owner=owner)[:limit]
    call.answer(archived, rule_views.archive_table(archived))
    if not archived and not call.json:
        terminal.tell("No such fact of these stores is in the archive.")


@command(app, "restore")
def restore(
    call: WritingCall,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The ids of archived facts.")],
    collection: options.Collection = None,
) -> None:
    """Put archived facts back exactly as they were. It needs no embedder."""
    found = call.workspace.archive.find(ids, collection=collection)
    for typed, archived in zip(ids, found, strict=True):
        call.require_whole(typed, archived.id)
    call.carry_out(call.workspace.plan.archive.restore(found))
