"""How often inferred provenance names the right message of LoCoMo, and how often it invents a source.

    python benchmarks/provenance.py path/to/locomo10.json [--only 0 1] [--every N] [--keep FOLDER]

A real graph plays each sitting as a thread, and real Chroma keeps the observations with an owner and a time.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

import tierscope
from tierscope_console.demo.clock import BackdatingSaver, PastClock
from tierscope_core.settings import Settings

Sample = dict[str, Any]
Row = tuple[str, str, dict[str, Any]]

TARGET = 0.8
CASES = {
    "prompt": "written after each sitting",
    "late": "all written after the last sitting",
    "foreign": "another owner's, with the names changed",
    "early": "no source yet: dated before their sitting",
}
_FILL_CHROMA = """
import json, sys, chromadb
client = chromadb.PersistentClient(sys.argv[1], chromadb.Settings(anonymized_telemetry=False))
for name, rows in json.load(sys.stdin).items():
    ids, documents, metadatas = map(list, zip(*rows))
    client.create_collection(name, embedding_function=None).add(
        ids=ids, documents=documents, metadatas=metadatas, embeddings=[[1.0]] * len(ids)
    )
"""


def sittings(sample: Sample) -> Iterator[tuple[int, datetime, list[Sample]]]:
    talk, number = sample["conversation"], 1
    while f"session_{number}" in talk:
        at = datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").replace(
            tzinfo=UTC
        )
        yield number, at, talk[f"session_{number}"]
        number += 1


def observations(sample: Sample, number: int) -> Iterator[tuple[str, str]]:
    """Each text, with the turns that it cites."""
    for rows in sample["observation"].get(f"session_{number}_observation", {}).values():
        for text, cited in rows:
            yield text, cited if isinstance(cited, str) else ",".join(cited)


def write_threads(path: Path, samples: list[Sample], *, named: bool) -> None:
    builder = StateGraph(MessagesState)
    builder.add_node("reply", lambda state, config: {"messages": config["configurable"]["replies"]})
    builder.add_edge(START, "reply")
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA synchronous=OFF")
    graph = builder.compile(checkpointer=BackdatingSaver(connection))
    plays = [(at, sample, number, turns) for sample in samples for number, at, turns in sittings(sample)]
    plays.sort(key=lambda play: play[0])
    # LangGraph makes no id older than its last, so the two passes share no clock.
    sys.modules["langgraph.checkpoint.base.id"]._last_v6_timestamp = None  # type: ignore[attr-defined]
    clock = PastClock(plays[0][0])
    with clock.dating_checkpoint_ids():
        for at, sample, number, turns in plays:
            clock.moment, owner = max(at, clock.moment), sample["sample_id"]
            said = [
                (HumanMessage if turn["speaker"] == sample["conversation"]["speaker_a"] else AIMessage)(
                    turn["text"], id=turn["dia_id"], name=turn["speaker"] if named else None
                )
                for turn in turns
            ]
            for start in range(0, len(said), 2):
                given = {
                    "thread_id": f"{owner}-{number}",
                    "user_id": owner,
                    "replies": said[start + 1 : start + 2],
                }
                graph.invoke({"messages": [said[start]]}, {"configurable": given})
    connection.close()


def facts_by_case(samples: list[Sample]) -> dict[str, list[Row]]:
    cases: defaultdict[str, list[Row]] = defaultdict(list)

    def add(case: str, sample: Sample, text: str, at: datetime, cited: str = "") -> None:
        metadata = {"user_id": sample["sample_id"], "created_at": at.isoformat(), "answer": cited}
        cases[case].append((f"{case}-{len(cases[case])}", text, metadata))

    for sample, other in zip(samples, [*samples[1:], samples[0]], strict=True):
        end = max(at for _, at, _ in sittings(sample)) + timedelta(days=1)
        for number, at, _ in sittings(sample):
            for text, cited in observations(sample, number):
                add("prompt", sample, text, at + timedelta(minutes=30), cited)
                add("late", sample, text, end, cited)
                add("early", sample, text, at - timedelta(minutes=30))
            for text, _ in observations(other, number):
                for speaker in ("speaker_a", "speaker_b"):
                    text = text.replace(other["conversation"][speaker], sample["conversation"][speaker])
                add("foreign", sample, text, at + timedelta(minutes=30))
    return cases


def measure(folder: Path, threads: str, owners: list[str], every: int) -> dict[str, Counter[str]]:
    tallies: dict[str, Counter[str]] = {case: Counter() for case in CASES}
    with tierscope.open(
        [folder / threads, folder / "chroma"], settings=Settings(home=str(folder))
    ) as workspace:
        for fact in (fact for owner in owners for fact in workspace.facts.list(owner=owner)):
            if (threads, fact.collection) != ("named.db", "prompt") and int(fact.id.split("-")[1]) % every:
                continue
            found, tally = workspace.facts.traced(fact).provenance, tallies[fact.collection]
            cited = [turn.strip() for turn in (fact.metadata or {})["answer"].split(",")]
            right = found.message in cited and "other-owner" not in found.flags
            sure = (found.confidence or 0) >= 0.7
            tally.update(facts=1, right=right, inferred=found.origin == "inferred", sure=sure)
            tally.update(sure_right=sure and right, other_owner="other-owner" in found.flags)
            tally.update(listed=right or any(other.message in cited for other in found.runners_up))
    return tallies


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--only", type=int, nargs="+", help="score these conversations, counted from 0")
    parser.add_argument("--every", type=int, default=1, help="outside the main case, score every Nth fact")
    parser.add_argument("--keep", type=Path, help="keep the stores in this folder, and reuse them")
    arguments = parser.parse_args()
    samples = json.loads(arguments.locomo.read_bytes())
    owners = [samples[at]["sample_id"] for at in arguments.only or range(len(samples))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if not (folder / "chroma").exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_threads(folder / "named.db", samples, named=True)
            write_threads(folder / "unnamed.db", samples, named=False)
            rows = json.dumps(facts_by_case(samples)).encode()
            subprocess.run([sys.executable, "-c", _FILL_CHROMA, folder / "chroma"], input=rows, check=True)
        results = {
            kind: measure(folder, f"{kind}.db", owners, arguments.every) for kind in ("named", "unnamed")
        }
    shares = ("right", "listed", "inferred", "other_owner", "sure", "sure_right")
    print(f"{'speakers':9}{'facts':44}{'count':>6}", *(f"{share:>11}" for share in shares))
    for kind, tallies in results.items():
        for case, tally in tallies.items():
            figures = (f"{tally[share] / tally['facts']:11.1%}" for share in shares)
            print(f"{kind:9}{CASES[case]:44}{tally['facts']:6}", *figures)
    main_case = results["named"]["prompt"]
    return int(main_case["right"] < TARGET * main_case["facts"])


if __name__ == "__main__":
    sys.exit(main())
