"""How arguments and options are declared, and those that several commands take."""

from typing import Annotated, Any

import typer

import tierscope
from tierscope import TierscopeError
from tierscope_core.safety.display import inert

_MOST_COMPLETIONS = 200


def argument(metavar: str, help: str, **details: Any) -> Any:
    return typer.Argument(metavar=metavar, help=help, **details)


def option(names: str, metavar: str | None, help: str, **details: Any) -> Any:
    """`names` are separated by spaces. With no `metavar`, help lists the choices."""
    return typer.Option(*names.split(), metavar=metavar, help=help, case_sensitive=False, **details)


def flag(names: str, help: str, **details: Any) -> Any:
    # With no metavar Typer would show `<bool>`, as if the flag took a value.
    return option(names, " ", help, **details)


def _thread_ids(ctx: typer.Context, incomplete: str) -> list[str]:
    sources, settings = list(ctx.params.get("sources") or ()), ctx.params.get("settings")
    try:
        with tierscope.open(sources, settings=settings, on_warning=lambda warning: None) as workspace:
            threads = workspace.threads.list(text=incomplete)
    except TierscopeError:
        return []
    # A shell would expand or obey anything but a plain word.
    plain = [t.id for t in threads if all(c.isalnum() or c in "-_.:@" for c in t.id) and inert(t.id) == t.id]
    return [name for name in plain if name.startswith(incomplete)][:_MOST_COMPLETIONS]


_THREAD_HELP = "A thread's id, or a unique start or end of it."
ThreadId = Annotated[str, argument("THREAD", _THREAD_HELP, autocompletion=_thread_ids)]
SomeThreadId = Annotated[str | None, argument("[THREAD]", _THREAD_HELP, autocompletion=_thread_ids)]
Turn = Annotated[int | None, option("--turn", "N", "The Nth user message. By default the last.")]
SearchText = Annotated[str, argument("TEXT", "The text to find, in any letter case.")]
Owner = Annotated[str | None, option("--owner", "OWNER", "Only those of this owner.")]
Collection = Annotated[str | None, option("--collection", "NAME", "Only those in this collection.")]
Limit = Annotated[int | None, option("--limit", "N", "At most this many.", min=0, max=10**12)]
Output = Annotated[str | None, option("--output -o", "FILE", "Write to this file, whole or not at all.")]
Baseline = Annotated[str | None, option("--baseline", "FILE", "Fail only on what this file lacks.")]
WriteBaseline = Annotated[
    str | None, option("--write-baseline", "FILE", "Accept all that is found, in this file.")
]
Since = Annotated[
    str | None, option("--since", "TIME", 'From this time on: 2026-03-01, 12h or "yesterday 3pm".')
]
Until = Annotated[str | None, option("--until", "TIME", "Up to this time.")]
