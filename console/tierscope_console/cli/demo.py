"""`tierscope demo`."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from tierscope_console.cli import terminal
from tierscope_console.cli.common import Call, end_start_up
from tierscope_console.cli.screen import has_terminal, run_screen
from tierscope_console.cli.tables import fields


def run_demo(
    call: Call,
    directory: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="A new or empty folder, or an earlier demo's.")
    ] = None,
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Write the stores, but do not open them.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Keep the agent talking until you quit.")] = False,
    scenario: Annotated[
        Literal["support", "hunt"],
        typer.Option(case_sensitive=False, help="hunt: a transcript against a belief state, on one game."),
    ] = "support",
) -> None:
    """Run a small support agent offline, and open the stores that it writes."""
    from tierscope_console import demo
    from tierscope_console.demo.folder import FACTS, REQUESTS, SETTINGS, THREADS_OF

    if live and scenario == "hunt":
        raise typer.BadParameter("The hunt ends after 50 turns, so it cannot run with --live.")
    folder = (Path(os.path.expanduser(directory)) if directory else demo.default_folder()).absolute()  # noqa: PTH111
    terminal.tell(f"Running the demo's agent in {folder} …")
    demo.build(folder, scenario)
    sources, settings = (
        [str(folder / name) for name in (THREADS_OF[scenario], FACTS, REQUESTS)],
        str(folder / SETTINGS),
    )
    wants_screen = not (no_ui or call.json)
    if wants_screen and not has_terminal():
        terminal.tell(
            "There is no terminal to open it in. With --live, add --no-ui to keep the agent talking."
        )
        wants_screen = live = False
    with demo.live(folder) if live else nullcontext():
        if wants_screen:
            run_screen(
                Call(
                    [*sources, *(call.sources or ())],
                    now=call.now,
                    settings=call.settings or settings,
                    read_only=call.read_only,
                    rules=call.rules,
                )
            )
            return
        call.answer(
            {"dir": str(folder), "sources": sources, "settings": settings}, _lines(folder, *sources[:2])
        )
        if live:
            end_start_up()
            with suppress(KeyboardInterrupt):
                terminal.tell("The agent keeps talking. Press Ctrl+C to stop it.")
                while True:
                    time.sleep(3600)


def _lines(folder: Path, threads: str, facts: str) -> Iterator[str]:
    return fields(
        [("threads", threads), ("facts", facts), ("open with", f"tierscope {shlex.quote(str(folder))}")]
    )
