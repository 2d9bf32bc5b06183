"""The reading commands as whole processes, beside their peers."""

import shutil
import sys

from harness import TIERSCOPE, cached, peer_command, race
from stores import checkpoints_40k, facts_50k

NEWEST_BY_CHROMA = """
import sys, chromadb
collection = chromadb.PersistentClient(sys.argv[1]).get_collection("facts", embedding_function=None)
rows = []
for offset in range(0, collection.count(), 5000):
    page = collection.get(limit=5000, offset=offset)
    rows += zip(page["metadatas"], page["documents"])
print(sorted(rows, key=lambda row: row[0]["created_at"])[-50:])
"""


def run() -> None:
    store = checkpoints_40k()
    peer = peer_command("langgraph-checkpoint-cli[sqlite]==0.1.0", "langgraph-checkpoint")
    race(
        "`threads list`, 500 threads and 40,500 checkpoints, against langgraph-checkpoint-cli",
        [TIERSCOPE, "threads", "list", "-s", store],
        [peer, "threads", "--db", store],
        runs=3,
        target=25,
    )
    race(
        "`threads show` on that store",
        [TIERSCOPE, "threads", "show", "thread-250", "-s", store],
        [peer, "show", "thread-250", "--db", store],
        runs=9,
        target=1.2,
    )
    # Chroma's client writes to whatever it opens, so it gets a copy.
    copy = cached("copy-of-facts-50k", lambda path: shutil.copytree(facts_50k(), path))
    race(
        "The 50 newest of 50,000 facts, against Chroma's client",
        [TIERSCOPE, "facts", "list", "--limit", 50, "-s", facts_50k()],
        [sys.executable, "-c", NEWEST_BY_CHROMA, copy],
        runs=3,
        target=6,
    )
