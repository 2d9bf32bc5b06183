"""The `tierscope facts …` commands that write."""

from typing import Annotated

import typer

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.common import command
from tierscope_console.cli.pairs import split_pairs, typed_values
from tierscope_console.cli.writing import WritingCall

FactId = Annotated[
    str, typer.Argument(metavar="ID", help="A fact's id; without --yes, a start or end of it.")
]
Among = Annotated[
    str | None, typer.Option("--collection", metavar="NAME", help="Choose among facts that share the id.")
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a metadata key. Repeatable.")
]


def register(group: typer.Typer) -> None:
    command(group, "add")(add_fact)
    command(group, "edit")(edit_fact)
    command(group, "delete")(delete_facts)
    command(group, "ttl")(set_ttl)
    command(group, "pin")(pin_fact)
    command(group, "unpin")(unpin_fact)
    command(group, "import")(import_facts)


def add_fact(
    call: WritingCall,
    collection: Annotated[str, typer.Option("--collection", metavar="NAME", help="Where it goes.")],
    text: Annotated[str, typer.Option("--text", metavar="TEXT", help="What it says.")],
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="By default a new UUID.")] = None,
    owner: Annotated[str | None, typer.Option("--owner", metavar="OWNER", help="Whose it is.")] = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="episodic, semantic or procedural.")
    ] = None,
    pairs: Set = None,
    ttl: Annotated[
        str | None, typer.Option("--ttl", metavar="DURATION", help="It expires after this long, as in 30d.")
    ] = None,
) -> None:
    """Add a fact."""
    metadata = typed_values(split_pairs(pairs, "--set"), None)
    plan = call.workspace.plan.facts.add(
        collection, text, id=id, owner=owner, kind=kind, metadata=metadata, ttl=ttl
    )
    call.carry_out(plan, {"id": plan.effects[0].id})


def edit_fact(
    call: WritingCall,
    fact: FactId,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="The new text. The vector follows it.")
    ] = None,
    pairs: Set = None,
    unset: Annotated[
        list[str] | None, typer.Option("--unset", metavar="KEY", help="Remove a metadata key. Repeatable.")
    ] = None,
    collection: Among = None,
) -> None:
    """Change a fact's text or metadata."""
    given, removed = split_pairs(pairs, "--set"), dict.fromkeys(unset or ())
    if text is None and not given and not removed:
        raise typer.BadParameter("Give --text, --set or --unset.")
    if both := given.keys() & removed.keys():
        raise typer.BadParameter(f"{min(both)!r} is both set and unset.")
    found = call.fact(fact, collection)
    metadata = typed_values(given, found.metadata) | removed
    call.carry_out(call.workspace.plan.facts.edit(found, text=text, metadata=metadata))


def delete_facts(
    call: WritingCall,
    facts: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The facts' ids.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="KEY=VALUE", help="All with this metadata. Repeat it to narrow."),
    ] = None,
    owner: options.Owner = None,
    expired: Annotated[bool, typer.Option("--expired", help="Only those past their expiry.")] = False,
    collection: options.Collection = None,
) -> None:
    """Delete facts, by id or by a filter."""
    wanted = split_pairs(where, "--where")
    if bool(facts) == bool(wanted or owner is not None or expired):
        raise typer.BadParameter("Give either ids, or a filter: --where, --owner or --expired.")
    if owner == "":
        raise typer.BadParameter("It is empty.", param_hint="--owner")
    plans = call.workspace.plan.facts
    if facts:
        call.carry_out(plans.delete([call.fact(fact, collection) for fact in facts]))
        return
    expired_at = call.workspace.now() if expired else None
    query = tierscope.FactQuery(collection=collection, owner=owner, expired_at=expired_at)
    call.carry_out(plans.delete_where(wanted, query))


def set_ttl(
    call: WritingCall,
    fact: FactId,
    duration: Annotated[
        str, typer.Argument(metavar="DURATION", help="From now, as in 12h or 30d; `none` removes the expiry.")
    ],
    collection: Among = None,
) -> None:
    """Set when a fact expires."""
    call.carry_out(call.workspace.plan.facts.ttl(call.fact(fact, collection), duration))


def pin_fact(call: WritingCall, fact: FactId, collection: Among = None) -> None:
    """Mark a fact as one to keep."""
    call.carry_out(call.workspace.plan.facts.pin(call.fact(fact, collection)))


def unpin_fact(call: WritingCall, fact: FactId, collection: Among = None) -> None:
    """Take a fact's pin away."""
    call.carry_out(call.workspace.plan.facts.unpin(call.fact(fact, collection)))


def import_facts(
    call: WritingCall,
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `facts export` wrote.")],
    collection: Annotated[
        str | None, typer.Option("--collection", metavar="NAME", help="Put them all in this collection.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace facts that differ.")] = False,
) -> None:
    """Add the facts of an export."""
    call.carry_out(call.workspace.plan.facts.import_file(file, collection=collection, replace=replace))
