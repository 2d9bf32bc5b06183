"""Arguments and options that several commands take."""

from typing import Annotated

import typer

from tierscope_console.cli.common import Call
from tierscope_core.errors import TierscopeError
from tierscope_core.safety.display import inert

_MOST_COMPLETIONS = 200


def _thread_ids(ctx: typer.Context, incomplete: str) -> list[str]:
    call = Call(sources=list(ctx.params.get("sources") or ()), settings=ctx.params.get("settings"))
    try:
        with call.open(lambda warning: None) as workspace:
            threads = workspace.threads.list(text=incomplete)
    except TierscopeError:
        return []
    # A shell would expand or obey anything but a plain word.
    plain = [t.id for t in threads if all(c.isalnum() or c in "-_.:@" for c in t.id) and inert(t.id) == t.id]
    return [name for name in plain if name.startswith(incomplete)][:_MOST_COMPLETIONS]


ThreadId = Annotated[
    str,
    typer.Argument(
        metavar="THREAD", help="A thread's id, or a unique start or end of it.", autocompletion=_thread_ids
    ),
]
Turn = Annotated[
    int | None, typer.Option("--turn", metavar="N", help="The Nth user message. By default the last.")
]
SearchText = Annotated[str, typer.Argument(metavar="TEXT", help="The text to find, in any letter case.")]
Owner = Annotated[str | None, typer.Option("--owner", metavar="OWNER", help="Only those of this owner.")]
Collection = Annotated[
    str | None, typer.Option("--collection", metavar="NAME", help="Only those in this collection.")
]
Limit = Annotated[
    int | None, typer.Option("--limit", metavar="N", min=0, max=10**12, help="At most this many.")
]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="TIME", help='From this time on: 2026-03-01, 12h or "yesterday 3pm".'),
]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Up to this time.")]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write to this file, whole or not at all."),
]
