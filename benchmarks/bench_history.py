"""Searching all history, beside a scan through LangGraph's saver."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence

from harness import TIERSCOPE, cached, report, seconds
from stores.checkpoints import build_checkpoints

SCAN_BY_SAVER = """
import sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
found = set()
for saved in SqliteSaver(sqlite3.connect(sys.argv[1])).list(None):
    messages = saved.checkpoint["channel_values"].get("messages", [])
    found.update(message.id for message in messages if sys.argv[2] in message.content.casefold())
print(len(found))
"""
TARGET = 30
# The store repeats five conversations, and two of them hold the second text.
SOUGHT = {"no thread holds": "RF-48213", "two fifths of the threads hold": "tent tent tent"}


def run() -> None:
    store = cached("checkpoints-1.5gb.db", lambda path: build_checkpoints(path, threads=105, turns=100))
    peer = seconds([sys.executable, "-c", SCAN_BY_SAVER, store, "rf-48213"])
    for which, text in SOUGHT.items():
        seconds(["cksum", store])  # fills the disk cache
        with tempfile.TemporaryDirectory() as home:
            search = ["env", f"TIERSCOPE_HOME={home}", TIERSCOPE, "threads", "search", text, "-s", store]
            times = {"the first time": _first_row_and_all(search), "again": _first_row_and_all(search)}
        for when, (first_row, own) in times.items():
            work = f"`threads search` in 1.5 GB for text that {which}, {when}"
            measured = f"{own:.2f} s against the saver's {peer:.0f} s: {peer / own:.0f} times as fast"
            measured += f"; first rows after {first_row:.2f} s" if first_row else ""
            report(work, measured, f"{TARGET} times", met=peer / own >= TARGET)


def _first_row_and_all(command: Sequence[str | os.PathLike]) -> tuple[float | None, float]:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as search:
        first_row = time.perf_counter() - started if search.stdout.readline() else None
        search.stdout.read()
    if search.returncode:
        raise subprocess.CalledProcessError(search.returncode, command)
    return first_row, time.perf_counter() - started
