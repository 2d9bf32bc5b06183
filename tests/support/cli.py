"""Run the command line: in this process where that is enough, else as users do."""

import json
import os
import pty
import subprocess
import sys

from typer.testing import CliRunner

from tierscope_console.cli.app import app

COMMAND = [sys.executable, "-m", "tierscope_console"]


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
    received = b""
    with subprocess.Popen([*COMMAND, *map(str, args)], stdout=device, env=environment) as process:
        os.close(device)
        try:
            while chunk := os.read(screen, 65536):
                received += chunk
        except OSError:  # Linux's way to say that the other end has closed
            pass
    os.close(screen)
    assert process.returncode == 0
    return received.decode().replace("\r\n", "\n")
