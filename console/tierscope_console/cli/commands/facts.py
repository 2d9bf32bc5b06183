"""`tierscope facts …`: tier 3."""

import io
import sys
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Annotated, Literal

import typer

import tierscope
from tierscope import NotFound
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument, flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.facts import fact_lines, fact_table, group_lines, past_table, ranking_table
from tierscope_console.cli.output.files import STANDARD_OUTPUT, format_for, output_file
from tierscope_console.cli.output.memory import history_lines
from tierscope_console.cli.pairs import json_values, split_pairs, typed_values
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall
from tierscope_core.progress import silent
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import typed_time

group = CommandGroup("Long-term memories (tier 3).")

Sort = Literal["age", "expiry", "owner", "collection"]
FactId = Annotated[str, argument("ID", "A fact's id; without --yes, a start or end of it.")]
Among = Annotated[str | None, option("--collection", "NAME", "Choose among facts that share the id.")]
Set = Annotated[list[str] | None, option("--set", "KEY=VALUE", "Set a metadata key. Repeatable.")]
SetJson = Annotated[
    list[str] | None, option("--set-json", "KEY=JSON", "Set a key to a value of any type. Repeatable.")
]
Expired = Annotated[bool, flag("--expired", "Only those past their expiry.")]
_READING = "Reading facts"
_UNOWNED = "A fact is compared only if its store says whose it is, as with a user_id or an agent_id."


@dataclass
class SearchCall(Call):
    embedder: Annotated[
        str | None, option("--embedder", "MODULE:NAME", "The agent's embedder, for --semantic.")
    ] = None


@group.command("list")
def list_facts(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    kind: Annotated[
        str | None, option("--kind", "KIND", "Only episodic, semantic or procedural ones.")
    ] = None,
    expired: Expired = False,
    as_of: Annotated[
        str | None, option("--as-of", "TIME", "Only those believed then: 2026-03-01, 12h or yesterday.")
    ] = None,
    entity: Annotated[
        str | None, option("--entity", "NAME", "Only those about this entity of a graph.")
    ] = None,
    sort: Annotated[Sort | None, option("--sort", None, "By default age, youngest first.")] = None,
    reverse: Annotated[bool, flag("--reverse", "Turn the order round.")] = False,
    limit: options.Limit = None,
) -> None:
    """List the facts, expired ones too."""
    from tierscope_core.util.to_json import json_array_lines

    now = call.workspace.now()
    query = tierscope.FactQuery(
        collection=collection,
        owner=owner,
        kind=kind,
        expired_at=now if expired else None,
        as_of=None if as_of is None else typed_time(as_of, now),
        entity=entity,
        sort=sort or "age",
        reverse=reverse,
    )
    terminal.announce(_READING)
    found = call.workspace.facts.in_order(query, limit=limit)
    # On a terminal, the JSON itself shows the progress.
    found = found if call.json and sys.stdout.isatty() else terminal.counting(_READING, found)
    first = list(islice(found, 1))
    if call.json:
        terminal.write(json_array_lines(chain(first, found)))
    else:
        terminal.write(fact_table([*first, *found], now))
    if not first:
        filtered = collection or owner or kind or expired or as_of or entity
        call.explain_nothing("No fact matches." if filtered else "There are no facts yet.", "facts")


@group.command("show")
def show_fact(
    call: Call,
    fact: Annotated[str, argument("ID", "A fact's id, or a unique start or end of it.")],
    collection: options.Collection = None,
) -> None:
    """Show a fact, its metadata, where it came from and the recorded requests that used it."""
    found = call.workspace.facts.show(fact, collection=collection, progress=terminal.progress)
    uses = call.workspace.threads.requests_with(found)
    history = call.workspace.facts.history(found)
    lines = fact_lines(found, uses, history, call.workspace.now())
    call.answer({**tierscope.to_plain(found), "used_in": uses, "history": history}, lines)


@group.command("history")
def show_history(
    call: Call,
    fact: Annotated[str, argument("ID", "A fact's id, or a unique start or end of it. It may be deleted.")],
    collection: Among = None,
) -> None:
    """List a fact's writes and versions, oldest first."""
    writes = call.workspace.ledger.history(fact, collection=collection, progress=terminal.progress)
    call.answer(writes, history_lines(writes), if_empty="No write of this fact is known.")


@group.command("search")
def search_facts(
    call: SearchCall,
    text: options.SearchText,
    collection: options.Collection = None,
    owner: options.Owner = None,
    limit: options.Limit = None,
    semantic: Annotated[bool, flag("--semantic", "Rank by meaning, as the agent's own search does.")] = False,
    half_life: Annotated[
        str | None, option("--half-life", "DURATION", "With --semantic: halve scores at this age.")
    ] = None,
    history: Annotated[bool, flag("--history", "Also find earlier versions and deleted facts.")] = False,
) -> None:
    """Find the facts that hold some text, or rank them by meaning."""
    if semantic and history:
        raise typer.BadParameter(
            "Earlier versions have no vectors, so --history does not go with --semantic."
        )
    if semantic:
        ranked = call.workspace.facts.search_semantic(
            text,
            collection=collection,
            owner=owner,
            half_life=half_life,
            limit=limit,
            progress=terminal.progress,
        )
        lines = ranking_table(ranked, call.workspace.now(), aged=bool(half_life))
        call.answer(ranked, lines, if_empty="There is no fact to rank.", tier="facts")
        return
    if half_life is not None:
        raise typer.BadParameter("--half-life weighs a ranking, so it needs --semantic.")
    terminal.announce(_READING)
    facts = call.workspace.facts.search(text, collection=collection, owner=owner, limit=limit)
    if not history:
        nothing = f'No fact holds "{text}". Try fewer words, --history, or --semantic to rank by meaning.'
        call.answer(facts, fact_table(facts, call.workspace.now(), text), if_empty=nothing, tier="facts")
        return
    past = call.workspace.ledger.past(text, collection=collection, owner=owner, progress=terminal.progress)
    past = past if limit is None else past[: limit - len(facts)]
    found = [tierscope.to_plain(fact) | {"current": True} for fact in facts] + [
        tierscope.to_plain(each.fact)
        | {"current": False, "since": each.since, "until": each.until, "ended": each.ended}
        for each in past
    ]
    nothing = f'No fact holds "{text}", and none is known to have held it.'
    call.answer(found, past_table(facts, past, call.workspace.now(), text), if_empty=nothing, tier="facts")


@group.command("export")
def export_facts(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    format: Annotated[
        Literal["json", "csv"] | None, option("--format", None, "By default json, or csv for a .csv file.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Write out the facts as one JSON array, or as CSV."""

    is_csv = (format or format_for(output, ["json", "csv"])) == "csv"
    facts = call.workspace.facts
    export = partial(facts.export, collection=collection, owner=owner, format="csv" if is_csv else "json")
    if output is None or output in STANDARD_OUTPUT:
        if is_csv and call.json:
            raise typer.BadParameter(
                "CSV is not JSON. Leave out --json, or add -o FILE.", param_hint="--format"
            )
        if is_csv and sys.stdout.isatty():
            # CSV has no escapes for what a terminal would obey.
            count = export(table := io.StringIO())
            sys.stdout.write(inert(table.getvalue()))
        else:
            count = export(sys.stdout, progress=silent if sys.stdout.isatty() else terminal.progress)
        sys.stdout.flush()
    else:
        if not facts.attached:
            # An empty array would replace what may be the only good export.
            raise NotFound(f"{facts.absence} Nothing was written.")
        with output_file(output, call.workspace) as stream:
            # Without this mark, Excel does not read a file as UTF-8.
            stream.write("\ufeff" if is_csv else "")
            count = export(stream, progress=terminal.progress)
        wrote = f"Wrote {counted(count, 'fact')} to {output}"
        call.answer({"file": output, "facts": count}, [terminal.phrase(wrote)])
    if not count:
        call.explain_nothing("No fact matches.", "facts")


@group.command("duplicates")
def list_duplicates(call: Call, collection: options.Collection = None, owner: options.Owner = None) -> None:
    """Find facts that say the same thing. Only facts of one owner, agent or project are compared."""
    groups = call.workspace.facts.duplicates(collection=collection, owner=owner, progress=terminal.progress)
    lines = group_lines(groups, call.workspace.now(), "copy")
    call.answer(groups, lines, if_empty=f"No duplicates were found. {_UNOWNED}", tier="facts")


@group.command("conflicts")
def list_conflicts(call: Call, collection: options.Collection = None, owner: options.Owner = None) -> None:
    """Find facts that contradict or replace each other. Only facts of one owner or agent are compared."""
    groups = call.workspace.facts.conflicts(collection=collection, owner=owner, progress=terminal.progress)
    lines = group_lines(groups, call.workspace.now(), "superseded")
    call.answer(groups, lines, if_empty=f"No conflicts were found. {_UNOWNED}", tier="facts")


@group.command("add")
def add_fact(
    call: WriteCall,
    collection: Annotated[str, option("--collection", "NAME", "Where it goes.")],
    text: Annotated[str, option("--text", "TEXT", "What it says.")],
    id: Annotated[str | None, option("--id", "ID", "By default a new UUID.")] = None,
    owner: Annotated[str | None, option("--owner", "OWNER", "Whose it is.")] = None,
    kind: Annotated[str | None, option("--kind", "KIND", "episodic, semantic or procedural.")] = None,
    pairs: Set = None,
    json_pairs: SetJson = None,
    ttl: Annotated[str | None, option("--ttl", "DURATION", "It expires after this long, as in 30d.")] = None,
) -> None:
    """Add a fact."""
    given = split_pairs(pairs, "--set")
    metadata = typed_values(given, None) | json_values(json_pairs, given)
    plan = call.workspace.plan.facts.add(
        collection, text, id=id, owner=owner, kind=kind, metadata=metadata, ttl=ttl
    )
    call.apply(plan, {"id": plan.effects[0].id})


@group.command("edit")
def edit_fact(
    call: WriteCall,
    fact: FactId,
    text: Annotated[str | None, option("--text", "TEXT", "The new text. The vector follows it.")] = None,
    pairs: Set = None,
    json_pairs: SetJson = None,
    unset: Annotated[list[str] | None, option("--unset", "KEY", "Remove a metadata key. Repeatable.")] = None,
    collection: Among = None,
) -> None:
    """Change a fact's text or metadata."""
    given, removed = split_pairs(pairs, "--set"), dict.fromkeys(unset or ())
    exact = json_values(json_pairs, given)
    if text is None and not (given or exact or removed):
        raise typer.BadParameter("Give --text, --set or --unset.")
    if both := (given | exact).keys() & removed.keys():
        raise typer.BadParameter(f"{min(both)!r} is both set and unset.")
    found = call.fact(fact, collection)
    metadata = typed_values(given, found.metadata) | exact | removed
    call.apply(call.workspace.plan.facts.edit(found, text=text, metadata=metadata))


@group.command("restore")
def restore_fact(
    call: WriteCall,
    fact: FactId,
    version: Annotated[
        int | None, option("--version", "N", "As `facts history` numbers it. By default the last one lost.")
    ] = None,
    collection: Among = None,
) -> None:
    """Put back an earlier version of a fact, or a deleted fact."""
    found = call.workspace.ledger.versions(fact, collection=collection, progress=terminal.progress)[-1].fact
    call.require_whole(fact, found.id)
    call.apply(call.workspace.plan.facts.restore(found.id, version=version, collection=collection))


@group.command("delete")
def delete_facts(
    call: WriteCall,
    facts: Annotated[list[str] | None, argument("[ID]...", "The facts' ids.")] = None,
    where: Annotated[
        list[str] | None, option("--where", "KEY=VALUE", "All with this metadata. Repeat it to narrow.")
    ] = None,
    owner: options.Owner = None,
    expired: Expired = False,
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
        call.apply(plans.delete([call.fact(fact, collection) for fact in facts]))
        return
    expired_at = call.workspace.now() if expired else None
    query = tierscope.FactQuery(collection=collection, owner=owner, expired_at=expired_at)
    call.apply(plans.delete_where(wanted, query))


@group.command("ttl")
def set_ttl(
    call: WriteCall,
    fact: FactId,
    duration: Annotated[str, argument("DURATION", "From now, as in 12h or 30d; `none` removes the expiry.")],
    collection: Among = None,
) -> None:
    """Set when a fact expires."""
    call.apply(call.workspace.plan.facts.ttl(call.fact(fact, collection), duration))


@group.command("pin")
def pin_fact(call: WriteCall, fact: FactId, collection: Among = None) -> None:
    """Mark a fact as one to keep."""
    call.apply(call.workspace.plan.facts.pin(call.fact(fact, collection)))


@group.command("unpin")
def unpin_fact(call: WriteCall, fact: FactId, collection: Among = None) -> None:
    """Take a fact's pin away."""
    call.apply(call.workspace.plan.facts.unpin(call.fact(fact, collection)))


@group.command("import")
def import_facts(
    call: WriteCall,
    file: Annotated[str, argument("FILE", "A JSON or CSV file.")],
    collection: Annotated[
        str | None, option("--collection", "NAME", "Put them all in this collection.")
    ] = None,
    replace: Annotated[bool, flag("--replace", "Replace facts that differ.")] = False,
) -> None:
    """Add the facts of a JSON or CSV file: one that `facts export` wrote, or one written by hand."""
    call.apply(call.workspace.plan.facts.import_file(file, collection=collection, replace=replace))
