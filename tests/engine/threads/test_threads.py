"""Turns, search, diffs and exports, on threads that real graphs wrote."""

import json
import operator
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage

import tierscope
from support.graphs import agent, config, echo, talk
from tierscope_core.settings import ThreadOwner


@pytest.fixture
def db(tmp_path):
    return tmp_path / "a b#c?d%20東京.db"


def keep_two(state):
    return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-2]], "summary": "They talked."}


def summarise_as_user(state):
    if len(state["messages"]) < 5:
        return {}
    return {
        "messages": [
            RemoveMessage(id="__remove_all__"),
            HumanMessage("Earlier: a chat."),
            state["messages"][-1],
        ]
    }


@pytest.mark.parametrize("compact", [keep_two, summarise_as_user])
def test_turns_count_removed_messages_but_not_summaries(db, compact):
    talk(agent(db, compact=compact, agent=echo), "one RF-1", "two", "three", "four")
    with tierscope.open(db) as workspace:
        history = workspace.threads.timeline("t")
        first, last = workspace.threads.context("t", 1), workspace.threads.context("t")
        (hit,) = workspace.threads.search("rf-1")
    assert [turn.message.text for turn in history.turns] == ["one RF-1", "two", "three", "four"]
    assert [part.text for part in first.parts if part.kind == "user"] == ["one RF-1"]
    assert (last.turn, last.parts[-1].text) == (4, "four")
    assert "RF-1" not in "".join(part.text for part in last.parts)
    assert (hit.status, hit.turn) == ("removed", 1)
    assert history.snapshot(hit.removed_in).compacted
    assert hit.message in [message.id for message in history.change(hit.snapshot).added]


def test_turns_are_found_when_only_the_end_of_each_run_is_saved(db):
    talk(agent(db), "one", "two", durability="exit")
    with tierscope.open(db) as workspace:
        assert [part.text for part in workspace.threads.context("t", 2).parts] == ["one", "Noted: 1", "two"]


def test_equal_messages_without_ids_under_another_key_are_separate_turns(db):
    class State(TypedDict):
        chat: Annotated[list, operator.add]

    graph = agent(db, State, agent=lambda state: {"chat": [{"role": "assistant", "content": "ok"}]})
    for _ in range(3):
        graph.invoke({"chat": [{"role": "user", "content": "yes"}]}, config())
    with tierscope.open(db) as workspace:
        assert workspace.threads.show("t").messages_channel == "chat"
        assert [part.turn for part in workspace.threads.context("t").parts] == [1, 1, 2, 2, 3]
        assert len(workspace.threads.search("yes")) == 3


def test_abandoned_branch_is_searched_but_is_no_turn(db):
    graph = agent(db)
    talk(graph, "one")
    fork = graph.get_state(config()).config
    talk(graph, "go to Porto")
    graph.invoke({"messages": [HumanMessage("go to Faro")]}, fork)
    with tierscope.open(db) as workspace:
        assert [turn.message.text for turn in workspace.threads.timeline("t").turns] == ["one", "go to Faro"]
        assert [hit.status for hit in workspace.threads.search("go to")] == ["present", "abandoned"]


def test_edited_message_is_one_hit_and_one_change(db):
    graph = agent(db)
    talk(graph, "flight at 9")
    original = graph.get_state(config()).values["messages"][0]
    graph.update_state(config(), {"messages": [HumanMessage("flight at 11", id=original.id)], "summary": "s"})
    with tierscope.open(db) as workspace:
        assert [hit.text for hit in workspace.threads.search("flight")] == ["flight at 11"]
        assert [hit.status for hit in workspace.threads.search("at 9")] == ["edited"]
        diff = workspace.threads.diff("t", None, "head")
    assert (diff.added, diff.removed) == ((), ())
    assert (diff.changed_from[0].text, diff.changed[0].text) == ("flight at 9", "flight at 11")
    assert diff.state == {"summary": {"after": "s"}}


def test_threads_and_hits_are_filtered_by_owner_and_time(db):
    graph = agent(db)
    talk(graph, "hello early", thread="ann-1", user_id="ann")
    between = datetime.now(UTC)
    talk(graph, "hello late", thread="bob-1", user_id=42)
    graph.update_state(config("bob-1"), {"summary": "edited with no owner in the config"})
    with tierscope.open(db) as workspace:
        threads = workspace.threads
        assert [(t.id, t.owner) for t in threads.list()] == [("bob-1", "42"), ("ann-1", "ann")]
        assert [t.id for t in threads.list(since=between)] == ["bob-1"]
        assert [t.id for t in threads.list(until=between.isoformat())] == ["ann-1"]
        assert [hit.text for hit in threads.search("HELLO", owner="ann")] == ["hello early"]
        assert [hit.text for hit in threads.search("hello", since=between)] == ["hello late"]
        assert len(threads.search("hello", limit=1)) == 1
        assert threads.get("ann").id == "ann-1"
        with pytest.raises(tierscope.AmbiguousId, match="bob-1"):
            threads.get("-1")


@pytest.mark.parametrize(
    ("where", "owner"),
    [
        (ThreadOwner(state_key="customer.id"), "c7"),
        (ThreadOwner(thread_pattern=r"^(\w+):"), "ann"),
        (ThreadOwner(metadata_key="tenant"), "acme"),
        (ThreadOwner(), None),
    ],
)
def test_settings_say_where_the_owner_is(db, where, owner):
    agent(db).invoke({"messages": ["hi"], "customer": {"id": "c7"}}, config("ann:1", tenant="acme"))
    with tierscope.open(db, settings=tierscope.Settings(owner=where)) as workspace:
        assert workspace.threads.list()[0].owner == owner
        assert len(workspace.threads.list(owner=owner or "ann")) == bool(owner)


def test_exports_keep_removed_messages_and_keep_text_as_text(db):
    awkward = "```\n![x](http://127.0.0.1/x) \x1b[31m \u202e"
    talk(agent(db, compact=keep_two, agent=echo), awkward, "two", "three")
    with tierscope.open(db) as workspace:
        document = workspace.threads.export("t")
        markdown = workspace.threads.export("t", "markdown")
    assert json.loads(document)["transcript"][0]["text"] == awkward
    assert not {"\x1b", "\u202e"} & set(document)
    assert f"````text\n{awkward}\n````" in markdown


def test_a_rebuilt_context_is_counted_and_explains_the_reported_difference(db):
    def reply(state):
        usage = {"input_tokens": 100, "output_tokens": 1, "total_tokens": 101}
        return {
            "messages": [AIMessage("ok", usage_metadata=usage, response_metadata={"model_name": "gpt-4o"})]
        }

    talk(agent(db, agent=reply), "hello world", "hello world")
    with tierscope.open(db) as workspace:
        context, usage = workspace.threads.context("t"), workspace.threads.usage("t")
        other = workspace.threads.context("t", model="home-made")
        with pytest.raises(tierscope.NotFound, match="1 to 2"):
            workspace.threads.context("t", 3)
    assert [part.tokens for part in context.parts] == [2, 1, 2]
    assert (context.tokens, context.exact, context.reported_tokens, context.window) == (
        5,
        False,
        100,
        128_000,
    )
    assert context.cost == pytest.approx(100 * 2.5e-6)
    assert "95 more" in context.notes[0]
    assert [(turn.tokens, turn.history_tokens) for turn in usage.turns] == [(2, 0), (5, 3)]
    assert usage.input_tokens == 200
    assert (other.exact, other.window, other.cost) == (False, None, None)


def test_context_of_a_turn_is_its_last_request_and_names_the_tools(langgraph_fixture):
    fixture = langgraph_fixture()
    with tierscope.open(fixture.path) as workspace:
        context = workspace.threads.context(fixture.thread("tools"))
        head = workspace.threads.show(fixture.thread("tools"))
    assert context.parts[-1].message == head.messages[-2].id
    assert context.reported_tokens == head.messages[-1].usage.input_tokens
    assert {part.name for part in context.parts if part.kind.startswith("tool")} == {"weather"}
