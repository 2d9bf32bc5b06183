"""`tierscope why`: which tier failed."""

from typing import Annotated

import typer

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.why import diagnosis_lines


def run(
    call: Call,
    thread: options.ThreadId,
    turn: options.Turn = None,
    expect: Annotated[str | None, option("--expect", "TEXT", "What the agent should have known.")] = None,
    wrong: Annotated[str | None, option("--wrong", "TEXT", "What the agent wrongly said.")] = None,
) -> None:
    """Say which tier of memory failed in a turn, with the evidence and a fix.

    It forgot something: tierscope why chat-12 --expect "lives in Lisbon"

    It said something false: tierscope why chat-12 --turn 3 --wrong "shipping is free"

    To find the thread: tierscope threads list --owner NAME, or tierscope threads search TEXT
    """
    if (expect is None) == (wrong is None):
        raise typer.BadParameter(
            "Give one of --expect (what the agent should have known) and --wrong (what it wrongly said)."
        )
    with terminal.progress() as progress:
        diagnosis = call.workspace.why(thread, turn=turn, expect=expect, wrong=wrong, progress=progress)
    call.answer(diagnosis, diagnosis_lines(diagnosis))
