"""Small real LangGraph agents on a SqliteSaver."""

import sqlite3
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages


class Chat(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    summary: str
    customer: dict


def saver(path, serde=None):
    return SqliteSaver(sqlite3.connect(path, check_same_thread=False), serde=serde)


def echo(state):
    return {
        "messages": [
            AIMessage(f"Noted: {len(state['messages'])}", response_metadata={"model_name": "gpt-4o"})
        ]
    }


def line(schema=Chat, **nodes):
    """A graph builder that runs the nodes one after another."""
    builder, previous = StateGraph(schema), START
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(previous, name)
        previous = name
    builder.add_edge(previous, END)
    return builder


def agent(path, schema=Chat, **nodes):
    return line(schema, **(nodes or {"agent": echo})).compile(checkpointer=saver(path))


def config(thread="t", **configurable):
    return {"configurable": {"thread_id": thread, **configurable}}


def talk(graph, *texts, thread="t", durability=None, **configurable):
    for text in texts:
        graph.invoke(
            {"messages": [HumanMessage(text)]}, config(thread, **configurable), durability=durability
        )
