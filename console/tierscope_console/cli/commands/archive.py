"""`tierscope archive …`."""

from typing import Annotated

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument
from tierscope_console.cli.output.tables import Column, table, time_cell
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall

group = CommandGroup("Facts that rules took out of their stores. Alone, it lists them.", default="list")


@group.command("list")
def list_archived(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    limit: options.Limit = None,
) -> None:
    """List the archived facts, the last archived first."""
    archived = call.workspace.archive.list(collection=collection, owner=owner)[:limit]
    rows = (
        {
            Column("id", "$primary"): fact.id,
            Column("archived"): time_cell(fact.archived_at),
            Column("rule", shrinks=True): fact.rule,
            Column("collection", shrinks=True): fact.collection,
            Column("owner", shrinks=True): fact.owner,
            Column("replaced by", shrinks=True): fact.replaced_by,
            Column("text"): fact.text,
        }
        for fact in archived
    )
    call.answer(archived, table(rows), if_empty="No such fact of these stores is in the archive.")


@group.command("restore")
def restore(
    call: WriteCall,
    ids: Annotated[list[str], argument("ID...", "The ids of archived facts.")],
    collection: options.Collection = None,
) -> None:
    """Put archived facts back exactly as they were. It needs no embedder."""
    found = call.workspace.archive.find(ids, collection=collection)
    for typed, archived in zip(ids, found, strict=True):
        call.require_whole(typed, archived.id)
    call.apply(call.workspace.plan.archive.restore(found))
