"""What the recorder costs an agent, how its file grows, and how fast it is read."""

import statistics
import tempfile
import time
from pathlib import Path
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, LLMResult

import tierscope
from harness import report
from tierscope.recorder import Recorder

SYSTEM = SystemMessage("Answer in a few plain sentences. " * 60)
FIELDS = {f"field_{n}": {"type": "string", "description": "What to look for."} for n in range(4)}
TOOLS = [{"name": f"tool_{n}", "parameters": {"type": "object", "properties": FIELDS}} for n in range(10)]


def converse(path: Path, turns: int, window: int) -> list[float]:
    """Return the seconds that each call spent in the recorder's two callbacks."""
    said, times = [], []
    about = {"metadata": {"thread_id": "t", "user_id": "ann"}, "invocation_params": {"tools": TOOLS}}
    with Recorder(path) as recorder:
        for turn in range(turns):
            said.append(HumanMessage(f"Question {turn}. " + "Where is my parcel? " * 10, id=uuid4().hex))
            reply = AIMessage(f"Answer {turn}. " + "It is on its way. " * 30, id=uuid4().hex)
            result, run_id = LLMResult(generations=[[ChatGeneration(message=reply)]]), uuid4()
            request, started = [SYSTEM, *said[-window:]], time.perf_counter()
            recorder.on_chat_model_start({}, [request], run_id=run_id, **about)
            recorder.on_llm_end(result, run_id=run_id)
            times.append(time.perf_counter() - started)
            said.append(reply)
    return times


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        median = statistics.median(converse(folder / "window.db", 1000, 49)[25:]) * 1000
        report("Record 50 messages and 10 tools", f"{median:.2f} ms at the median", "1 ms", met=median < 1)
        sizes = []
        for turns in (500, 1000):
            converse(folder / f"{turns}.db", turns, 2 * turns)
            sizes.append((folder / f"{turns}.db").stat().st_size / 1e6)
        measured = f"{sizes[0]:.1f} MB, then {sizes[1]:.1f} MB"
        report("Record 500, then 1,000 untrimmed turns", measured, "linear", met=sizes[1] < 2.3 * sizes[0])
        with tierscope.open(folder / "1000.db") as workspace:
            workspace.threads.context("t", 1)
            started = time.perf_counter()
            workspace.threads.context("t")
            workspace.threads.usage("t")
            taken = time.perf_counter() - started
        report("Context and usage of those 1,000 turns", f"{taken:.2f} s", "2 s", met=taken < 2)
