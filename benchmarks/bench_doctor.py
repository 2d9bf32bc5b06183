"""Run every check over 500 threads and 50,000 facts, as a whole process."""

import json
import os
import subprocess
import tempfile
import time

from harness import TIERSCOPE, report
from stores import checkpoints_40k, facts_50k
from stores.chroma import NEWEST

TARGET_SECONDS = 30
FOUND_SOMETHING = 3


def run() -> None:
    sources = ["-s", checkpoints_40k(), "-s", facts_50k()]
    command = [TIERSCOPE, "doctor", *sources, "--now", NEWEST.isoformat(), "--json"]
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        seconds, code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if code not in (0, FOUND_SOMETHING):
            raise subprocess.CalledProcessError(code, command)
        output.seek(0)
        answer = json.load(output)
    processor = usage.ru_utime + usage.ru_stime
    report(
        f"`doctor` on {answer['threads']:,} threads and {answer['facts']:,} facts",
        f"{seconds:.1f} s, {processor:.1f} s of CPU and {usage.ru_maxrss / 1024:.0f} MB, "
        f"for {len(answer['findings']):,} findings",
        f"under {TARGET_SECONDS} s",
        met=seconds < TARGET_SECONDS,
    )
