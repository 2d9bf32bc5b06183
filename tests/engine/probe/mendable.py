"""A LangGraph agent with memory tools, which has one fault or none. Its model knows only its request."""

import re
import sqlite3
from functools import cache
from pathlib import Path
from uuid import uuid4

from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.sqlite import SqliteStore

from tierscope_console.demo.scripted import ScriptedChat

STATEMENT = re.compile(r"[Mm]y ([a-z ]+?) is (?:now )?([\w -]+)")


class State(MessagesState):
    memories: list[str]


class Model(ScriptedChat):
    searches: bool = True

    def answer(self, messages, tools):
        said = next(message.text for message in reversed(messages) if message.type == "human")
        asked, fresh = re.search(r"What is my ([a-z ]+)\?", said), messages[-1].type == "human"
        if fresh and said.startswith("Remember"):
            return calling("save_memory", text="User's {} is {}.".format(*STATEMENT.search(said).groups()))
        if not asked:
            return AIMessage("Noted.")
        if fresh and self.searches:
            return calling("search_memory", query=asked[1])
        request = "\n".join(m.text for m in messages if m.type != "ai").replace("User's", "My")
        value = dict(STATEMENT.findall(request)).get(asked[1])
        return AIMessage(f"That would be {value}." if value else "Sorry, I don't know.")


def calling(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": uuid4().hex}])


def create(fault, folder):
    Path(folder).mkdir(exist_ok=True)
    store = SqliteStore(sqlite3.connect(f"{folder}/store.db", check_same_thread=False, isolation_level=None))
    store.setup()
    model, speakers, saved = Model(searches=fault not in ("not-retrieved", "old-copy")), [], {}

    def facts(config):
        """Oldest first. The store's own times are whole seconds."""
        space = ("memories",) if fault == "bleed" else ("memories", config["configurable"]["user_id"])
        found = sorted(store.search(space, limit=100), key=lambda item: saved[item.value["text"]])
        return [item.value["text"] for item in found]

    @tool
    def save_memory(key: str, text: str, config: RunnableConfig) -> str:
        """Save a memory."""
        owner = speakers[0] if fault == "wrong-owner" else config["configurable"]["user_id"]
        saved[text] = max(saved.values(), default=0) + 1
        store.put(("memories", owner), key, {"text": text})
        return "Saved."

    @tool
    def search_memory(query: str, config: RunnableConfig) -> str:
        """Search the memories."""
        return "\n".join(
            facts(config)[{"ranked-out": slice(-2, None), "stale": slice(1)}.get(fault, slice(None))]
        )

    def prepare(state: State, config: RunnableConfig):
        speakers.append(config["configurable"]["user_id"])
        if fault == "compacted":
            return {"messages": [RemoveMessage(id=message.id) for message in state["messages"][:-5]]}
        return {"memories": facts(config)} if fault == "old-copy" and "memories" not in state else {}

    def respond(state: State):
        history = state["messages"][-7 if fault == "trimmed" else 0 :]
        reply = model.invoke([SystemMessage("\n".join(["You help.", *state.get("memories", [])])), *history])
        for call in reply.tool_calls:
            if call["name"] == "save_memory":
                slot = call["args"]["text"].partition(" is ")[0]
                call["args"]["key"] = {"overwritten": "profile", "old-copy": slot[7:]}.get(fault, uuid4().hex)
        return {
            "messages": [AIMessage("Noted.") if fault == "not-promoted" and "key" in str(reply) else reply]
        }

    graph = StateGraph(State).add_sequence([prepare, respond]).add_edge(START, "prepare")
    graph.add_node("tools", ToolNode([save_memory, search_memory])).add_edge("tools", "respond")
    graph.add_conditional_edges("respond", tools_condition)
    return graph.compile(SqliteSaver(sqlite3.connect(f"{folder}/threads.db", check_same_thread=False)))


def mended():
    return create(None, "mended")


@cache
def _with_fault(run):
    fault = Path("faults.txt").read_text(encoding="utf-8").split()[run - 1]
    return create(fault, fault + "-again")


def faulty(message, thread, owner, config):
    """Run N has the Nth fault in `faults.txt`, so that one process serves for them all."""
    return _with_fault(int(re.search(r"-r(\d+)-", owner)[1])).invoke(
        {"messages": [("user", message)]}, config
    )
