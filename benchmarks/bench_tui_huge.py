"""The TUI on very large stores. Building them takes 11 GB of disk and about ten minutes."""

from bench_tui import measure
from stores import checkpoints_10gb, facts_500k


def run() -> None:
    measure("TUI on 10 GB of checkpoints and 500,000 facts", checkpoints_10gb(), facts_500k(), megabytes=300)
