"""A search answers alike with no index, with a new one and with a kept one, on one core and on several."""

import os
import random
from contextlib import closing
from typing import Annotated, TypedDict

import psutil
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

import tierscope
from support.graphs import agent, config, talk
from tierscope.index import skims, update
from tierscope.index.focus import Focus
from tierscope.threads import search

WORDS = ["Straße", "ΟΔΟΣ", "café", "cafe\u0301", "Tent", "İzmir", "refund", "東京", 'a "b"', "two\nlines"]
THREADS = ["a", "b", "c", "d", "delta"]

# The test process may have other threads, which the workers do not touch.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(skims, "_SNAPSHOTS_FOR_A_WORKER", 1)
    monkeypatch.setattr(update, "_SNAPSHOTS_IN_A_SKIM", 1)
    monkeypatch.setattr(search, "usable_cores", lambda: 2)
    return tmp_path / "a.db"


def change(rng, graph, thread):
    """Returns the text that it wrote, which no other message has."""
    text = f"{' '.join(rng.sample(WORDS, 2))} #{rng.randrange(10**9)}"
    held = graph.get_state(config(thread)).values.get("messages", [])
    kind = rng.choice(["say", "call", "edit", "remove", "branch"]) if held else "say"
    if kind == "say":
        talk(graph, text, thread=thread)
    elif kind == "branch":
        ends = [state.config for state in graph.get_state_history(config(thread)) if not state.next]
        graph.invoke({"messages": [HumanMessage(text)]}, rng.choice(ends))
    else:
        messages = {
            "call": [
                AIMessage(text, tool_calls=[{"id": "1", "name": "f", "args": {"q": rng.choice(WORDS)}}])
            ],
            "edit": [HumanMessage(text, id=rng.choice(held).id)],
            "remove": [RemoveMessage(rng.choice(held).id or ""), AIMessage(text)],
        }
        graph.update_state(config(thread), {"messages": messages[kind]}, as_node="agent")
    return text


@pytest.mark.parametrize("seed", range(4))
def test_the_index_changes_no_answer(db, seed, tmp_path, monkeypatch):
    rng, whole, deltas = random.Random(seed), agent(db), agent(db, Deltas)
    monkeypatch.setattr(search, "usable_cores", lambda: 1 + seed % 2)
    written = []
    for lap in range(3):
        for thread in rng.choices(THREADS, k=12):
            written.append((thread, change(rng, deltas if thread == "delta" else whole, thread)))
        holder, said = rng.choice(written)
        for at, text in enumerate(
            [said.upper(), "absent", *(word.swapcase() for word in rng.sample(WORDS, 3))]
        ):
            for home in (f"new-{lap}-{at}", "kept"):
                monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / home))
                with tierscope.open(db) as workspace:
                    threads = workspace.threads
                    hits = threads.search(text)
                    assert hits == [hit for t in threads.list() for hit in threads.search(text, thread=t)]
                    assert threads.search(text, limit=2) == hits[:2]
                    assert at or [hit.thread for hit in hits] == [holder]
                    for some in threads.list(limit=rng.randrange(3)):
                        workspace._parts.index.focus(Focus.on(some)).said(["any"], thread=some.id)


def test_first_hits_come_before_the_rest_is_indexed_and_stopping_keeps_them(db, monkeypatch):
    for thread in THREADS:
        talk(agent(db), "a zebra", thread=thread)
    children = psutil.Process().children()
    with tierscope.open(db) as workspace:
        with closing(workspace.threads.search_each("zebra")) as found:
            assert [hit.thread for hit in next(found)] == ["delta"]
            assert len(psutil.Process().children()) == len(children) + 2
        assert psutil.Process().children() == children
        index = workspace._parts.index
        assert [thread.id for thread in workspace.threads.list() if index.stamp_of(thread)] == ["delta"]


def test_a_search_outlasts_its_workers_and_its_index(db, monkeypatch):
    for thread in THREADS:
        talk(agent(db), "a zebra", thread=thread)
    parent, read = os.getpid(), skims.of_history
    monkeypatch.setattr(skims, "of_history", lambda *given: read(*given) if os.getpid() == parent else 1 / 0)
    with tierscope.open(db) as workspace:
        found = workspace.threads.search_each("zebra")
        first = [*next(found), *next(found)]
        workspace._parts.index.clear()
        assert len(first) + sum(map(len, found)) == len(THREADS)
