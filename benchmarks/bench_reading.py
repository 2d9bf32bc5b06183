"""The reading commands as whole processes, beside their peers."""

import shutil
import sqlite3
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import tierscope
from harness import TIERSCOPE, cached, peer_command, race, report, seconds
from stores import checkpoints_40k, facts_50k
from stores.checkpoints import build_checkpoints

OWN_THREADS = 20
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
        target=60,
    )
    race(
        "`threads show` on that store",
        [TIERSCOPE, "threads", "show", "thread-250", "-s", store],
        [peer, "show", "thread-250", "--db", store],
        runs=9,
        target=2,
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
    one_owner()


def one_owner() -> None:
    """The owner has 20 threads in both stores."""
    times = []
    for others in (2000, 20_000):
        store = cached(f"owner-among-{others}.db", partial(_build_owner_among, others=others))
        seconds(["cksum", store])  # fills the disk cache
        with tierscope.open(store) as workspace:
            started = time.perf_counter()
            assert len(workspace.threads.list(owner="ana")) == OWN_THREADS
            times.append(time.perf_counter() - started)
    work = "One owner's threads among 2,000 and 20,000 of others †"
    report(work, " and ".join(f"{each:.2f} s" for each in times), "0.5 s", met=times[-1] < 0.5)


def _build_owner_among(path: Path, others: int) -> None:
    build_checkpoints(path, threads=others + OWN_THREADS, turns=2)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "UPDATE checkpoints SET metadata = CAST(json_set(metadata || '', '$.user_id', 'ana') AS BLOB)"
            " WHERE CAST(substr(thread_id, length('thread-') + 1) AS INTEGER) < ?",
            [OWN_THREADS],
        )
