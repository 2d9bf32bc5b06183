"""Stepping back through a thread of 1,000 turns. Building the stores takes some minutes."""

import statistics
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

import tierscope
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
        store = cached(f"long-{schema.__name__.lower()}.db", build)
        _report(f"Reading a snapshot and its diff in 1,000 turns, {name}", _reading(store))
        with closing(Terminal(store)) as terminal:
            opening = terminal.wait_for("assistant")
            _report_opening(name, opening, terminal.wait_for("Turn 1000 of 1000"))
            for tab, key in (("Context", "1"), ("Timeline", "2")):
                terminal.press(key)
                terminal.drain(quiet=3, at_most=12)
                # The search for incidents would go on for minutes, and paint its progress between the steps.
                terminal.press("\x03")
                terminal.drain(quiet=1)
                work = f"A step in the {tab}, {name}, until the screen rests"
                _report(work, [terminal.settling_time("[") for _ in range(STEPS)])
                late = terminal.running_on("[")
                report(
                    "The same, after `[` was held for 3 s", f"{late * 1000:.0f} ms", "150 ms", met=late < 0.15
                )


def _reading(store: Path) -> list[float]:
    with tierscope.open(store) as workspace:
        history, times = workspace.threads.timeline("thread-0"), []
        for snapshot in history.lineage[: -STEPS - 1 : -1]:
            started = time.perf_counter()
            workspace.threads.diff(history.thread, None, workspace.threads.show(history.thread, snapshot))
            times.append(time.perf_counter() - started)
    return times


def _report_opening(name: str, last_turn: float, whole: float) -> None:
    measured = f"{last_turn:.2f} s; with its history and exact counts {whole:.1f} s"
    report(f"From the start to the last of 1,000 turns, {name}", measured, "1 s", met=last_turn < 1)


def _report(work: str, times: list[float]) -> None:
    step = statistics.median(times) * 1000
    report(work, f"{step:.0f} ms", f"{TARGET_MS} ms", met=step < TARGET_MS)
