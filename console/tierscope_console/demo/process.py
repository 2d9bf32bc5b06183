"""Start and stop the process in which the demo's agent runs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from tierscope_console.demo.folder import SETTINGS, Scenario, claim, clear, hold, is_demo, write_settings
from tierscope_core.errors import TierscopeError

# What a user has set up for their own agent (tracing, keys, servers) must not reach this one.
_FOREIGN_VARIABLES = ("LANGCHAIN_", "LANGSMITH_", "LANGGRAPH_", "CHROMA_", "OTEL_")
_OLDEST_RELEASES = {"langgraph": "0.2.76", "chromadb": "0.5.23"}
_SECONDS_TO_FINISH_A_TURN = 15


def build(folder: Path, scenario: Scenario = "support") -> Path:
    """Write the demo's stores, rules and settings into `folder`, and return it.

    Raises TierscopeError if the folder is someone else's, is in use, or cannot be written.
    """
    _require_recent_libraries()
    try:
        claim(folder)
        with hold(folder):
            clear(folder, scenario)
            with _agent("hunt" if scenario == "hunt" else "history", folder) as agent:
                agent.wait()
            write_settings(folder, scenario)
    except OSError as error:
        raise TierscopeError(
            f"Cannot write the demo to {folder}: {error.strerror or error}. Name another folder with --dir."
        ) from error
    return folder


@contextmanager
def live(folder: Path) -> Iterator[None]:
    """Keep the agent of a built demo talking until the block ends or this process dies.

    Raises TierscopeError if there is no demo in `folder`, if it is in use, or, on leaving, if the
    agent had failed.
    """
    if not (is_demo(folder) and (folder / SETTINGS).is_file()):
        raise TierscopeError(f"There is no demo in {folder}. Write one with `tierscope demo --dir`.")
    with hold(folder), _agent("live", folder):
        yield


@contextmanager
def _agent(mode: str, folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith(_FOREIGN_VARIABLES)
    }
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        agent = subprocess.Popen(
            [sys.executable, "-P", "-m", "tierscope_console.demo", mode],
            cwd=folder,  # also keeps Chroma from reading the user's .env
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl+C must not cut a write short
        )
        try:
            yield agent
        finally:
            try:
                agent.communicate(timeout=_SECONDS_TO_FINISH_A_TURN)  # closing its input tells it to stop
            except subprocess.TimeoutExpired:
                agent.kill()
                agent.wait()
        if agent.returncode:
            output.seek(0)
            cause = output.read().strip().rpartition("\n")[2] or f"exit status {agent.returncode}"
            raise TierscopeError(
                f"The demo's agent failed in {folder}: {cause}. Run `tierscope demo` to start afresh."
            )


def _require_recent_libraries() -> None:
    from importlib.metadata import version

    def numbers(release: str) -> list[int]:
        return [int(part) for part in release.split(".")[:3] if part.isdigit()]

    for library, oldest in _OLDEST_RELEASES.items():
        if numbers(installed := version(library)) < numbers(oldest):
            raise TierscopeError(
                f"The demo needs {library} {oldest} or later, and {installed} is installed. Every other "
                "command works with it. To leave your agent's libraries as they are, run the demo from "
                "an install of its own, made with pipx or `uv tool`."
            )
