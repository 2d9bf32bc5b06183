"""The stores of other frameworks at 10,000 and 100,000 rows. pgvector needs `.ci/install-servers`."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from harness import TIERSCOPE, cached, cost, report, seconds

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.postgres import running_postgres

ROWS = 100_000
LISTS = {
    "openai_agents": ["threads"],
    "google_adk": ["threads", "facts"],
    "agno": ["threads", "facts"],
    "qdrant": ["facts"],
    "llamaindex": ["threads"],
    "strands": ["threads"],
    "pydantic_ai": ["threads"],
    "langgraph_dev": ["threads", "facts"],
    "otel": ["threads"],
}


def run() -> None:
    for name, lists in LISTS.items():
        _measure(name, lists, partial(_in_a_folder, name))
    with running_postgres() as server:
        _measure("pgvector", ["facts"], lambda rows: _builder("pgvector")(server.new_database(), rows))


def _builder(name: str) -> Callable:
    return import_module(f"stores.frameworks.{name}").build


def _in_a_folder(name: str, rows: int) -> str:
    def build(folder: Path) -> None:
        folder.mkdir()
        (folder / "source").write_text(str(_builder(name)(folder / "store", rows)))

    return (cached(f"{name}-{rows}-rows", build) / "source").read_text()


def _measure(name: str, lists: list[str], source_with: Callable[[int], str]) -> None:
    small, large = source_with(ROWS // 10), source_with(ROWS)
    for noun in lists:
        command = [TIERSCOPE, noun, "list", "--json", "-s"]
        page = [*command, large, "--limit", 50]
        first = seconds(page)
        first = min(first, seconds(page)) if first < 5 else first  # The first run may fill the disk cache.
        report(f"{name}: the first 50 {noun}", f"{first:.2f} s", "under 1 s", met=first < 1)
        few, many = (cost([*command, source, "--limit", ROWS]).seconds for source in (small, large))
        measured = f"{few:.1f} s, then {many:.1f} s"
        report(f"{name}: all {noun}, at ten times the rows", measured, "linear", met=many < 11 * few)
