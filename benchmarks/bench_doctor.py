"""Run every check over 500 threads and 50,000 facts, as a whole process."""

import json
import tempfile

from harness import TIERSCOPE, cost, report
from stores import checkpoints_40k, facts_50k
from stores.chroma import NEWEST

TARGET_SECONDS = 30


def run() -> None:
    sources = ["-s", checkpoints_40k(), "-s", facts_50k()]
    command = [TIERSCOPE, "doctor", *sources, "--now", NEWEST.isoformat(), "--json"]
    with tempfile.NamedTemporaryFile() as output:
        seconds, megabytes = cost(command, output.name)
        answer = json.load(output)
    report(
        f"`doctor` on {answer['threads']:,} threads and {answer['facts']:,} facts",
        f"{seconds:.1f} s and {megabytes:.0f} MB, for {len(answer['findings']):,} findings",
        f"under {TARGET_SECONDS} s",
        met=seconds < TARGET_SECONDS,
    )
