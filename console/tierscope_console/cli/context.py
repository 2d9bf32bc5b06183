"""`tierscope context`: tier 1."""

from typing import Annotated

import typer

import tierscope
from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call


def show_context(
    call: Call,
    thread: options.ThreadId,
    turn: options.Turn = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Count tokens and cost for this model.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show each part's whole text, not one line.")] = False,
) -> None:
    """Show what the model was sent in a turn (tier 1), with its tokens and cost."""
    from tierscope_console.cli.context_view import context_lines

    threads = call.workspace.threads
    with terminal.progress() as progress:
        context = threads.context(thread, turn, model=model, progress=progress)
    usage = threads.usage(thread, model=model)
    call.answer({**tierscope.to_plain(context), "usage": usage}, context_lines(context, usage, full=full))
