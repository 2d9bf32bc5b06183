"""Real agents of other frameworks. They run in an environment of their own, which `.ci/run` installs."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.servers import installed

SCRIPTS = Path(__file__).parents[1] / "frameworks"
_QUIET = {"MEM0_TELEMETRY": "False", "AGNO_TELEMETRY": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


@contextmanager
def framework(script):
    """Yield a function that calls one of a script's functions by name, with JSON both ways.

    A framework takes seconds to import, so let one process serve a whole module of tests.
    """
    command = [installed("frameworks/bin/python"), SCRIPTS / "serve.py", script]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | _QUIET
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def call(name, *args, **options):
            print(json.dumps([name, args, options], default=str), file=process.stdin, flush=True)
            succeeded, answer = json.loads(process.stdout.readline())
            assert succeeded, answer
            return answer

        yield call
