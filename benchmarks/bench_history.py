"""Searching all history, beside a scan through LangGraph's saver."""

import sys
import tempfile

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
# The store repeats five conversations, so text of one of them stands in a fifth of the threads.
SOUGHT = {"no thread holds": "RF-48213", "a fifth of the threads hold": "tent tent tent"}


def run() -> None:
    store = cached("checkpoints-1.5gb.db", lambda path: build_checkpoints(path, threads=105, turns=100))
    peer = seconds([sys.executable, "-c", SCAN_BY_SAVER, store, "rf-48213"])
    for which, text in SOUGHT.items():
        seconds(["cksum", store])  # fills the disk cache
        with tempfile.TemporaryDirectory() as home:
            search = ["env", f"TIERSCOPE_HOME={home}", TIERSCOPE, "threads", "search", text, "-s", store]
            times = {"the first time": seconds(search), "again": seconds(search)}
        for when, own in times.items():
            work = f"`threads search` in 1.5 GB for text that {which}, {when}"
            measured = f"{own:.2f} s against the saver's {peer:.0f} s: {peer / own:.0f} times as fast"
            report(work, measured, f"{TARGET} times", met=peer / own >= TARGET)
