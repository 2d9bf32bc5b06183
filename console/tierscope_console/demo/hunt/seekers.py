"""The two graphs, and the game played with both. Each is told one event a turn, and names a place."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Lock
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel import Pregel

from tierscope.recorder import Recorder
from tierscope.threads.beliefs import Probabilities, entropy, gate
from tierscope_console.demo.clock import BackdatingSaver, PastClock
from tierscope_console.demo.embedder import embed
from tierscope_console.demo.folder import FACTS, REQUESTS, THREADS_OF
from tierscope_console.demo.hunt.game import PLACES, GameEvent, play
from tierscope_console.demo.memory import open_collection
from tierscope_console.demo.scripted import ScriptedChat
from tierscope_core.settings import BeliefSettings

PROMPT = "Find the compass. Name one place to search."

_LOG_TTL = timedelta(days=1)
_EVENTS_RETRIEVED = 6
_LIKELIHOODS = {"sighting": 25.0, "tip": 3.0, "rumour": 2.0, "empty": 0.05}
_CHANCE_OF_A_MOVE = 0.9

Update = dict[str, Any]


class BeliefState(MessagesState):
    beliefs: Probabilities


class ScriptedSeeker(ScriptedChat):
    """Searches the place that its request names last."""

    def answer(self, messages: list[BaseMessage], tools: Any) -> AIMessage:
        request = " ".join(str(message.content) for message in messages)
        return _search(max(PLACES, key=request.rfind))


class EventLog:
    """Every event, outside the context, until it expires."""

    def __init__(self, folder: Path, now: Callable[[], datetime]) -> None:
        self._events = open_collection(folder, "events")
        self._now = now

    def add(self, event: GameEvent, **origin: str | None) -> None:
        now, text = self._now(), f"Turn {event.turn}. {event.news}"
        times = {"created_at": now.isoformat(), "expires_at": (now + _LOG_TTL).timestamp()}
        self._events.add(
            ids=[f"event-{event.turn:02}"],
            embeddings=embed([text]),
            documents=[text],
            metadatas=[{"type": "episodic", **times, **origin}],
        )

    def latest(self) -> list[str]:
        live = self._events.get(where={"expires_at": {"$gt": self._now().timestamp()}})
        in_order = sorted(zip(live["ids"], live["documents"], strict=True))
        return [text for _, text in in_order[-_EVENTS_RETRIEVED:]]


def transcript_seeker(model: BaseChatModel, checkpointer: "BaseCheckpointSaver[str]") -> "Pregel[Any]":
    def decide(state: MessagesState) -> Update:
        return {"messages": [model.invoke([SystemMessage(PROMPT), *state["messages"]])]}

    return StateGraph(MessagesState).add_node(decide).add_edge(START, "decide").compile(checkpointer)


def belief_seeker(
    model: BaseChatModel, checkpointer: "BaseCheckpointSaver[str]", log: EventLog, events: Sequence[GameEvent]
) -> "Pregel[Any]":
    by_report = {event.report: event for event in events}

    def observe(state: BeliefState, config: RunnableConfig) -> Update:
        *earlier, heard = state["messages"]
        event, run = by_report[str(heard.content)], config["configurable"]
        log.add(event, user_id=run["user_id"], thread_id=run["thread_id"], message_id=heard.id)
        return {
            "beliefs": _updated(state.get("beliefs") or dict.fromkeys(PLACES, 1 / len(PLACES)), event),
            "messages": [RemoveMessage(id=str(message.id)) for message in earlier],
        }

    def decide(state: BeliefState) -> Update:
        beliefs = state["beliefs"]
        ranked, bits = sorted(beliefs, key=lambda place: -beliefs[place]), entropy(beliefs)
        needed = gate(bits, BeliefSettings())
        if needed == "no-model":
            return {"messages": [_search(ranked[0])]}
        leading = ", ".join(f"{place} {beliefs[place]:.0%}" for place in ranked[:5])
        lines = [f"Beliefs: {leading}. Entropy: {bits:.1f} bits. Likeliest: {ranked[0]}."]
        if needed == "full":
            lines[:0] = log.latest()
        return {"messages": [model.invoke([SystemMessage(PROMPT), HumanMessage("\n".join(lines))])]}

    graph = StateGraph(BeliefState).add_node(observe).add_node(decide)
    return graph.add_edge(START, "observe").add_edge("observe", "decide").compile(checkpointer)


def _updated(beliefs: Probabilities, event: GameEvent) -> Probabilities:
    if event.kind == "moved":
        spread = _CHANCE_OF_A_MOVE / len(beliefs)
        return {place: p * (1 - _CHANCE_OF_A_MOVE) + spread for place, p in beliefs.items()}
    if event.place is None:
        return beliefs
    weights = beliefs | {event.place: beliefs[event.place] * _LIKELIHOODS[event.kind]}
    total = sum(weights.values())
    return {place: weight / total for place, weight in weights.items()}


def _search(place: str) -> AIMessage:
    return AIMessage(f"Search the {place}.")


def play_hunt(folder: Path, writing: Lock) -> None:
    events, model = play(), ScriptedSeeker()
    clock = PastClock(datetime.now(UTC) - timedelta(minutes=10))
    with (
        closing(sqlite3.connect(folder / THREADS_OF["hunt"], check_same_thread=False)) as connection,
        Recorder(folder / REQUESTS, clock=clock.now) as recorder,
        clock.dating_checkpoint_ids(),
    ):
        saver = BackdatingSaver(connection)
        seekers = {
            "transcript": transcript_seeker(model, saver),
            "beliefs": belief_seeker(model, saver, EventLog(folder / FACTS, clock.now), events),
        }
        for event in events:
            for name, seeker in seekers.items():
                run = {"thread_id": f"hunt-{name}", "user_id": f"{name}-seeker"}
                with writing:
                    seeker.invoke(
                        {"messages": [HumanMessage(event.report)]},
                        {"configurable": run, "callbacks": [recorder]},
                    )
