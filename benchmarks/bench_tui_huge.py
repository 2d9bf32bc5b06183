"""The TUI on very large stores. Building them takes 11 GB of disk and several minutes."""

from bench_tui import measure
from harness import cached
from stores.checkpoints import build_checkpoints
from stores.chroma import build_chroma


def run() -> None:
    checkpoints = cached("checkpoints-10gb.db", lambda path: build_checkpoints(path, threads=700, turns=100))
    facts = cached("facts-500k", lambda path: build_chroma(path, 500_000))
    size = checkpoints.stat().st_size / 1e9
    measure(f"TUI on {size:.0f} GB of checkpoints and 500,000 facts", checkpoints, facts, megabytes=300)
