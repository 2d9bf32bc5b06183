"""Agents whose memory comes from a library, or from its tutorial."""

from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, SummarizationMiddleware
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from stories.rig import Caller, Kind, Rig
from stories.script import ScriptedModel

MEMORY_FILE = "/memories/AGENTS.md"


def langmem(rig: Rig):
    """Summarises at 12 messages. Past 500 tokens it clears all tool results but the last."""
    from langmem import create_manage_memory_tool, create_search_memory_tool

    namespace = ("memories", "{langgraph_user_id}")
    tools = [
        create_manage_memory_tool(namespace),
        create_search_memory_tool(namespace),
        rig.look_up("query_backend", "Query the company's records."),
    ]
    middleware = [
        SummarizationMiddleware(rig.model, trigger=("messages", 12), keep=("messages", 4)),
        ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=500, keep=1)]),
    ]
    return rig.agent("Help the customer, briefly.", tools, store=rig.store(), middleware=middleware)


def deep(rig: Rig):
    """Loads the memory file once in each thread. Files outside /memories/ stay in the thread."""
    from deepagents import create_deep_agent
    from deepagents.backends import CompositeBackend, StateBackend, StoreBackend

    analyst = {
        "name": "analyst",
        "description": "Digs into one question and reports back.",
        "system_prompt": "Work on the brief, and report in a few lines.",
        "tools": [rig.look_up("web_search", "Search the web.")],
    }
    kept = StoreBackend(namespace=lambda runtime: (runtime.context.user_id, "files"))
    return create_deep_agent(
        ScriptedModel(script=rig.script, profile={"max_input_tokens": 12_000}),
        analyst["tools"],
        system_prompt="You assist with office work.",
        subagents=[analyst],
        memory=[MEMORY_FILE],
        backend=CompositeBackend(default=StateBackend(), routes={"/memories/": kept}),
        context_schema=Caller,
        checkpointer=rig.saver,
        store=rig.store(),
    )


class RecallState(MessagesState):
    recall_memories: list[str]
    summary: str


def chroma(rig: Rig):
    """Recalls three facts for each turn. After a reply, more than six messages are summarised."""
    vectors = rig.chroma("long_term")

    @tool
    def save_memory(fact: str) -> str:
        """Keep a fact about the user for later conversations."""
        vectors.add_texts([fact], [{"user_id": rig.owner()}])
        return "Memory saved."

    tools = [save_memory, rig.look_up("search_catalog", "Search what is on offer.")]
    model = rig.model.bind_tools(tools)

    def recall(state: RecallState):
        nearest = vectors.similarity_search(state["messages"][-1].text, 3, {"user_id": rig.owner()})
        return {"recall_memories": [document.page_content for document in nearest]}

    def respond(state: RecallState):
        facts = "\n".join(state["recall_memories"])
        prompt = f"You are a personal concierge.\n<recall_memory>\n{facts}\n</recall_memory>"
        if state.get("summary"):
            prompt += f"\nEarlier in this conversation: {state['summary']}"
        return {"messages": model.invoke([SystemMessage(prompt), *state["messages"]])}

    def condense(state: RecallState):
        order = HumanMessage(f"Summarise the above. The summary so far: {state.get('summary', 'none')}")
        summary = rig.model.invoke([*state["messages"], order]).text
        return {"summary": summary, "messages": [RemoveMessage(old.id) for old in state["messages"][:-2]]}

    def route(state: RecallState) -> str:
        if state["messages"][-1].tool_calls:
            return "tools"
        return "condense" if len(state["messages"]) > 6 else END

    graph = StateGraph(RecallState, Caller).add_sequence([recall, respond]).add_node(condense)
    graph.add_node("tools", ToolNode(tools)).add_edge("tools", "respond")
    graph.add_edge(START, "recall").add_conditional_edges("respond", route)
    return graph.compile(rig.saver)


KINDS = {
    "langmem": Kind(langmem, owner_key="langgraph_user_id"),
    "deep": Kind(deep, owner_key=None),
    "chroma": Kind(chroma),
}
