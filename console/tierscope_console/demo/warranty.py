"""The warranty desk: a subgraph to which the agent hands claims."""

from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.pregel import Pregel

from tierscope_console.demo.agent import Update, tool_calls
from tierscope_console.demo.shop import Shop


class WarrantyState(MessagesState):
    covered: bool


def create_warranty_desk(shop: Shop) -> "Pregel[Any]":
    def check_cover(state: WarrantyState) -> Update:
        (call,) = tool_calls(state)
        return {"covered": shop.is_under_warranty(call["args"]["order_id"])}

    def file_claim(state: WarrantyState) -> Update:
        (call,) = tool_calls(state)
        result = shop.claim_warranty(**call["args"]) if state["covered"] else "The warranty has ended."
        return {"messages": [ToolMessage(result, name=call["name"], tool_call_id=call["id"])]}

    graph = StateGraph(WarrantyState)
    graph.add_node("check_cover", check_cover)
    graph.add_node("file_claim", file_claim)
    graph.add_edge(START, "check_cover")
    graph.add_edge("check_cover", "file_claim")
    graph.add_edge("file_claim", END)
    return graph.compile()
