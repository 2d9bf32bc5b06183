"""A LangGraph Store of 500,000 items, on SQLite and on PostgreSQL. That needs `.ci/install-servers`."""

import statistics
import sys
from contextlib import closing
from pathlib import Path

from harness import TIERSCOPE, cost, report
from stores import store_500k
from stores.langgraph_store import build_postgres_store
from terminal import Terminal

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.postgres import running_postgres

COMMANDS = ["list --limit 50", "list --owner user-12", "list --collection memories.user-12", "search 42424"]
RUNS = 3


def measure(name: str, source: object) -> None:
    for command in COMMANDS:
        costs = [cost([TIERSCOPE, "facts", *command.split(), "-s", source]) for _ in range(RUNS)]
        took, used = map(statistics.median, zip(*costs, strict=True))
        work = f"A Store of 500,000 on {name}: `facts {command}`"
        report(work, f"{took:.2f} s and {used:.0f} MB", "1 s", met=took < 1)
    waits = []
    for _ in range(RUNS):
        with closing(Terminal(source)) as terminal:
            painted = terminal.wait_for("Timeline")
            terminal.press("3")
            waits.append(terminal.wait_for("was sent to") - painted)
    took = statistics.median(waits)
    report("The same: from the TUI's first paint to its first facts", f"{took:.2f} s", "1 s", met=took < 1)


def run() -> None:
    measure("SQLite", store_500k())
    with running_postgres() as server:
        measure("PostgreSQL", build_postgres_store(server.new_database(), 500_000))
