"""Delete 10,000 of 50,000 facts and undo it, each as a whole process: find, plan, journal, write, verify."""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import report, seconds
from stores import facts_50k

TARGET_SECONDS = 10
DELETE = """
import itertools, sys, tierscope
with tierscope.open([sys.argv[1]]) as ws:
    ws.apply(ws.plan.facts.delete(itertools.islice(ws.facts.scan(), 0, None, 5)))
    assert ws.facts.collections()[0].facts == 40_000
"""
UNDO = """
import sys, tierscope
with tierscope.open([sys.argv[1]]) as ws:
    ws.apply(ws.plan.undo())
    assert ws.facts.collections()[0].facts == 50_000
"""
DELETE_BY_CHROMA = """
import sys, chromadb
collection = chromadb.PersistentClient(sys.argv[1]).get_collection("facts", embedding_function=None)
ids = collection.get(include=[])["ids"][::5]
for start in range(0, len(ids), 5000):
    collection.delete(ids=ids[start : start + 5000])
assert collection.count() == 40_000
"""


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = (shutil.copytree(facts_50k(), Path(folder, name)) for name in ("ours", "theirs"))
        deleting, undoing = (seconds([sys.executable, "-c", code, ours]) for code in (DELETE, UNDO))
        peer = seconds([sys.executable, "-c", DELETE_BY_CHROMA, theirs])
    target = f"under {TARGET_SECONDS} s"
    measured = f"{deleting:.1f} s; Chroma's client, which keeps no undo, {peer:.1f} s"
    report("Deleting 10,000 of 50,000 facts", measured, target, met=deleting < TARGET_SECONDS)
    report("Undoing that", f"{undoing:.1f} s", target, met=undoing < TARGET_SECONDS)
