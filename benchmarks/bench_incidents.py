"""`incidents` as a whole process, with no index and then again, on 500 threads and on ten times as many."""

import os
import tempfile
from functools import partial

from harness import TIERSCOPE, cached, cost, report
from stores.support_chats import build_support_chats

TURNS = 20


def run() -> None:
    small, again = _measured(500)
    work = f"`incidents` on 500 threads of {TURNS} turns"
    taken = f"{small.seconds:.0f} s, {small.megabytes:.0f} MB"
    report(f"The first {work}", taken, "under 60 s, 500 MB", met=small.seconds < 60 and small.megabytes < 500)
    report(f"The second {work}", f"{again.seconds:.1f} s", "under 3 s", met=again.seconds < 3)
    large, _ = _measured(5000)
    taken = f"{large.seconds / small.seconds:.1f} times as long, {large.megabytes:.0f} MB"
    report("The first on ten times as many", taken, "about 10 times", met=large.seconds < 11 * small.seconds)


def _measured(threads: int) -> tuple:
    folder = cached(f"support-{threads}", partial(build_support_chats, threads=threads, turns=TURNS))
    with tempfile.TemporaryDirectory(dir=os.environ["TIERSCOPE_HOME"]) as home:
        command = ["env", f"TIERSCOPE_HOME={home}", TIERSCOPE, "incidents", "--json", "-s", folder]
        return cost(command), cost(command)
