"""A real LangGraph agent with a Chroma memory and a recorder, whose faults can be switched on."""

import re
import sqlite3
import time
import uuid
import zlib
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Annotated, TypedDict

import chromadb
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages

from tierscope.recorder import Recorder

PROMPT = "You are a helpful assistant. Use what you remember about the user."
RETRIEVED = 4


class Chat(TypedDict):
    messages: Annotated[list, add_messages]


def embed(text: str) -> list[float]:
    vector = [0.0] * 128
    for word in re.findall(r"\w{3,}", text.lower()):
        vector[zlib.crc32(word.encode()) % 128] += 1
    return vector


class Agent:
    def __init__(self, folder: Path) -> None:
        self._client = chromadb.PersistentClient(folder / "chroma")
        self._facts = self._client.create_collection(
            "facts", embedding_function=None, metadata={"hnsw:space": "cosine"}
        )
        self._recorder = Recorder(folder / "requests.db")
        self._connection = sqlite3.connect(folder / "threads.db", check_same_thread=False)
        self._connection.execute("PRAGMA synchronous=OFF")
        builder = StateGraph(Chat).add_node("agent", self._answer).add_edge(START, "agent")
        self._graph = builder.compile(checkpointer=SqliteSaver(self._connection))

    def load(self, thread: str, owner: str, messages: Sequence, after: dict | None = None) -> dict:
        """Put talk in a thread in one step. `after` is an earlier snapshot to go on from."""
        config = {"configurable": {"thread_id": thread, "user_id": owner, **(after or {})}}
        return self._graph.update_state(config, {"messages": list(messages)}, "agent")["configurable"]

    def remember(self, owner: str, texts: Sequence[str], **metadata: object) -> list[str]:
        ids = [str(uuid.uuid4()) for _ in texts]
        if texts:
            self._facts.add(
                ids=ids,
                documents=list(texts),
                embeddings=[embed(text) for text in texts],
                metadatas=[{"user_id": owner, "created_at": time.time(), **metadata} for _ in texts],
            )
        return ids

    def ask(self, thread: str, owner: str, messages: Sequence, reply: str, **faults: object) -> None:
        """`keep` trims the history; `carry` and `miss` name facts that retrieval returns and overlooks."""
        config = {"thread_id": thread, "user_id": owner, "reply": reply, **faults}
        self._graph.invoke(
            {"messages": list(messages)}, {"configurable": config, "callbacks": [self._recorder]}
        )

    def close(self) -> None:
        self._recorder.close()
        self._connection.close()
        self._client.close()

    def _answer(self, state: Chat, config) -> Chat:
        given = config["configurable"]
        question = next(m.text for m in reversed(state["messages"]) if m.type == "human")
        found = self._facts.query([embed(question)], n_results=RETRIEVED, where={"user_id": given["user_id"]})
        lines = dict(zip(found["ids"][0], found["documents"][0], strict=True))
        if given.get("carry"):
            carried = self._facts.get(given["carry"])
            lines.update(zip(carried["ids"], carried["documents"], strict=True))
        known = "".join(f"\n- {text}" for key, text in lines.items() if key not in given.get("miss", ()))
        request = [SystemMessage(f"{PROMPT}\nMemories:{known}"), *state["messages"][-given.get("keep", 0) :]]
        return {"messages": [GenericFakeChatModel(messages=repeat(given["reply"])).invoke(request, config)]}
