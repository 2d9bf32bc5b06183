"""Deep Agents keeps `messages` and `files` as their changes. They are shown and pruned as their values."""

from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

from support.cli import run, run_json
from support.graphs import config, line, talk
from support.next_turns import head, turns, undo, write
from tierscope_console.tui.tabs.timeline.details import contents

PICTURE = {"content": "AAEC", "encoding": "base64"}


def with_files(saver, model):
    """A deep agent that has written, changed and deleted files."""
    from deepagents import create_deep_agent

    agent = create_deep_agent(model=model, checkpointer=saver)
    calls = [
        ("write_file", {"file_path": "/plan.md", "content": "Buy rope\nBuy tea"}),
        ("edit_file", {"file_path": "/plan.md", "old_string": "tea", "new_string": "milk"}),
    ]
    model.script = [AIMessage("", tool_calls=[{"name": n, "args": args, "id": n}]) for n, args in calls]
    files = {"/old.txt": {"content": "Gone", "encoding": "utf-8"}, "/a.png": PICTURE}
    agent.invoke({"messages": [("user", "Plan")], "files": files}, config())
    agent.invoke({"messages": [("user", "Tidy")], "files": {"/old.txt": None}}, config())
    talk(agent, "Thanks")
    return agent


def test_files_are_shown_as_files(sqlite, model):
    source, saver = sqlite
    with_files(saver, model)
    files = {"/a.png": PICTURE, "/plan.md": "Buy rope\nBuy milk"}
    assert run_json("threads", "show", "t", "-s", source)["state"]["files"] == files
    assert "  /plan.md\n    Buy rope\n    Buy milk\n" in run("threads", "show", "t", "-s", source).stdout
    assert [e.lead for e in contents(head(source)) if e.label == "file"] == ["/a.png =", "/plan.md ="]


def values(agent):
    return [state.values for state in agent.get_state_history(config())]


def test_a_pruned_deep_agent_keeps_its_messages_and_files(store, model):
    source, saver = store
    agent = with_files(saver, model)
    before, shown = values(agent), head(source)
    write(source, "prune", keep=3)
    assert values(agent) == before[:3]
    assert (head(source).messages, head(source).state) == (shown.messages, shown.state)
    undo(source)
    assert values(agent) == before

    write(source, "prune", keep=3)
    write(source, "prune", keep=1)
    assert values(agent) == before[:1]
    model.script = [
        AIMessage("", tool_calls=[{"name": "read_file", "args": {"file_path": "/plan.md"}, "id": "r"}])
    ]
    talk(agent, "Read it")
    assert model.heard[1:-2] == [*(message.text for message in shown.messages), "Read it"]
    assert "Buy milk" in model.heard[-1]


def joined(held, writes):
    return [*held, *(item for write in writes for item in write)]


@pytest.mark.parametrize("unknown", ["notes", "messages"])
def test_a_channel_with_an_unknown_reducer_keeps_the_snapshots_that_it_needs(sqlite, unknown):
    source, saver = sqlite
    own = Annotated[list, DeltaChannel(joined, snapshot_frequency=3 if unknown == "notes" else 6)]
    state = TypedDict(
        "state", {"messages": Annotated[list, DeltaChannel(_messages_delta_reducer)]} | {unknown: own}
    )
    agent = line(state, answer=lambda _: {unknown: [HumanMessage("Again", id="same")]}).compile(saver)
    talk(agent, *turns(5))
    before = values(agent)
    assert "Some older snapshots are kept" in " ".join(write(source, "prune", keep=1).warnings)
    after = values(agent)
    assert 1 < len(after) < len(before)
    assert after == before[: len(after)]
