"""`tierscope record`."""

import os
import shlex
import sys
from typing import Annotated

import typer

from tierscope import Refused
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument, option
from tierscope_console.cli.parsing import OTHER_COMMAND
from tierscope_core.safety.display import inert
from tierscope_core.util.plurals import counted

_SIGNALLED = 128


def run(
    call: Call,
    command: Annotated[list[str], argument(OTHER_COMMAND, "What starts the agent, as in: -- python app.py")],
    output: Annotated[
        str, option("--output -o", "FILE", "The recording. Requests are added to one that exists.")
    ] = "requests.db",
) -> None:
    """Run a Python agent, and record what its models receive. Its code needs no change."""
    from tierscope.recorder.launch import record_command
    from tierscope.recorder.process import die_of

    if call.read_only:
        raise Refused("Recording writes a file, so --read-only rules it out.")
    status, requests, remarks = record_command(command, output)
    if requests and sys.stderr.isatty():
        _say(f"Recorded {counted(requests, 'request')}. To look: tierscope {shlex.quote(output)}")
    for remark in remarks:
        _say(remark)
    if status < 0:
        die_of(-status)
    raise typer.Exit(status if status >= 0 else _SIGNALLED - status)


def _say(message: str) -> None:
    """Unlike `terminal.tell`, this does not erase the line, which may hold the command's last words."""
    try:
        print(f"tierscope: {inert(message)}", file=sys.stderr, flush=True)
    except OSError:  # Nobody reads on, and a failed flush at exit would change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
