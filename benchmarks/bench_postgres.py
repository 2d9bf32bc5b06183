"""1,000,000 checkpoints on PostgreSQL: one real thread, cloned with SQL. Needs `.ci/install-servers`."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from langgraph.checkpoint.postgres import PostgresSaver

import tierscope
from harness import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import graphs
from support.postgres import running_postgres, sql

CHECKPOINTS = int(os.environ.get("TIERSCOPE_BENCHMARK_CHECKPOINTS", 1_000_000))
TURNS = 10
# Only the top bits of an id change, so that a clone keeps its order and lies at another time.
SHIFTED = "lpad(to_hex(('x' || left({0}, 8))::bit(32)::int - n), 8, '0') || substr({0}, 9)"
CLONED = {
    "checkpoints": f"{SHIFTED.format('checkpoint_id')}, {SHIFTED.format('parent_checkpoint_id')}, type, "
    "checkpoint, metadata || jsonb_build_object('user_id', 'user' || n % 1000)",
    "checkpoint_blobs": "channel, version, type, blob",
    "checkpoint_writes": f"{SHIFTED.format('checkpoint_id')}, task_id, idx, channel, type, blob, task_path",
}


def build(url: str, threads: int) -> None:
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        graph = graphs.line(agent=graphs.echo).compile(checkpointer=saver)
        graphs.talk(graph, *(f"Question {turn}" for turn in range(TURNS)), user_id="ann")
    for table, columns in CLONED.items():
        clones = f"FROM generate_series(1, {threads}) n, {table} WHERE thread_id = 't' ORDER BY 1"
        sql(url, f"ALTER TABLE {table} SET UNLOGGED")
        sql(url, f"INSERT INTO {table} SELECT md5(n::text), checkpoint_ns, {columns} {clones}")
    sql(url, "VACUUM ANALYZE")


def measure(url: str, work: str, call: Callable[[tierscope.Workspace], object]) -> None:
    """Each run connects anew, so nothing is remembered but what the server caches."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        with tierscope.open(url) as workspace:
            assert call(workspace)
        times.append(time.perf_counter() - started)
    took = statistics.median(times)
    report(f"PostgreSQL, {CHECKPOINTS:,} checkpoints: {work}", f"{took:.2f} s", "1 s", met=took <= 1)


def run() -> None:
    with running_postgres() as server:
        url = server.new_database()
        build(url, CHECKPOINTS // (3 * TURNS))
        key = "SELECT thread_id, checkpoint_id FROM checkpoints ORDER BY 1, checkpoint_ns, 2"
        ((thread, snapshot),) = sql(url, f"{key} OFFSET {CHECKPOINTS // 2} LIMIT 1")
        measure(url, "the first 50 threads", lambda ws: ws.threads.list(limit=50))
        measure(url, "one snapshot", lambda ws: ws.threads.show(thread, snapshot))
        measure(url, "one thread's history", lambda ws: ws.threads.history(thread))
        measure(url, "one owner's threads", lambda ws: ws.threads.list(owner="user7"))
