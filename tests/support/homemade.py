"""A LangGraph agent whose memory tools are plain functions over a real Store, as a team would write them."""

import sqlite3
import uuid

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.sqlite import SqliteStore

import tierscope

NO_RESULT = object()
"""What a tool returns to stand for a run that died before its result was saved."""


class Homemade:
    """Each tool takes the store, the owner, and the call's arguments."""

    def __init__(self, folder, *tools, names_owners=True):
        self.folder, self.tools = folder, {tool.__name__: tool for tool in tools}
        self.names_owners = names_owners
        options = {"check_same_thread": False, "isolation_level": None}
        self.store = SqliteStore(sqlite3.connect(folder / "store.db", **options))
        self.store.setup()
        graph = StateGraph(MessagesState).add_node("model", self._model).add_node("tools", self._run)
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", lambda s: "tools" if s["messages"][-1].tool_calls else "__end__")
        self.graph = graph.compile(SqliteSaver(sqlite3.connect(folder / "threads.db", **options)))

    def say(self, thread, text, *steps, owner="ana", reply="Fine."):
        """A step is a tool's name and its arguments, or a list of such calls."""
        self._steps, self._owner, self._reply = list(steps), owner, reply
        config = {"thread_id": thread, **({"user_id": owner} if self.names_owners else {})}
        self.graph.invoke({"messages": [("user", text)]}, {"configurable": config})

    def open(self, **settings):
        return tierscope.open(self.folder, settings=tierscope.Settings(**settings))

    def _model(self, state):
        if not self._steps:
            return {"messages": [AIMessage(self._reply)]}
        step = self._steps.pop(0)
        calls = [step] if isinstance(step, tuple) else step
        calls = [{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in calls]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    def _run(self, state):
        results = []
        for call in state["messages"][-1].tool_calls:
            try:
                result, status = self.tools[call["name"]](self.store, self._owner, **call["args"]), "success"
            except RuntimeError as error:
                result, status = str(error), "error"
            if result is not NO_RESULT:
                results.append(ToolMessage(result, tool_call_id=call["id"], name=call["name"], status=status))
        return {"messages": results}
