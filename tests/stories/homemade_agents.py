"""Agents whose memory a team wrote itself, under names that no library uses."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import HumanMessage, SystemMessage, trim_messages
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from stories.rig import Caller, Kind, Rig, likeness
from stories.script import ScriptedModel


def keyvalue(rig: Rig):
    store = rig.store()

    @tool
    def set_pref(name: str, value: str) -> str:
        """Set one of the user's preferences."""
        store.put(("prefs", rig.owner()), name, {"value": value})
        return "OK"

    @tool
    def get_pref(name: str) -> str:
        """Get one preference."""
        item = store.get(("prefs", rig.owner()), name)
        return item.value["value"] if item else "(not set)"

    @tool
    def list_prefs() -> str:
        """List all preferences."""
        items = store.search(("prefs", rig.owner()), limit=50)
        return "\n".join(f"{item.key}={item.value['value']}" for item in items) or "(empty)"

    @tool
    def unset_pref(name: str) -> str:
        """Remove a preference."""
        store.delete(("prefs", rig.owner()), name)
        return "OK"

    tools = [set_pref, get_pref, list_prefs, unset_pref, rig.look_up("check_status", "Ask a live service.")]
    return rig.agent("You run errands for the user.", tools, store=store)


def profile(rig: Rig):
    store = rig.store()

    def card() -> dict[str, str]:
        item = store.get(("crm", rig.owner(), "card"), "main")
        return item.value if item else {}

    @tool
    def open_card() -> str:
        """Show the client's card."""
        return json.dumps({"card": card()}, ensure_ascii=False)

    @tool
    def write_card(fields: dict[str, str], merge: bool = True) -> str:
        """Write fields on the client's card. Without `merge` they replace the whole card."""
        store.put(("crm", rig.owner(), "card"), "main", card() | fields if merge else fields)
        return f"Wrote {len(fields)} field(s)."

    tools = [open_card, write_card, rig.look_up("fetch_document", "Fetch a document or an email.")]
    return rig.agent("You look after the firm's clients.", tools, store=store)


def notes(rig: Rig):
    store = rig.store()

    @tool
    def jot(category: str, body: str) -> str:
        """Put a note on file."""
        store.put(("desk", rig.owner(), "notes"), uuid.uuid4().hex, {"category": category, "body": body})
        return f"Filed under {category}."

    @tool
    def leaf_through(about: str, category: str | None = None, limit: int = 5) -> str:
        """Find notes on file."""
        only = {"category": category} if category else None
        items = store.search(("desk", rig.owner(), "notes"), filter=only, limit=100)
        items.sort(key=lambda item: -likeness(about, item.value["body"]))
        lines = [f"• [{item.value['category']}] {item.value['body']}" for item in items[:limit]]
        return "\n".join(lines) or "Nothing on file."

    tools = [jot, leaf_through, rig.look_up("kb_article", "Read the knowledge base.")]
    return rig.agent("You staff the front desk.", tools, store=store)


def prompted(rig: Rig):
    """The three newest live facts and the last six messages are sent. The state shows neither cut."""
    store = rig.store()

    @tool
    def remember_this(statement: str, lifetime_seconds: int | None = None) -> str:
        """Remember something about the user."""
        now = datetime.now(UTC)
        value = {"statement": statement}
        if lifetime_seconds:
            value["expires_at"] = (now + timedelta(seconds=lifetime_seconds)).isoformat()
        store.put(("users", rig.owner(), "facts"), f"f{now:%Y%m%d%H%M%S%f}", value)
        return "Got it."

    @wrap_model_call
    def personalise(request, handler):
        now = datetime.now(UTC).isoformat()
        items = sorted(store.search(("users", rig.owner(), "facts"), limit=100), key=lambda item: item.key)
        live = [item.value["statement"] for item in items if item.value.get("expires_at", now) >= now]
        prompt = "\n* ".join([f"{request.system_prompt}\n\nAbout this user:", *live[-3:]])
        recent = trim_messages(request.messages, max_tokens=6, token_counter=len, start_on="human")
        return handler(request.override(system_message=SystemMessage(prompt), messages=recent))

    tools = [remember_this, rig.look_up("browse", "Read a web page.")]
    return rig.agent("You are a friendly coach.", tools, store=store, middleware=[personalise])


def supervisor(rig: Rig):
    """The specialist sees nothing but its brief."""
    store = rig.store()
    search = rig.look_up("supplier_search", "Search suppliers' offers.")
    specialist = create_agent(rig.model, [search], system_prompt="Carry out the brief.", name="specialist")

    @tool
    def ask_specialist(brief: str) -> str:
        """Have the specialist find or book something."""
        return specialist.invoke({"messages": [HumanMessage(brief)]})["messages"][-1].text

    @tool
    def log_detail(detail: str) -> str:
        """Log a lasting detail of this account."""
        store.put(("accounts", rig.owner()), str(uuid.uuid4()), {"detail": detail})
        return json.dumps({"logged": True})

    @tool
    def account_details() -> str:
        """All that was logged for this account."""
        details = [item.value["detail"] for item in store.search(("accounts", rig.owner()), limit=50)]
        return json.dumps({"count": len(details), "details": details}, ensure_ascii=False)

    tools = [ask_specialist, log_detail, account_details, search]
    return rig.agent("You coordinate, and leave the legwork to the specialist.", tools, store=store)


class BackgroundState(MessagesState):
    background: str


def extractor(rig: Rig):
    """No memory tools: after each reply a second model lists changes, which are made in place."""
    store = rig.store()
    tools = [rig.look_up("read_inbox", "Read a message in the user's inbox.")]
    model = rig.model.bind_tools(tools)
    second_model = ScriptedModel(script=rig.script, extracts=True)

    def keys_by_text() -> dict[str, str]:
        return {item.value["text"]: item.key for item in store.search((rig.owner(), "insights"), limit=50)}

    def prepare(state: BackgroundState):
        return {"background": "\n".join(f"- {text}" for text in keys_by_text())}

    def chat(state: BackgroundState):
        prompt = SystemMessage(f"You are a household assistant.\n\n## Background\n{state['background']}")
        return {"messages": model.invoke([prompt, *state["messages"]])}

    def reflect(state: BackgroundState):
        order = SystemMessage(f"List changes to these lines as old_text and new_text:\n{state['background']}")
        namespace, keys = (rig.owner(), "insights"), keys_by_text()
        for change in json.loads(second_model.invoke([order, *state["messages"]]).text):
            key = keys[change["old_text"]] if change["old_text"] else str(uuid.uuid4())
            if change["new_text"]:
                store.put(namespace, key, {"text": change["new_text"]})
            else:
                store.delete(namespace, key)

    def route(state: BackgroundState) -> str:
        return "tools" if state["messages"][-1].tool_calls else "reflect"

    graph = StateGraph(BackgroundState, Caller).add_sequence([prepare, chat]).add_node(reflect)
    graph.add_node("tools", ToolNode(tools)).add_edge("tools", "chat")
    graph.add_edge(START, "prepare").add_conditional_edges("chat", route)
    return graph.compile(rig.saver, store=store)


KINDS = {
    "keyvalue": Kind(keyvalue),
    "profile": Kind(profile),
    "notes": Kind(notes, owner_key=None, opaque_threads=True),
    "prompted": Kind(prompted),
    "supervisor": Kind(supervisor),
    "extractor": Kind(extractor, opaque_threads=True),
}
