"""A real Agno agent with a scripted model. `python agno_agent.py OUT` makes a store for the fixtures."""

import json
import re
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from inspect import signature
from itertools import count
from pathlib import Path

from agno.utils import dttm

# Agno imports its clocks by name, so they are replaced first.
_now, _ahead = time.time, [-30 * 86400]
time.time = lambda: _now() + _ahead[0]
dttm.now_epoch_s = lambda: int(time.time())

from agno.agent import Agent  # noqa: E402
from agno.db.base import SessionType  # noqa: E402
from agno.media import Image  # noqa: E402
from agno.memory import MemoryManager  # noqa: E402
from agno.models.base import Model  # noqa: E402
from agno.models.response import ModelResponse  # noqa: E402
from agno.session.summary import SessionSummaryManager  # noqa: E402
from agno.team import Team  # noqa: E402
from agno.tools import tool  # noqa: E402

try:
    from agno.metrics import MessageMetrics
except ImportError:
    from agno.models.metrics import Metrics as MessageMetrics

_call_numbers = count()
SENT = []
"""Each request that the agent's model got, as roles and texts."""


@dataclass
class Scripted(Model):
    """Plays its script: a text, a list of calls, or an error. With none left, it advises by its prompt."""

    id: str = "gpt-4o-mini"
    name: str = "Scripted"
    provider: str = "Scripted"
    script: list = field(default_factory=list)
    is_agent: bool = False

    def invoke(self, messages, assistant_message=None, **_):
        if self.is_agent:
            SENT.append([[each.role, each.get_content_string()] for each in messages])
        prompt = " ".join(each.get_content_string() for each in messages)
        step = self.script.pop(0) if self.script else _advice(prompt)
        if isinstance(step, dict):
            raise ValueError(step["error"])
        usage = MessageMetrics(input_tokens=len(prompt) // 4 + 40, output_tokens=9)
        if isinstance(step, str):
            return ModelResponse(role="assistant", content=step, response_usage=usage)
        calls = [_call(name, args, prompt) for name, args in step]
        return ModelResponse(role="assistant", tool_calls=calls, response_usage=usage)

    ainvoke = invoke_stream = ainvoke_stream = None
    _parse_provider_response = _parse_provider_response_delta = None


def _advice(prompt):
    return "Take the oat bars." if "allergic to peanuts" in prompt else "Take the peanut bars."


def _call(name, args, prompt):
    if name == "update_memory":
        args = args | {"memory_id": re.search(r"ID: (\S+)", prompt)[1]}
    function = {"name": name, "arguments": json.dumps(args)}
    return {"id": f"call_{next(_call_numbers)}", "type": "function", "function": function}


def lookup_order(order: str) -> str:
    """Look up an order."""
    return f"Order {order} has shipped."


@tool(requires_confirmation=True)
def refund(order: str) -> str:
    """Refund an order."""
    return "Refunded."


@contextmanager
def _database(source, **tables):
    if source.startswith("postgresql"):
        from agno.db.postgres import PostgresDb

        db = PostgresDb(db_url=source.replace("postgresql:", "postgresql+psycopg:"), **tables)
    else:
        from agno.db.sqlite import SqliteDb

        db = SqliteDb(db_file=source, **tables)
    try:
        yield db
    finally:
        db.db_engine.dispose()


def turn(source, user, session, said, *script, memory=None, summary=None, tables=None, run=None, **options):
    """Run one turn, five minutes after the last. `memory` are the calls of the memory manager's model."""
    _ahead[0] += 300
    with _database(source, **tables or {}) as db:
        on_run = (
            "update_memory_on_run"
            if "update_memory_on_run" in signature(Agent).parameters
            else "enable_user_memories"
        )
        usual = {"add_history_to_context": True, "add_memories_to_context": True}
        if memory:
            usual["memory_manager"] = MemoryManager(model=Scripted(script=[memory, "Done."]), db=db)
            usual[on_run] = "enable_agentic_memory" not in options
        if summary:
            writer = Scripted(script=[json.dumps({"summary": summary, "topics": ["shop"]})])
            usual["session_summary_manager"] = SessionSummaryManager(model=writer)
            usual["enable_session_summaries"] = True
        agent = Agent(
            id="shop",
            model=Scripted(script=[*script], is_agent=True),
            db=db,
            tools=[lookup_order, refund],
            instructions=["You work in an outdoor shop.", "Keep answers short."],
            telemetry=False,
            **usual | options,
        )
        with suppress(ValueError):  # Agno 2 raises a model's error, and Agno 3 stores it.
            reply = agent.run(said, user_id=user, session_id=session, **run or {})
            return {"reply": reply.content, "sent": SENT[-1]}


def team_turn(source, user, session, said):
    _ahead[0] += 300
    with _database(source) as db:
        member = Agent(id="packer", name="packer", model=Scripted(script=["Bring a tent."]), telemetry=False)
        task = {"member_id": "packer", "task": "List the gear for a night outdoors."}
        leader = Scripted(script=[[("delegate_task_to_member", task)], "You need a tent."])
        team = Team(id="desk", members=[member], model=leader, db=db, telemetry=False)
        team.run(said, user_id=user, session_id=session)


def read_back(source, tables=None):
    """What Agno itself reads: the history of each agent's session, and every memory."""
    with _database(source, **tables or {}) as db:
        threads = {}
        for each in db.get_sessions(session_type=SessionType.AGENT):
            read = getattr(each, "get_messages_from_last_n_runs", None) or each.get_messages
            threads[each.session_id] = {
                "owner": each.user_id,
                "messages": [[m.role, m.get_content_string()] for m in read() if m.role != "system"],
                "summary": each.summary and each.summary.summary,
                "state": each.session_data.get("session_state"),
            }
        facts = {m.memory_id: [m.user_id, m.memory, m.input] for m in db.get_user_memories()}
        return {"threads": threads, "facts": facts}


def _add(text):
    return [("add_memory", {"memory": text, "topics": ["profile"]})]


def fill(source):
    """A healthy store. Returns the last request of each of Lena's turns in her first session."""
    orders = [("lookup_order", {"order": "A-17"}), ("lookup_order", {"order": "Zoë-2"})]
    photo = {"images": [Image(url="https://example.com/boot.png")]}
    lena = source, "lena", "lena-1"
    turns = [
        turn(
            *lena,
            "I am allergic to peanuts. My locker code is Zoë-4471.",
            "Noted.",
            memory=_add("User is allergic to peanuts."),
            summary="Lena has a locker with the code Zoë-4471.",
            run={"session_state": {"plan": "basic", "id": "Zoë-4471"}},
        ),
        turn(*lena, "Where are my orders?", orders, "Both have shipped.", summary="Lena has two orders."),
        turn(*lena, "My tent is a Hilleberg Akto.", "A fine tent."),
        turn(*lena, "Is this boot waterproof?", "It is.", run=photo),
        turn(*lena, "When do you open?", "At nine.", summary="Lena has two orders, and asked about a boot."),
    ]
    joe = source, "joe", "joe-1"
    task = [("update_user_memory", {"task": "Remember the seat that he likes on trains"})]
    agentic = {"enable_agentic_memory": True, "memory": _add("User prefers a window seat.")}
    turn(*joe, "On trains I always want the window seat.", task, "Saved.", **agentic)
    turn(*joe, "My dog is called Biscuit.", {"error": "The provider is down."})
    turn(*joe, "Refund order B-2.", [("refund", {"order": "B-2"})])
    turn(*joe, "My bike is a green Brompton.", "Nice.")
    turn(*joe, "Do you sell maps?", "We do.", store_history_messages=True, num_history_runs=1)
    turn(*joe, "And compasses?", "Those too.", store_history_messages=True, num_history_runs=1)
    turn(source, None, "guest", "I paddle a sea kayak.", "Noted.", memory=_add("User paddles a sea kayak."))
    turn(source, "lena", "lena-2", "Which snack should I take?")
    team_turn(source, "joe", "joe-team", "What do I pack?")
    return [each["sent"] for each in turns]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True)
    sent = fill(str(out / "agno.db"))
    (out / "truth.json").write_text(json.dumps(read_back(str(out / "agno.db")) | {"sent": sent}, indent=1))
