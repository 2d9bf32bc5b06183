"""Searching all history beside a scan through LangGraph's saver, and stepping through very long threads."""

import statistics
import sys
import time
from functools import partial
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

import tierscope
from harness import TIERSCOPE, cached, report, seconds
from stores.checkpoints import Chat, build_checkpoints

SCAN_BY_SAVER = """
import sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
found = set()
for saved in SqliteSaver(sqlite3.connect(sys.argv[1])).list(None):
    messages = saved.checkpoint["channel_values"].get("messages", [])
    found.update(message.id for message in messages if sys.argv[2] in message.content.casefold())
print(len(found))
"""


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


def run() -> None:
    _search()
    for name, schema in (("whole states", Chat), ("delta channels", Deltas)):
        build = partial(build_checkpoints, threads=1, turns=1000, schema=schema)
        _step(name, cached(f"long-{schema.__name__.lower()}.db", build))


def _search() -> None:
    store = cached("checkpoints-1.5gb.db", lambda path: build_checkpoints(path, threads=105, turns=100))
    text = "tent tent tent"
    first, again = (seconds([TIERSCOPE, "threads", "search", text, "-s", store]) for _ in range(2))
    peer = seconds([sys.executable, "-c", SCAN_BY_SAVER, store, text])
    work = f"`threads search` in {store.stat().st_size / 1e9:.1f} GB, against a scan through the saver"
    for what, own in ((work, again), ("The same the first time, which builds the index", first)):
        measured = f"{own:.2f} s against {peer:.0f} s: {peer / own:.0f} times as fast"
        report(what, measured, "30 times", met=peer / own >= 30)


def _step(name: str, store: object) -> None:
    """What the Timeline reads for each step: the snapshot, and its difference from its parent."""
    with tierscope.open(str(store)) as workspace:
        started = time.perf_counter()
        history = workspace.threads.timeline("thread-0")
        opening, steps = time.perf_counter() - started, []
        for snapshot in history.lineage[:-61:-1]:
            started = time.perf_counter()
            workspace.threads.show(history.thread, snapshot)
            workspace.threads.diff(history.thread, None, snapshot)
            steps.append(time.perf_counter() - started)
    step = statistics.median(steps) * 1000
    measured = f"{step:.0f} ms; {opening:.1f} s to open"
    report(f"A step back from the head of 1,000 turns, {name}, in-process", measured, "50 ms", met=step < 50)
