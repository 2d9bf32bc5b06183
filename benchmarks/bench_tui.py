"""How soon the TUI paints, how fast it answers keys, and how much memory it takes."""

import statistics
from contextlib import closing

from harness import report
from stores import checkpoints_40k, facts_50k
from terminal import Terminal

WITH_THE_MODEL = 450
"""The megabytes allowed once the sentence model is loaded, as it is to trace a fact to its source."""


def run() -> None:
    measure("TUI on 0.6 GB of checkpoints and 50,000 facts", checkpoints_40k(), facts_50k(), megabytes=250)


def measure(work: str, *sources: object, megabytes: int) -> None:
    with closing(Terminal(*sources)) as terminal:  # fills the disk cache
        terminal.wait_for("assistant")
        terminal.press("3")
        terminal.wait_for("was sent to")
    starts = []
    for _ in range(5):
        with closing(Terminal(*sources)) as terminal:
            starts.append((terminal.wait_for("Timeline"), terminal.wait_for("thread-")))
    paint, rows = map(statistics.median, zip(*starts, strict=True))
    with closing(Terminal(*sources)) as terminal:
        terminal.wait_for("assistant")
        answers = [terminal.answer_time(key) for key in "[" * 15]
        terminal.press("2")
        terminal.wait_for("agent")
        answers += [terminal.answer_time(key) for key in "[" * 20]
        terminal.press("3")
        pressed = terminal.wait_for("")
        facts = terminal.wait_for("was sent to") - pressed
        answers += [terminal.answer_time(key) for key in "j" * 25]
        terminal.press("G")
        # The last page needs the whole order, and keys must be answered while that is worked out.
        answers += [terminal.answer_time(key) for key in "kj" * 10]
        terminal.drain(quiet=5)
        used = terminal.peak_megabytes()
        megabytes = WITH_THE_MODEL if terminal.has_sentence_model() else megabytes
    slow = statistics.quantiles(answers, n=20)[-1] * 1000
    report(f"{work}: first paint", f"{paint:.2f} s", "1 s", met=paint < 1)
    report("The same: first rows", f"{rows:.2f} s", "1.5 s", met=rows < 1.5)
    report("The same: from the key `3` to the first facts", f"{facts:.2f} s", "1.5 s", met=facts < 1.5)
    report(
        "The same: from a key to its first paint, 95th percentile", f"{slow:.0f} ms", "50 ms", met=slow < 50
    )
    report(
        "The same: peak memory, with every tier and the last fact shown",
        f"{used:.0f} MB",
        f"{megabytes} MB",
        met=used < megabytes,
    )
