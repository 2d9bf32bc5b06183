"""Large checkpoint stores: a real graph writes a few threads, and SQL copies them under other ids."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages

WORDS = (
    "order parcel refund tent jacket delivery invoice address warranty size colour return label courier "
    "payment card voucher stock week morning please thanks the a my your is was has with for from"
)
WRITTEN_THREADS, THREADS_OF_AN_OWNER = 5, 3


class Chat(TypedDict):
    messages: Annotated[list, add_messages]


def build_checkpoints(path: Path, threads: int, turns: int, schema: type = Chat) -> None:
    """Each turn makes three checkpoints. Threads are named `thread-0` and up."""
    rng = random.Random(1)

    def sentence(words: int) -> str:
        return " ".join(rng.choices(WORDS.split(), k=words)) + f" {rng.randrange(10**6)}."

    def answer(state):
        return {"messages": [AIMessage(sentence(60), response_metadata={"model_name": "gpt-4o"})]}

    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        builder = StateGraph(schema).add_node("agent", answer).add_edge(START, "agent")
        graph = builder.compile(checkpointer=SqliteSaver(connection))
        for number in range(min(threads, WRITTEN_THREADS)):
            config = {"configurable": {"thread_id": f"thread-{number}", "user_id": f"user-{number}"}}
            for _ in range(turns):
                graph.invoke({"messages": [HumanMessage(sentence(20))]}, config)
        for table in ("checkpoints", "writes"):
            rest = ", ".join(row[1] for row in connection.execute(f"PRAGMA table_info({table})") if row[0])
            for number in range(WRITTEN_THREADS, threads):
                original = number % WRITTEN_THREADS
                owners = (
                    f"""'"user-{original}"', '"user-{WRITTEN_THREADS + number // THREADS_OF_AN_OWNER}"'"""
                )
                columns = rest.replace("metadata", f"CAST(replace(metadata, {owners}) AS BLOB)")
                connection.execute(
                    f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE thread_id = ?",
                    (f"thread-{number}", f"thread-{original}"),
                )
                connection.commit()
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
