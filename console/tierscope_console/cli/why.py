"""`tierscope why`: which tier failed."""

from typing import Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call


def explain(
    call: Call,
    thread: options.ThreadId,
    turn: options.Turn = None,
    expect: Annotated[
        str | None, typer.Option("--expect", metavar="TEXT", help="What the agent should have known.")
    ] = None,
    wrong: Annotated[
        str | None, typer.Option("--wrong", metavar="TEXT", help="What the agent wrongly said.")
    ] = None,
) -> None:
    """Say which tier of memory failed in a turn, with the evidence and a fix.

    It forgot something: tierscope why chat-12 --expect "lives in Lisbon"

    It said something false: tierscope why chat-12 --turn 3 --wrong "shipping is free"

    To find the thread: tierscope threads list --owner NAME, or tierscope threads search TEXT
    """
    from tierscope_console.cli.why_view import diagnosis_lines

    if (expect is None) == (wrong is None):
        raise typer.BadParameter(
            "Give one of --expect (what the agent should have known) and --wrong (what it wrongly said)."
        )
    with terminal.progress() as progress:
        diagnosis = call.workspace.why(thread, turn=turn, expect=expect, wrong=wrong, progress=progress)
    call.answer(diagnosis, diagnosis_lines(diagnosis))
