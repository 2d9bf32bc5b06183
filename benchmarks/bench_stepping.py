"""Stepping back through a thread of 1,000 turns in the real TUI. Building the stores takes some minutes."""

import statistics
from contextlib import closing
from functools import partial
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

from harness import cached, report
from stores.checkpoints import Chat, build_checkpoints
from terminal import Terminal

TARGET_MS = 50
STEPS = 30


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


def run() -> None:
    for name, schema in (("whole states", Chat), ("delta channels", Deltas)):
        build = partial(build_checkpoints, threads=1, turns=1000, schema=schema)
        with closing(Terminal(cached(f"long-{schema.__name__.lower()}.db", build))) as terminal:
            opening = terminal.wait_for("assistant")
            for tab, key in (("Context", "1"), ("Timeline", "2")):
                terminal.press(key)
                terminal.drain(quiet=3)
                step = statistics.median(terminal.settling_time("[") for _ in range(STEPS)) * 1000
                work = f"A step in the {tab} of 1,000 turns, {name}, which open in {opening:.1f} s"
                report(work, f"{step:.0f} ms", f"{TARGET_MS} ms", met=step < TARGET_MS)
