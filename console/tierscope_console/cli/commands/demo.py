"""`tierscope demo`."""

import os
import shlex
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tierscope_console import demo
from tierscope_console.cli.call import Call, end_start_up
from tierscope_console.cli.commands.open import has_terminal, run_screen
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.tables import fields
from tierscope_console.demo.folder import FACTS, REQUESTS, SETTINGS, THREADS_OF, Scenario

_STORY = "Lena said that she is allergic to peanuts. A month later, the agent offers her peanut bars."
_FACT = "lena-diet"


def run(
    call: Call,
    directory: Annotated[
        str | None, option("--dir", "DIR", "A new or empty folder, or an earlier demo's.")
    ] = None,
    no_ui: Annotated[bool, flag("--no-ui", "Write the stores, but do not open them.")] = False,
    live: Annotated[bool, flag("--live", "Keep the agent talking until you quit.")] = False,
    scenario: Annotated[
        Scenario, option("--scenario", None, "hunt: a transcript against a belief state, on one game.")
    ] = "support",
) -> None:
    """Run a small support agent offline, and open the stores that it writes."""
    if live and scenario == "hunt":
        raise typer.BadParameter("The hunt ends after 50 turns, so it cannot run with --live.")
    folder = (Path(os.path.expanduser(directory)) if directory else demo.default_folder()).absolute()  # noqa: PTH111
    terminal.tell(f"Running the demo's agent in {folder} …")
    wants_screen = not (no_ui or call.json)
    if wants_screen and scenario == "support" and has_terminal():
        terminal.tell(_STORY)
        terminal.tell("To see why, press 6 and choose lena. Then press w and type: allergy")
    demo.build(folder, scenario)
    sources = [str(folder / name) for name in (THREADS_OF[scenario], FACTS, REQUESTS)]
    settings = str(folder / SETTINGS)
    if wants_screen and not has_terminal():
        terminal.tell(
            "There is no terminal to open it in. With --live, add --no-ui to keep the agent talking."
        )
        wants_screen = live = False
    with demo.live(folder) if live else nullcontext():
        if wants_screen:
            sources += call.sources or ()
            run_screen(replace(call, sources=sources, settings=call.settings or settings))
            return
        command = f"tierscope {shlex.quote(str(folder))}"
        lines = [*fields([("threads", sources[0]), ("facts", sources[1]), ("open with", command)])]
        if scenario == "support":
            lines += ["", _STORY, *fields(_first_steps(folder), indent="  ")]
        call.answer({"dir": str(folder), "sources": sources, "settings": settings}, lines)
        if live:
            end_start_up()
            with suppress(KeyboardInterrupt):
                terminal.tell("The agent keeps talking. Press Ctrl+C to stop it.")
                while True:
                    time.sleep(3600)


def _first_steps(folder: Path) -> list[tuple[str, str]]:
    return [
        ("go there", f"cd {shlex.quote(str(folder))}"),
        ("ask why", 'tierscope why --owner lena --expect "her allergy"'),
        ("see what changed", f"tierscope facts history {_FACT}"),
        ("put it back", f"tierscope facts restore {_FACT}"),
    ]
