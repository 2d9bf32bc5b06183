"""How long a key waits while the TUI loads the tokenizer and the sentence model."""

import os
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import cycle
from unittest.mock import patch

from harness import cached, report
from stores.support_chats import build_support_chats
from terminal import Terminal

TARGET_MS = 100
SECONDS = 3


def run() -> None:
    """With so few threads it looks for incidents by itself, and with a new home that needs the model."""
    folder = cached("support-20", partial(build_support_chats, threads=20, turns=12))
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, TIERSCOPE_HOME=home),
        closing(Terminal(folder / "checkpoints.db", folder / "store.db")) as terminal,
    ):
        terminal.wait_for("thread-")
        # Work that nobody asked for pauses while keys come. That of the Incidents tab does not.
        waits = _waits(terminal, "b", SECONDS)
        terminal.press("7")
        terminal.wait_for("esc stops")
        while not terminal.has_sentence_model():
            waits += _waits(terminal, "17", 1)
        waits += _waits(terminal, "17", SECONDS)
        used = terminal.peak_megabytes()
    longest = max(waits) * 1000
    work = "The longest wait of a key while the tokenizer and the sentence model load"
    report(work, f"{longest:.0f} ms and {used:.0f} MB", f"{TARGET_MS} ms", met=longest < TARGET_MS)


def _waits(terminal: Terminal, keys: str, seconds: float) -> list[float]:
    end, pressed, waits = time.perf_counter() + seconds, cycle(keys), []
    while time.perf_counter() < end:
        waits.append(terminal.answer_time(next(pressed), quiet=0.05))
    return waits
