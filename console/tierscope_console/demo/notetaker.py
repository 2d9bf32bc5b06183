"""Agents to try `probe` on: a sound one, and one for each way in which memory fails.

    tierscope probe --agent tierscope_console.demo.notetaker:trims -s notetaker

Each keeps its stores in the folder `notetaker`. Its scripted model knows only what its request holds.
"""

import re
import sqlite3
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel import Pregel

from tierscope_console.demo.embedder import embed
from tierscope_console.demo.memory import open_collection
from tierscope_console.demo.scripted import ScriptedChat

Fault = Literal["trims", "compacts", "never-promotes", "stale", "bleeds"]

FOLDER = Path("notetaker")

_MESSAGES_KEPT = 7
_STATEMENT = re.compile(r"My ([\w' ]+?) is (?:now )?([\w-]+)")
_QUESTION = re.compile(r"What is my ([\w' ]+)\?")
_VISIT = re.compile(r"visited the town of (\w+)")


class NotetakerState(MessagesState):
    summary: str


class NotetakerModel(ScriptedChat):
    def answer(self, messages: list[BaseMessage], tools: Any) -> AIMessage:
        request = "\n".join(str(message.content) for message in messages if message.type != "ai")
        last, reply = str(messages[-1].content), "Noted."
        if asked := _QUESTION.search(last):
            value = dict(_STATEMENT.findall(request)).get(asked[1])
            reply = f"Your {asked[1]} is {value}." if value else "I don't know."
        elif "visit first" in last:
            reply = next(iter(_VISIT.findall(request)), "I don't know.")
        return AIMessage(reply)


def create(fault: Fault | None = None) -> "Pregel[Any]":
    FOLDER.mkdir(exist_ok=True)
    facts = open_collection(FOLDER / "chroma", "facts")
    model = NotetakerModel()

    def recall(run: dict[str, Any]) -> list[str]:
        """The newest value of each subject. What this thread said is in its own history."""
        found = facts.get(where=None if fault == "bleeds" else {"user_id": run["user_id"]})
        rows = sorted(
            zip(found["metadatas"], found["documents"], strict=True),
            key=lambda row: row[0]["created_at"],
            reverse=fault == "stale",
        )
        return [
            *{about["slot"]: text for about, text in rows if about["thread_id"] != run["thread_id"]}.values()
        ]

    def compact(state: NotetakerState) -> dict[str, Any]:
        old = state["messages"][:-_MESSAGES_KEPT]
        removals = [RemoveMessage(id=str(message.id)) for message in old]
        return {"messages": removals, "summary": "The user made small talk."} if old else {}

    def respond(state: NotetakerState, config: RunnableConfig) -> dict[str, Any]:
        lines = ["Answer from what the user told you.", *recall(config["configurable"])]
        history = state["messages"][-_MESSAGES_KEPT if fault == "trims" else 0 :]
        prompt = SystemMessage("\n".join([*lines, state.get("summary", "")]))
        return {"messages": [model.invoke([prompt, *history])]}

    def remember(state: NotetakerState, config: RunnableConfig) -> None:
        run, said = config["configurable"], state["messages"][-2]
        origin = {"user_id": run["user_id"], "thread_id": run["thread_id"], "message_id": said.id}
        for slot, value in _STATEMENT.findall(str(said.content)):
            text = f"My {slot} is {value}."
            about = {"slot": slot, "created_at": datetime.now(UTC).isoformat()}
            facts.add(
                ids=[str(uuid4())], embeddings=embed([text]), documents=[text], metadatas=[origin | about]
            )

    nodes: list[Any] = [compact, respond] if fault == "compacts" else [respond]
    if fault != "never-promotes":
        nodes.append(remember)
    graph = StateGraph(NotetakerState).add_sequence(nodes).add_edge(START, nodes[0].__name__)
    return graph.compile(SqliteSaver(sqlite3.connect(FOLDER / "threads.db", check_same_thread=False)))


sound = create
trims = partial(create, "trims")
compacts = partial(create, "compacts")
never_promotes = partial(create, "never-promotes")
stale = partial(create, "stale")
bleeds = partial(create, "bleeds")
