"""What it costs to follow an agent: tierscope's own CPU and memory, and the agent's time."""

import os
import sqlite3
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from harness import report
from stores import checkpoints_40k, facts_50k
from stores.checkpoints import Chat
from terminal import Terminal

IDLE_MINUTES = float(os.environ.get("TIERSCOPE_BENCHMARK_IDLE_MINUTES", 20))
MODEL_SECONDS = 0.05


def run() -> None:
    _agent_time()
    _idle()


def _idle() -> None:
    with closing(Terminal(checkpoints_40k(), facts_50k())) as terminal:
        terminal.wait_for("assistant")
        terminal.drain(quiet=5, at_most=10)
        cpu, memory, span = terminal.cpu_seconds(), terminal.megabytes(), IDLE_MINUTES * 60
        end = time.perf_counter() + span
        while time.perf_counter() < end:
            terminal.drain(quiet=1, at_most=1)
        share, growth = (terminal.cpu_seconds() - cpu) / span, terminal.megabytes() - memory
    measured = f"{share:.1%} of a core; memory {growth:+.1f} MB"
    work = f"Following an idle agent for {IDLE_MINUTES:g} minutes"
    report(work, measured, "2%, and no growth", met=share < 0.02 and growth < 1)


class TimedSaver(SqliteSaver):
    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self.times: list[float] = []

    def put(self, *arguments):
        started = time.perf_counter()
        saved = super().put(*arguments)
        self.times.append(time.perf_counter() - started)
        return saved


def _agent_time() -> None:
    def answer(state):
        time.sleep(MODEL_SECONDS)
        return {"messages": [AIMessage("Noted, thank you. " * 20)]}

    def talk(thread: str) -> list[float]:
        saver.times = []
        for _ in range(30):
            graph.invoke({"messages": ["Where is my parcel?"]}, {"configurable": {"thread_id": thread}})
        return saver.times

    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "agent.db")
        saver = TimedSaver(sqlite3.connect(store, check_same_thread=False))
        builder = StateGraph(Chat).add_node("agent", answer).add_edge(START, "agent")
        graph = builder.compile(checkpointer=saver)
        alone, followed = [], []
        for number in range(4):
            alone += talk(f"alone-{number}")
            graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": f"followed-{number}"}})
            with closing(Terminal(store)) as terminal:
                terminal.wait_for("tokens")
                terminal.drain(quiet=1, at_most=5)
                reader = threading.Thread(target=terminal.drain, kwargs={"quiet": 1, "at_most": 10})
                reader.start()
                followed += talk(f"followed-{number}")
                reader.join()
    before, after = (statistics.median(times) * 1000 for times in (alone, followed))
    measured = f"{after:.2f} ms against {before:.2f} ms: {after / before - 1:+.0%}"
    report(
        "An agent's time to save a checkpoint, followed and not", measured, "5%", met=after <= before * 1.05
    )
