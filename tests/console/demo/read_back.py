"""Print a demo as LangGraph's and Chroma's own libraries read it. Run as a script, on a copy."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import chromadb
from chromadb.config import Settings
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from tierscope_console.demo.memory import Memory
from tierscope_console.demo.player import assemble
from tierscope_console.demo.script import load_script
from tierscope_console.demo.shop import Shop


class Requests(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_chat_model_start(self, serialized, messages, *, invocation_params, **kwargs):
        self.seen.append({"texts": [each.content for each in messages[0]], **invocation_params})


def describe(snapshot):
    return {
        "id": snapshot.config["configurable"]["checkpoint_id"],
        "parent": snapshot.parent_config and snapshot.parent_config["configurable"]["checkpoint_id"],
        "ts": snapshot.created_at,
        "owner": snapshot.metadata.get("user_id"),
        "next": snapshot.next,
        "interrupts": [each.value for task in snapshot.tasks for each in task.interrupts],
        "errors": [str(task.error) for task in snapshot.tasks if task.error],
        "summary": snapshot.values.get("summary"),
        "messages": [each.model_dump() for each in snapshot.values.get("messages", [])],
    }


def main(folder, question=None, asked_in="refund-7731", owner="maya"):
    now = datetime.now(UTC)
    client = chromadb.PersistentClient(str(folder / "chroma"), Settings(anonymized_telemetry=False))
    stored = client.get_collection("facts", embedding_function=None).get()
    facts = [
        {"text": text, **rest} for text, rest in zip(stored["documents"], stored["metadatas"], strict=True)
    ]
    with SqliteSaver.from_conn_string(str(folder / "support.db")) as saver:
        agent = assemble(load_script(), Shop(now.date()), Memory(folder / "chroma", lambda: now), saver)
        places = saver.conn.execute("SELECT DISTINCT thread_id, checkpoint_ns FROM checkpoints").fetchall()
        threads = {
            thread: [
                describe(each) for each in agent.get_state_history({"configurable": {"thread_id": thread}})
            ]
            for thread, namespace in places
            if not namespace
        }
        requests, reply = Requests(), None
        if question:
            config = {
                "configurable": {"thread_id": asked_in, "user_id": owner},
                "callbacks": [requests],
            }
            reply = agent.invoke({"messages": [HumanMessage(question)]}, config)["messages"][-1].model_dump()
    subgraphs = [thread for thread, namespace in places if namespace]
    found = {"facts": facts, "threads": threads, "subgraphs": subgraphs, "requests": requests.seen}
    print(json.dumps({**found, "reply": reply}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
