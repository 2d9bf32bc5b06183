"""`tierscope [SOURCE…]`: the full-screen console."""

import sys
from typing import Annotated

from tierscope import TierscopeError
from tierscope_console.cli.call import Call, end_start_up
from tierscope_console.cli.commands import status
from tierscope_console.cli.options import argument
from tierscope_console.cli.output import terminal


def run(
    call: Call,
    named: Annotated[list[str] | None, argument("[SOURCE]...", "Files, folders or URLs of stores.")] = None,
) -> None:
    """Browse all three tiers, live. This is the default: `open` may be left out."""
    call.sources = [*(named or ()), *(call.sources or ())]
    if call.json:
        status.run(call)
    elif has_terminal():
        run_screen(call)
    else:
        # If a source is bad as well, that error is the more useful one.
        call.open(terminal.warn).close()
        raise TierscopeError(
            "The console needs a terminal. In a script or a pipe, use a command such as "
            "`tierscope threads list -s SOURCE`; `tierscope --help` lists them."
        )


def has_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def run_screen(call: Call) -> None:
    from tierscope_console import tui

    tui.run(lambda warn: call.open(warn, keep_trying=True), on_started=end_start_up)
