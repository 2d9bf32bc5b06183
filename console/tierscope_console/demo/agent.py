"""A support agent with three tiers of memory, and the faults that such agents really have.

Tier 1 is the request put together in `respond`, tier 2 is the checkpointer's threads, and tier 3 is
`memory`, which all threads of a customer share. The model saves, updates and searches it with tools.
"""

from typing import Any

from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage, ToolMessage, trim_messages
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import interrupt

from tierscope_console.demo.memory import Memory
from tierscope_console.demo.model import ScriptedModel
from tierscope_console.demo.shop import Shop

SYSTEM_PROMPT = """\
You are the support assistant of Fernway, a shop for luggage and outdoor gear.
Look orders, parcels, refunds and policies up with the tools, and never guess a number or a date.
Keep what is worth remembering with the memory tools. Update a memory rather than save a second one.
Answer in a few plain sentences. Say what you did, and what happens next.
A member of staff must approve every refund. Never ask for a password or a full card number."""
SUMMARY_PROMPT = "Extend the summary with the conversation above. Be brief, and leave out details."

HISTORY_TOKENS = 6000
COMPACT_AFTER_MESSAGES = 32
TURNS_KEPT = 3

Update = dict[str, Any]


class SupportState(MessagesState):
    summary: str


def create_agent(model: ScriptedModel, shop: Shop, memory: Memory, saver: SqliteSaver) -> "Pregel[Any]":
    shop_tools = {tool.name: tool for tool in shop.tools()}
    tools_by_name = shop_tools | {tool.name: tool for tool in memory.tools()}
    model_with_tools = model.bind_tools([*tools_by_name.values()])

    def compact(state: SupportState) -> Update:
        old = state["messages"][: turn_starts(state)[-TURNS_KEPT:][0]]
        summary = model.invoke([SystemMessage(state.get("summary", "")), *old, HumanMessage(SUMMARY_PROMPT)])
        # Fault: whatever the summary leaves out is gone.
        return {"summary": summary.content, "messages": [RemoveMessage(id=str(each.id)) for each in old]}

    def respond(state: SupportState, config: RunnableConfig) -> Update:
        question = state["messages"][turn_starts(state)[-1]]
        prompt = [SYSTEM_PROMPT]
        # Fault: the nearest facts are taken, even if they have expired or been replaced.
        if facts := memory.recall(config["configurable"]["user_id"], str(question.content)):
            lines = (f"- {fact}" for fact in facts.values())
            prompt.append("\n".join(["What you know about this customer:", *lines]))
        if summary := state.get("summary"):
            prompt.append(f"Earlier in this conversation:\n{summary}")
        # Fault: one large tool result pushes the start of the conversation out of the request.
        history = trim_messages(
            state["messages"], max_tokens=HISTORY_TOKENS, token_counter=model, start_on="human"
        )
        return {"messages": [model_with_tools.invoke([SystemMessage("\n\n".join(prompt)), *history])]}

    def approve(state: SupportState, config: RunnableConfig) -> Update:
        (call,) = tool_calls(state)
        if interrupt({"question": "Approve this refund?", **call["args"]}) == "approve":
            return run_tools(state, config)
        return {"messages": [ToolMessage("Staff declined the refund.", tool_call_id=call["id"])]}

    def run_tools(state: SupportState, config: RunnableConfig) -> Update:
        run, heard = config["configurable"], state["messages"][-2]
        # Fault: a tool result is trusted as much as the customer's own words.
        if not (isinstance(heard, ToolMessage) and heard.name in shop_tools):
            heard = state["messages"][turn_starts(state)[-1]]
        source = "tool" if isinstance(heard, ToolMessage) else "user"
        origin = {"source": source, "thread_id": run["thread_id"], "message_id": heard.id}
        config = {**config, "configurable": run | {"origin": origin}}
        return {"messages": [tools_by_name[call["name"]].invoke(call, config) for call in tool_calls(state)]}

    def before_reply(state: SupportState) -> str:
        return "compact" if len(state["messages"]) > COMPACT_AFTER_MESSAGES else "respond"

    def after_reply(state: SupportState) -> str:
        if calls := tool_calls(state):
            return {"issue_refund": "approve", "claim_warranty": "warranty"}.get(calls[0]["name"], "tools")
        return END

    graph = StateGraph(SupportState)
    graph.add_node("compact", compact)
    graph.add_node("respond", respond)
    graph.add_node("approve", approve)
    graph.add_node("tools", run_tools)
    graph.add_node("warranty", _warranty_desk(shop))
    graph.add_conditional_edges(START, before_reply, ["compact", "respond"])
    graph.add_conditional_edges("respond", after_reply, ["approve", "tools", "warranty", END])
    for node in ("compact", "approve", "tools", "warranty"):
        graph.add_edge(node, "respond")
    return graph.compile(saver)


def turn_starts(state: MessagesState) -> list[int]:
    return [index for index, message in enumerate(state["messages"]) if isinstance(message, HumanMessage)]


def tool_calls(state: MessagesState) -> list[Any]:
    return getattr(state["messages"][-1], "tool_calls", [])


class WarrantyState(MessagesState):
    covered: bool


def _warranty_desk(shop: Shop) -> "Pregel[Any]":
    """The subgraph to which the agent hands claims."""

    def check_cover(state: WarrantyState) -> Update:
        (call,) = tool_calls(state)
        return {"covered": shop.is_under_warranty(call["args"]["order_id"])}

    def file_claim(state: WarrantyState) -> Update:
        (call,) = tool_calls(state)
        result = shop.claim_warranty(**call["args"]) if state["covered"] else "The warranty has ended."
        return {"messages": [ToolMessage(result, name=call["name"], tool_call_id=call["id"])]}

    graph = StateGraph(WarrantyState).add_sequence([check_cover, file_claim])
    return graph.add_edge(START, "check_cover").compile()
