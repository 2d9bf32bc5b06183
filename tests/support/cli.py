"""Run the command line: in this process where that is enough, else as users do."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from functools import cache

import typer.testing
from typer.testing import CliRunner

from tierscope_console.cli.app import app

COMMAND = [sys.executable, "-m", "tierscope_console"]

# The runner would build the whole tree of commands for each call, which takes longer than most commands do.
typer.testing._get_command = cache(typer.testing._get_command)


def run(*args, exits=0):
    result = CliRunner().invoke(
        app, [str(arg) for arg in args], prog_name="tierscope", catch_exceptions=False
    )
    assert result.exit_code == exits, result.output
    return result


def run_json(*args, exits=0):
    return json.loads(run(*args, "--json", exits=exits).stdout)


def run_on_terminal(*args, columns=80, **environment):
    """Return what a terminal of that width receives."""
    screen, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns), **environment}
    with subprocess.Popen([*COMMAND, *map(str, args)], stdout=device, env=environment) as process:
        os.close(device)
        received = _read_to_the_end(screen)
    assert process.returncode == 0
    return received


def answer_on_terminal(answer, *args, piped=False):
    """Type the answer to a question. Return the exit code, what the terminal got, and what a pipe got."""
    screen, device = pty.openpty()
    streams = {"stdin": device, "stdout": subprocess.PIPE if piped else device, "stderr": device}
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *map(str, args)], env=environment, **streams) as process:
        os.close(device)
        os.write(screen, answer.encode())
        received = _read_to_the_end(screen)
        output, _ = process.communicate()
    return process.returncode, received, output


def _read_to_the_end(screen):
    received = b""
    with suppress(OSError):  # Linux's way to say that the other end has closed
        while chunk := os.read(screen, 65536):
            received += chunk
    os.close(screen)
    return received.decode().replace("\r\n", "\n")
