"""`tierscope context`: tier 1."""

from typing import Annotated

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.context import context_lines


def run(
    call: Call,
    thread: options.ThreadId,
    turn: options.Turn = None,
    model: Annotated[str | None, option("--model", "MODEL", "Count tokens and cost for this model.")] = None,
    full: Annotated[bool, flag("--full", "Show each part's whole text, not one line.")] = False,
) -> None:
    """Show what the model was sent in a turn (tier 1), with its tokens and cost."""
    threads = call.workspace.threads
    with terminal.progress() as progress:
        context = threads.context(thread, turn, model=model, progress=progress)
    usage = threads.usage(thread, model=model)
    call.answer({**tierscope.to_plain(context), "usage": usage}, context_lines(context, usage, full=full))
