"""The same commands on stores ten times the size: 1 and 10 GB of checkpoints, 50,000 and 500,000 facts."""

import tempfile
from pathlib import Path

from harness import TIERSCOPE, Cost, cost, report
from stores import checkpoints_1gb, checkpoints_10gb, facts_50k, facts_500k

# A job that reads everything may take ten times as long, and one that reads a part should hardly notice.
# Each has room for noise. No job here needs ten times the memory.
EVERYTHING, A_PART, MEMORY = 12, 3, 3

ON_THREADS = {
    "threads list": EVERYTHING,
    "threads show thread-7": A_PART,
    "threads export thread-7": A_PART,
    "threads search zebra": EVERYTHING,
}
ON_FACTS = {
    "facts list --limit 50": A_PART,
    "facts list --owner user-7": A_PART,
    "facts list --json": EVERYTHING,
    "facts search 12345": EVERYTHING,
    "facts export": EVERYTHING,
}


def run() -> None:
    for words, allowed in ON_THREADS.items():
        _compare(words, allowed, checkpoints_1gb(), checkpoints_10gb())
    for words, allowed in ON_FACTS.items():
        _compare(words, allowed, facts_50k(), facts_500k())


def _compare(words: str, allowed: int, *stores: Path) -> None:
    before, after = (with_no_index([TIERSCOPE, *words.split(), "-s", store]) for store in stores)
    report(
        f"`{words}` at ten times the size",
        f"{before.seconds:.1f} to {after.seconds:.1f} s; {before.megabytes:.0f} to {after.megabytes:.0f} MB",
        f"{allowed} times the time, {MEMORY} times the memory",
        met=after.seconds <= allowed * before.seconds and after.megabytes <= MEMORY * before.megabytes,
    )


def with_no_index(command: list[object]) -> Cost:
    """The better of two runs, since the first may have to fill the disk cache."""
    costs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as home:
            costs.append(cost(["env", f"TIERSCOPE_HOME={home}", *command]))
    return min(costs)
