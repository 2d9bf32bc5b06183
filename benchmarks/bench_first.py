"""The first question about one person, with no index, among other people's data and ten times as much."""

import json
import subprocess
from pathlib import Path

from bench_scaling import with_no_index
from harness import TIERSCOPE, report
from stores import checkpoints_1gb, checkpoints_10gb, facts_50k, facts_500k

# The owner has three threads of 100 turns, and about 100 or 1,000 facts.
THREAD, OWNER = "thread-30", "user-15"
TEXT = "the refund for the tent is sent to Lisbon"


def run() -> None:
    small, large = _costs(checkpoints_1gb(), facts_50k()), _costs(checkpoints_10gb(), facts_500k())
    for work, after in large.items():
        before = small[work]
        report(
            f"The first `{work}`, on 1 GB and 50,000 facts and then on ten times that",
            f"{before.seconds:.1f} s, then {after.seconds:.1f} s and {after.megabytes:.0f} MB",
            "5 s, twice the time, 450 MB",
            met=after.seconds < min(5, 2 * before.seconds) and after.megabytes < 450,
        )


def _costs(threads: Path, facts: Path) -> dict:
    listing = [TIERSCOPE, "facts", "list", "--owner", OWNER, "--limit", "1", "--json", "-s", facts]
    [fact] = json.loads(subprocess.check_output(listing))
    commands = {
        "why --expect": ["why", THREAD, "--expect", TEXT],
        "why --wrong": ["why", THREAD, "--wrong", TEXT],
        "why --owner": ["why", "--owner", OWNER, "--expect", "her refund"],
        "facts show": ["facts", "show", fact["id"]],
        "owners show": ["owners", "show", OWNER],
    }
    sources = "-s", threads, "-s", facts
    return {work: with_no_index([TIERSCOPE, *words, *sources]) for work, words in commands.items()}
