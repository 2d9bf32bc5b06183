"""`why` on 500 threads and 50,000 facts once they are indexed, as a whole process."""

import statistics

from harness import TIERSCOPE, report, seconds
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
