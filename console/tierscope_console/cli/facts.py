"""`tierscope facts …`: tier 3."""

import io
import sys
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from typing import Annotated, Literal

import typer

import tierscope
from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.parsing import QuickGroup
from tierscope_core.errors import NotFound
from tierscope_core.progress import silent

app = typer.Typer(cls=QuickGroup, help="Long-term memories (tier 3).", no_args_is_help=True)


class Sort(StrEnum):
    AGE = "age"
    EXPIRY = "expiry"
    OWNER = "owner"
    COLLECTION = "collection"


class FileFormat(StrEnum):
    JSON = "json"
    CSV = "csv"


@dataclass
class SearchCall(Call):
    embedder: Annotated[
        str | None,
        typer.Option("--embedder", metavar="MODULE:NAME", help="The agent's embedder, for --semantic."),
    ] = None


@command(app, "list")
def list_facts(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="Only episodic, semantic or procedural ones.")
    ] = None,
    expired: Annotated[bool, typer.Option("--expired", help="Only those past their expiry.")] = False,
    as_of: Annotated[
        str | None,
        typer.Option(
            "--as-of", metavar="TIME", help="Only those believed then: 2026-03-01, 12h or yesterday."
        ),
    ] = None,
    entity: Annotated[
        str | None, typer.Option("--entity", metavar="NAME", help="Only those about this entity of a graph.")
    ] = None,
    sort: Annotated[
        Sort | None, typer.Option("--sort", case_sensitive=False, help="By default age, youngest first.")
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Turn the order round.")] = False,
    limit: options.Limit = None,
) -> None:
    """List the facts, expired ones too."""
    from tierscope_console.cli import fact_views
    from tierscope_core.facts import FactQuery
    from tierscope_core.util.times import typed_time
    from tierscope_core.util.to_json import json_array_lines

    now = call.workspace.now()
    query = FactQuery(
        collection=collection,
        owner=owner,
        kind=kind,
        expired_at=now if expired else None,
        as_of=None if as_of is None else typed_time(as_of, now),
        entity=entity,
        sort=(sort or Sort.AGE).value,
        reverse=reverse,
    )
    found = call.workspace.facts.in_order(query, limit=limit)
    first = list(islice(found, 1))
    if call.json:
        terminal.write(json_array_lines(chain(first, found)))
    else:
        terminal.write(fact_views.fact_table([*first, *found], now))
    if not first:
        filtered = collection or owner or kind or expired or as_of or entity
        explain_nothing(call, "No fact matches." if filtered else "There are no facts yet.")


@command(app, "show")
def show_fact(
    call: Call,
    fact: Annotated[str, typer.Argument(metavar="ID", help="A fact's id, or a unique start or end of it.")],
    collection: options.Collection = None,
) -> None:
    """Show a fact, its metadata, where it came from and the recorded requests that used it."""
    from tierscope_console.cli import fact_views

    with terminal.progress() as progress:
        found = call.workspace.facts.show(fact, collection=collection, progress=progress)
    uses = call.workspace.threads.requests_with(found)
    history = call.workspace.facts.history(found)
    lines = fact_views.fact_lines(found, uses, history, call.workspace.now())
    call.answer({**tierscope.to_plain(found), "used_in": uses, "history": history}, lines)


@command(app, "search")
def search_facts(
    call: SearchCall,
    text: options.SearchText,
    collection: options.Collection = None,
    owner: options.Owner = None,
    limit: options.Limit = None,
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Rank by meaning, as the agent's own search does.")
    ] = False,
    half_life: Annotated[
        str | None,
        typer.Option("--half-life", metavar="DURATION", help="With --semantic: halve scores at this age."),
    ] = None,
) -> None:
    """Find the facts that hold some text, or rank them by meaning."""
    from tierscope_console.cli import fact_views

    if semantic:
        with terminal.progress() as progress:
            ranked = call.workspace.facts.search_semantic(
                text, collection=collection, owner=owner, half_life=half_life, limit=limit, progress=progress
            )
        call.answer(ranked, fact_views.ranking_table(ranked, call.workspace.now(), aged=bool(half_life)))
        if not ranked:
            explain_nothing(call, "There is no fact to rank.")
        return
    if half_life is not None:
        raise typer.BadParameter("--half-life weighs a ranking, so it needs --semantic.")
    facts = call.workspace.facts.search(text, collection=collection, owner=owner, limit=limit)
    call.answer(facts, fact_views.fact_table(facts, call.workspace.now(), text))
    if not facts:
        explain_nothing(call, f'No fact holds "{text}". Try fewer words, or --semantic to rank by meaning.')


@command(app, "export")
def export_facts(
    call: Call,
    collection: options.Collection = None,
    owner: options.Owner = None,
    format: Annotated[
        FileFormat | None,
        typer.Option("--format", case_sensitive=False, help="By default json, or csv for a .csv file."),
    ] = None,
    output: options.Output = None,
) -> None:
    """Write out the facts as one JSON array, or as CSV."""
    from tierscope.facts.facts import NO_FACT_STORE
    from tierscope_console import wording
    from tierscope_console.cli.files import STANDARD_OUTPUT, format_for, output_file
    from tierscope_core.safety.display import inert

    chosen: Literal["json", "csv"] = (
        "csv" if (format or format_for(output, ["json", "csv"])) == "csv" else "json"
    )
    facts = call.workspace.facts
    export = partial(facts.export, collection=collection, owner=owner, format=chosen)
    if output is None or output in STANDARD_OUTPUT:
        if chosen == "csv" and call.json:
            raise typer.BadParameter(
                "CSV is not JSON. Leave out --json, or add -o FILE.", param_hint="--format"
            )
        if chosen == "csv" and sys.stdout.isatty():
            # CSV has no escapes for what a terminal would obey.
            count = export(table := io.StringIO())
            sys.stdout.write(inert(table.getvalue()))
        else:
            with terminal.progress() as progress:
                count = export(sys.stdout, progress=silent if sys.stdout.isatty() else progress)
        sys.stdout.flush()
    else:
        if not facts.attached:
            # An empty array would replace what may be the only good export.
            raise NotFound(f"{NO_FACT_STORE} Nothing was written.")
        with terminal.progress() as progress, output_file(output, call.workspace) as stream:
            # Without this mark, Excel does not read a file as UTF-8.
            stream.write("\ufeff" if chosen == "csv" else "")
            count = export(stream, progress=progress)
        wrote = f"Wrote {wording.counted(count, 'fact')} to {output}"
        call.answer({"file": output, "facts": count}, [terminal.phrase(wrote)])
    if not count:
        explain_nothing(call, "No fact matches.")


def explain_nothing(call: Call, reason: str) -> None:
    from tierscope.facts.facts import NO_FACT_STORE

    if not call.workspace.facts.attached:
        terminal.tell(NO_FACT_STORE)
    elif not call.json:
        terminal.tell(reason)
