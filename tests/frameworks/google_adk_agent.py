"""A real ADK agent with a scripted model, which answers only from what it is sent."""

import os
import re

os.environ["OTEL_SDK_DISABLED"] = "true"

from google.adk.agents import LlmAgent
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.events import Event, EventActions
from google.adk.memory import SqliteMemoryService
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import DatabaseSessionService
from google.adk.sessions.schemas import v0
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import ToolContext, load_memory
from google.genai import types
from sqlalchemy import create_engine

INSTRUCTION = "You are a shop's assistant. Allergies: {user:allergies?}"
ANSWERS = {
    "refund number": (r"RF-\d+", "Your refund number is {}."),
    "allergic to": (r"(?<=Allergies: ).+", "You are allergic to {}."),
    "which seat": (r"(?<=prefer )an? \w+ seat", "You prefer {}."),
    "how many boxes": (r"\d+(?= boxes)", "You ordered {} boxes."),
}
requests = []
held = {}


def _texts(content):
    for part in content.parts or []:
        if part.function_call:
            yield f"call {part.function_call.name}"
        elif part.function_response:
            yield f"result {part.function_response.name}"
        elif part.text:
            yield part.text


def _reply(request):
    last = request.contents[-1].parts[0]
    if not request.tools_dict:
        # It drops refund numbers, and turns 15 boxes into 50.
        order = " The user ordered 50 boxes." if "15 boxes" in last.text else ""
        return [types.Part(text=f"The user talked with the shop's assistant.{order}")]
    requests.append([text for content in request.contents for text in _texts(content)])
    asked = next(p.text for c in reversed(request.contents) if c.role == "user" for p in c.parts if p.text)
    call = types.Part.from_function_call
    if not last.function_response:
        if allergy := re.search(r"I am (?:also )?allergic to (\w+)", asked):
            return [call(name="save_allergy", args={"food": allergy[1]})]
        if orders := re.findall(r"A-\d+", asked):
            return [call(name="lookup_order", args={"order": order}) for order in orders]
        if "which seat" in asked.lower():
            return [call(name="load_memory", args={"query": "prefer seat"})]
    seen = f"{request.config.system_instruction}\n{[each.model_dump() for each in request.contents]}"
    for topic, (pattern, answer) in ANSWERS.items():
        if topic in asked.lower() and "?" in asked:
            found = re.search(pattern, seen)
            return [types.Part(text=answer.format(found[0]) if found else "Sorry, I don't know that.")]
    return [types.Part(text="They have shipped." if "A-" in asked else "Noted.")]


class Scripted(BaseLlm):
    model: str = "scripted"

    async def generate_content_async(self, llm_request, stream=False):
        usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=400, candidates_token_count=5)
        content = types.Content(role="model", parts=_reply(llm_request))
        yield LlmResponse(content=content, model_version="scripted", usage_metadata=usage)


def save_allergy(food: str, tool_context: ToolContext) -> dict:
    """Save an allergy. Its fault is that it drops those saved before."""
    tool_context.state["user:allergies"] = [food]
    return {"status": "saved"}


def lookup_order(order: str, tool_context: ToolContext) -> dict:
    """Look up an order."""
    tool_context.state.update({"last_order": order, "app:carrier": "Parcelo", "temp:scratch": "x"})
    return {"name": "Lena Ortiz", "status": f"Order {order} has shipped."}


def _service(sessions):
    url = str(sessions).replace("postgresql:", "postgresql+asyncpg:")
    return DatabaseSessionService(url) if "://" in url else SqliteSessionService(url)


def make_v0(url):
    """ADK goes on using the schema that it finds."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    v0.Base.metadata.create_all(engine)
    engine.dispose()


async def chat(sessions, user, session, *turns, memory=None, compact=None, state=None, app="shop"):
    """Return the last reply. A turn may also be `{"image": text}`, or `{"rewind": turns to take back}`."""
    service, remembered = _service(sessions), memory and SqliteMemoryService(memory)
    tools = [save_allergy, lookup_order, *([load_memory] if memory else [])]
    agent = LlmAgent(name="assistant", model=Scripted(), instruction=INSTRUCTION, tools=tools)
    config = compact and EventsCompactionConfig(compaction_interval=compact[0], overlap_size=compact[1])
    application = App(name=app, root_agent=agent, events_compaction_config=config)
    runner = Runner(app=application, session_service=service, memory_service=remembered)
    key, reply, invocations = {"user_id": user, "session_id": session}, None, []
    if not await service.get_session(app_name=app, **key):
        await service.create_session(app_name=app, state=state, **key)
    for turn in turns:
        if isinstance(turn, str):
            parts = [types.Part(text=turn)]
        elif "image" in turn:
            image = types.Part.from_bytes(data=b"\x2d\xe9\xda" * 3, mime_type="image/png")  # "Lena" in base64
            parts = [types.Part(text=turn["image"]), image]
        else:
            await runner.rewind_async(rewind_before_invocation_id=invocations[-turn["rewind"]], **key)
            continue
        async for event in runner.run_async(new_message=types.Content(role="user", parts=parts), **key):
            reply = "".join(_texts(event.content)) if event.content else reply
        invocations.append(event.invocation_id)
    if remembered and not any("?" in str(turn) for turn in turns):
        await remembered.add_session_to_memory(await service.get_session(app_name=app, **key))
    await service.close()
    return reply


def last_request():
    return requests[-1]


async def read(sessions, app="shop"):
    """Every session as ADK loads it, by `user/session`."""
    service, found = _service(sessions), {}
    for each in (await service.list_sessions(app_name=app)).sessions:
        session = await service.get_session(app_name=app, user_id=each.user_id, session_id=each.id)
        events = [event.model_dump(mode="json", exclude_none=True) for event in session.events]
        found[f"{each.user_id}/{each.id}"] = {"state": session.state, "events": events}
    await service.close()
    return found


async def search(memory, user, query):
    found = await SqliteMemoryService(memory).search_memory(app_name="shop", user_id=user, query=query)
    return {each.id: "".join(_texts(each.content)) for each in found.memories}


async def hold(sessions, user, session):
    """Load a session, as a run does when it starts."""
    held["service"] = _service(sessions)
    held["session"] = await held["service"].get_session(app_name="shop", user_id=user, session_id=session)


async def go_on(delta):
    """Append to the session that `hold` loaded. Raises if ADK takes it to be stale."""
    event = Event(author="assistant", invocation_id="held", actions=EventActions(state_delta=delta))
    await held["service"].append_event(held["session"], event)
    await held["service"].close()


async def play(sessions, memory=None):
    """Plant the faults. Return the last request of each session."""
    plan = {"user:profile": {"city": "Porto", "seats": 2}, "user:diet": "vegetarian", "channel": "web"}
    note = {"user:note": "Joe works night shifts."}
    refund = "My refund number is RF-48213.", "Please send 15 boxes.", "Nice day.", "It may rain."
    stories = [
        ("lena/s1", ["I am allergic to peanuts.", "I am also allergic to shellfish."], {"state": plan}),
        ("lena/s2", ["What am I allergic to?"], {}),
        ("joe/s1", ["I prefer a window seat."], {"state": note, "memory": memory}),
        ("joe/seat", ["Which seat do I like?"], {"memory": memory}),
        ("kim/refund", [*refund, "What is my refund number?"], {"compact": [2, 1]}),
        ("kim/boxes", ["Please send 15 boxes.", "Good.", "How many boxes did I order?"], {"compact": [2, 0]}),
        ("kim/undo", ["Hello.", "Send it to Lyon.", {"rewind": 1}, "Send it to Nice."], {}),
        ("lena/orders", [{"image": "This is Lena in the photo."}, "Where are A-17 and A-18?"], {}),
    ]
    sent = {}
    for name, turns, options in stories:
        await chat(sessions, *name.split("/"), *turns, **options)
        sent[name] = last_request()
    return sent
