"""`why` as a whole process: on 500 threads and 50,000 facts, and on agents with memory tools."""

import statistics
import subprocess
import sys
from pathlib import Path

from harness import TIERSCOPE, cached, report, seconds
from stores import checkpoints_40k, facts_50k

TARGET_SECONDS = 2


def run() -> None:
    sources = "-s", checkpoints_40k(), "-s", facts_50k()
    for flag in ("--expect", "--wrong"):
        command = [TIERSCOPE, "why", "thread-3", flag, "the refund for the tent is sent to Lisbon", *sources]
        seconds(command)
        taken = statistics.median(seconds(command) for _ in range(5))
        work = f"`why {flag}` on 500 threads and 50,000 facts"
        report(work, f"{taken:.2f} s", f"under {TARGET_SECONDS} s", met=taken < TARGET_SECONDS)
    folder = cached("stories", _play)
    for kind, thread, text in (
        ("langmem", "tobias-2", "has a hearing impairment"),
        ("deep", "bartek-2", "who signs off?"),
    ):
        command = [
            TIERSCOPE,
            "why",
            thread,
            "--expect",
            text,
            "-s",
            folder / kind,
            "-s",
            folder / f"{kind}.rec",
        ]
        seconds(command)
        taken = statistics.median(seconds(command) for _ in range(5))
        work = f"`why` on the {kind} agent's stories, with the model's loading"
        report(work, f"{taken:.2f} s", f"under {TARGET_SECONDS} s", met=taken < TARGET_SECONDS)


def _play(folder: Path) -> None:
    code = f"from stories import player, tuning; player.play(tuning.STORIES, {str(folder)!r})"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1] / "tests", check=True)
