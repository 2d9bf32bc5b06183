"""Play the customers' side of the script against the agent."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from threading import Lock
from typing import Any

import durationpy
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.pregel import Pregel
from langgraph.types import Command

from tierscope.recorder import Recorder
from tierscope_console.demo.agent import create_agent
from tierscope_console.demo.clock import BackdatingSaver, PastClock
from tierscope_console.demo.folder import FACTS, REQUESTS, THREADS
from tierscope_console.demo.memory import Memory
from tierscope_console.demo.model import ScriptedModel
from tierscope_console.demo.script import Conversation, OlderFact, Script, ScriptTurn, load_script
from tierscope_console.demo.shop import Shop

_SECONDS_BETWEEN_TURNS = 2
# Every checkpoint repeats the whole state, so a demo left running slows down to spare the disk.
_BRISK_TURNS = 300
_SECONDS_BETWEEN_LATER_TURNS = 30


def play_history(folder: Path, writing: Lock) -> None:
    """Write the script's facts and conversations, oldest first, ending minutes before now."""
    script, now = load_script(), datetime.now(UTC)
    events: list[OlderFact | Conversation] = [*script.facts, *script.conversations]
    clock = PastClock(now)
    with clock.dating_checkpoint_ids(), BackdatingSaver.from_conn_string(str(folder / THREADS)) as saver:
        memory = Memory(folder / FACTS, clock.now)
        recorder = Recorder(folder / REQUESTS, clock=clock.now)
        agent = assemble(script, Shop(now.date()), memory, saver).with_config(callbacks=[recorder])
        for event in sorted(events, key=lambda event: -durationpy.from_str(event.ago)):
            clock.moment = now - durationpy.from_str(event.ago)
            with writing:
                if isinstance(event, OlderFact):
                    memory.save(event.owner, event)
                else:
                    _converse(agent, event, clock)
                    recorder.close()


def keep_talking(folder: Path, writing: Lock) -> None:
    """Carry the newest conversation on, without end."""
    script, shop = load_script(), Shop(datetime.now(UTC).date())
    newest = min(script.conversations, key=lambda conversation: durationpy.from_str(conversation.ago))
    with SqliteSaver.from_conn_string(str(folder / THREADS)) as saver:
        with writing:
            memory = Memory(folder / FACTS, lambda: datetime.now(UTC))
        recorder = Recorder(folder / REQUESTS)
        agent = assemble(script, shop, memory, saver).with_config(callbacks=[recorder])
        for number, turn in enumerate(cycle(script.live_turns(shop.product_names()))):
            # A stop ends this process abruptly, so each turn's requests are written before it may.
            with writing, recorder:
                _say(agent, turn, _config(newest))
            time.sleep(_SECONDS_BETWEEN_TURNS if number < _BRISK_TURNS else _SECONDS_BETWEEN_LATER_TURNS)


def assemble(script: Script, shop: Shop, memory: Memory, saver: SqliteSaver) -> "Pregel[Any]":
    turns = [turn for conversation in script.conversations for turn in conversation.turns]
    model = ScriptedModel(turns={turn.user: turn for turn in turns + script.live_turns(shop.product_names())})
    return create_agent(model, shop, memory, saver)


def _converse(agent: "Pregel[Any]", conversation: Conversation, clock: PastClock) -> None:
    head = before_last_turn = _config(conversation)
    for turn in conversation.turns:
        clock.moment += timedelta(seconds=20 + len(turn.user) / 3)  # reading and typing
        if turn.replaces_last:
            _say(agent, turn, before_last_turn)
        else:
            before_last_turn = {
                "configurable": head["configurable"] | agent.get_state(head).config["configurable"]
            }
            _say(agent, turn, head)
        if turn.approval:
            clock.moment += timedelta(minutes=4)
            agent.invoke(Command(resume=turn.approval), head)


def _say(agent: "Pregel[Any]", turn: ScriptTurn, config: RunnableConfig) -> None:
    # The carrier's outage is part of the story: it leaves a crashed thread behind.
    with suppress(TimeoutError):
        agent.invoke({"messages": [HumanMessage(turn.user)]}, config)


def _config(conversation: Conversation) -> RunnableConfig:
    return {"configurable": {"thread_id": conversation.thread, "user_id": conversation.owner}}
