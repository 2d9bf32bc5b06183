"""A short thread with one message of 10 MB, which holds a detail in its middle, and a Store beside it."""

import base64
import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.store.sqlite import SqliteStore

from stores.checkpoints import Chat
from stores.support_chats import GOODS, LOOKS, TALK, TOWNS

CHARACTERS = 10_000_000
DETAIL = "My locker code is 48213."
SHAPES = ("prose", "json", "line")


def build_long_message(folder: Path, shape: str) -> None:
    """The user pastes the prose. A tool returns the JSON, or the line of base64."""
    folder.mkdir()
    text = _long_text(shape)
    call = {"name": "read_file", "args": {"path": "orders"}, "id": "c1"}
    reading = [AIMessage("", tool_calls=[call]), ToolMessage(text, tool_call_id="c1")]
    turns = [
        ("I live in Leeds.", [], "I have noted that."),
        (text, [], "I have read it.")
        if shape == "prose"
        else ("Read my orders.", reading, "I have read them."),
        ("Is the red tent in stock?", [], "Yes, Leeds has 4."),
        ("What is my locker code?", [], "I don't have your locker code on file. Could you give it to me?"),
    ]
    replies = (
        [*work, AIMessage(said, response_metadata={"model_name": "gpt-4o"})] for _, work, said in turns
    )
    with closing(sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)) as connection:
        builder = StateGraph(Chat).add_node("agent", lambda _: {"messages": next(replies)})
        graph = builder.add_edge(START, "agent").compile(checkpointer=SqliteSaver(connection))
        config = {"configurable": {"thread_id": "thread-0", "user_id": "user-0"}}
        for question, _, _ in turns:
            graph.invoke({"messages": [HumanMessage(question)]}, config)
    with closing(sqlite3.connect(folder / "store.db", isolation_level=None)) as connection:
        store = SqliteStore(connection)
        store.setup()
        store.put(("memories", "user-0"), "home", {"content": "The user lives in Leeds."})


def _long_text(shape: str) -> str:
    pieces, size = [], 0
    for piece in _pieces(shape):
        pieces.append(piece)
        if (size := size + len(piece)) >= CHARACTERS:
            break
    pieces[len(pieces) // 2] = json.dumps({"note": DETAIL}) if shape == "json" else f" {DETAIL} "
    return f"[{','.join(pieces)}]" if shape == "json" else "".join(pieces)


def _pieces(shape: str) -> Iterator[str]:
    rng = random.Random(1)
    for number in count():
        words = {"good": rng.choice(GOODS), "look": rng.choice(LOOKS), "town": rng.choice(TOWNS)}
        sentence = rng.choice(rng.choice(TALK)).format(number=rng.randrange(10**6), **words)
        if shape == "prose":
            yield sentence + (" " if number % 8 else "\n\n")
        elif shape == "json":
            yield json.dumps({"order_id": number, **words, "note": sentence})
        else:
            yield base64.b64encode(rng.randbytes(300)).decode()
