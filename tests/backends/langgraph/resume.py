"""Resume threads with the graphs that wrote the fixtures. Reads jobs as JSON, and prints what each saw."""

import json
import os
import sqlite3
import sys
from pathlib import Path

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

sys.path.insert(0, str(Path(__file__).parents[2] / "fixtures" / "langgraph"))
from make_langgraph import Scenarios

GRAPHS = {}


def graph_of(scenario):
    if scenario not in GRAPHS:
        scenarios = Scenarios(MemorySaver(), 1)
        GRAPHS[scenario] = getattr(scenarios, scenario)({"configurable": {"thread_id": "scratch"}})
        scenarios.outage = False
    return GRAPHS[scenario]


def shown(values):
    return [[message.type, message.id, message.content] for message in values.get("messages", [])]


def resume(path, thread, scenario):
    serde = None
    if "encrypted" in path:
        from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

        serde = EncryptedSerializer.from_pycryptodome_aes(key=os.environ["LANGGRAPH_AES_KEY"].encode())
    graph, config = graph_of(scenario), {"configurable": {"thread_id": thread}}
    if path.startswith("postgresql://"):
        from langgraph.checkpoint.postgres import PostgresSaver

        with PostgresSaver.from_conn_string(path) as graph.checkpointer:
            return continued(graph, config)
    graph.checkpointer = SqliteSaver(sqlite3.connect(path, check_same_thread=False), serde=serde)
    return continued(graph, config)


def continued(graph, config):
    found = graph.get_state(config)
    waiting = any(task.interrupts for task in found.tasks)
    given = Command(resume="yes") if waiting else None if found.next else {"messages": [HumanMessage("More")]}
    graph.invoke(given, config)
    after = graph.get_state(config).values
    return {
        "found": shown(found.values),
        "waiting": waiting,
        "after": shown(after),
        "notes": after.get("notes"),
    }


if __name__ == "__main__":
    json.dump([resume(*job) for job in json.load(sys.stdin)], sys.stdout)
