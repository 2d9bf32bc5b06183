import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

import tierscope
from support.graphs import agent, config, line, talk
from support.recording import SYSTEM, Model, recorded, responder, say, texts
from tierscope.recorder import Recorder


@pytest.fixture
def recorder(tmp_path):
    with Recorder(tmp_path / "requests.db") as recorder:
        yield recorder


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_each_turn_shows_what_the_model_received(tmp_path, recorder, durability):
    model = Model()
    say(agent(tmp_path / "c.db", agent=responder(model)), recorder, "a", "yes", "yes", durability=durability)
    with tierscope.open(tmp_path) as workspace:
        contexts = [workspace.threads.context("t", turn) for turn in (1, 2, 3)]
        assert [thread.source for thread in workspace.threads.list()] == [str(tmp_path / "c.db")]
        assert {source.kind: source.tiers for source in workspace.status().sources}["recording"] == (1,)
        usage = workspace.threads.usage("t")
    assert [texts(context) for context in contexts] == model.seen
    assert [(c.origin, c.reported_tokens) for c in contexts] == [("recorded", n) for n in (101, 102, 103)]
    assert [(part.kind, part.name) for part in contexts[0].parts[:2]] == [
        ("system", None),
        ("tools", "find_order"),
    ]
    assert [[part.text for part in context.trimmed] for context in contexts] == [[], [], ["a", "Reply 1"]]
    assert [turn.tokens for turn in usage.turns] == [context.tokens for context in contexts]
    assert usage.turns[0].history_tokens == 0


def test_async_streaming_in_a_subgraph_is_tied_to_its_turn(tmp_path, recorder):
    model = Model()

    async def respond(state):
        return {"messages": [await model.ainvoke(state["messages"][-1:])]}

    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "c.db")) as saver:
            graph = line(inner=line(agent=respond).compile()).compile(checkpointer=saver)
            for text in ("one", "two"):
                inputs = {"messages": [HumanMessage(text)]}
                async for _ in graph.astream(inputs, recorded(recorder), stream_mode="messages"):
                    pass

    asyncio.run(run())
    recorder.close()
    with tierscope.open(tmp_path) as workspace:
        context = workspace.threads.context("t")
        assert workspace.threads.recorded("t")[-1].snapshot == context.snapshot
    assert (texts(context), context.reply, context.reported_tokens) == (["two"], "Reply 2", 102)


def test_a_turn_without_a_recording_is_reconstructed_and_says_so(tmp_path, recorder):
    graph = agent(tmp_path / "c.db", agent=responder(Model()))
    talk(graph, "same")
    say(graph, recorder, "same")
    with tierscope.open(tmp_path) as workspace:
        first, second = (workspace.threads.context("t", turn) for turn in (1, 2))
    assert (first.origin, second.origin) == ("reconstructed", "recorded")
    assert any("recording" in note for note in first.notes)


def test_a_summariser_after_the_reply_is_not_the_turns_request(tmp_path, recorder):
    model = Model()

    def summarise(state):
        return {"summary": model.invoke([*state["messages"], HumanMessage("Sum up")]).content}

    say(agent(tmp_path / "c.db", agent=responder(model), summarise=summarise), recorder, "one", "two")
    for source in (tmp_path, tmp_path / "requests.db"):
        with tierscope.open(source) as workspace:
            context = workspace.threads.context("t")
            assert (context.turn, texts(context)) == (2, model.seen[2])
            assert workspace.threads.usage("t").turns[0].requests == 2


def test_an_abandoned_branchs_request_is_not_shown(tmp_path, recorder):
    graph = agent(tmp_path / "c.db", agent=responder(Model()))
    say(graph, recorder, "one")
    fork = graph.get_state(config()).config["configurable"]["checkpoint_id"]
    say(graph, recorder, "two")
    talk(graph, "two", checkpoint_id=fork)
    with tierscope.open(tmp_path) as workspace:
        assert workspace.threads.context("t", 2).origin == "reconstructed"


def test_a_failed_call_is_shown_and_no_secret_is_stored(tmp_path, recorder):
    graph = agent(tmp_path / "c.db", agent=responder(Model()))
    with pytest.raises(TimeoutError):
        say(graph, recorder, "crash", api_token="sk-config-secret", userId="ann")
    recorder.close()
    assert b"-secret" not in (tmp_path / "requests.db").read_bytes()
    with tierscope.open(tmp_path) as workspace:
        context = workspace.threads.context("t")
        assert workspace.threads.recorded("t")[0].owner == "ann"
    assert texts(context) == [SYSTEM, "crash"]
    assert "The call failed with TimeoutError." in context.notes


@pytest.mark.parametrize("window", [1, 3, 99])
@pytest.mark.parametrize("with_replies", [True, False])
def test_another_frameworks_thread_is_listed_with_its_turns(tmp_path, recorder, window, with_replies):
    talk(agent(tmp_path / "c.db"), "hello", thread="other")
    said, sent = [], []
    for number, text in enumerate(["hi", "yes", "no", "yes", "bye"]):
        said.append({"role": "user", "content": text})
        sent.append([message["content"] for message in said[-window:]])
        reply = f"Answer {number}"
        recorder.record("own", said[-window:], reply=reply if with_replies else None, owner="ann")
        said.append({"role": "assistant", "content": reply})
    recorder.close()
    with tierscope.open(tmp_path) as workspace:
        assert [(t.id, t.owner) for t in workspace.threads.list()] == [("own", "ann"), ("other", None)]
        assert [texts(workspace.threads.context("own", turn)) for turn in range(1, 6)] == sent
        assert [(hit.thread, hit.turn) for hit in workspace.threads.search("bye")] == [("own", 5)]


def test_requests_recorded_by_hand_are_tied_by_text_and_time(tmp_path, recorder):
    def respond(state):
        count = len(state["messages"])
        recorder.record("t", [("user", "yes")], system=f"{count} so far", usage={"prompt_tokens": count})
        return {"messages": [AIMessage("Fine")]}

    talk(agent(tmp_path / "c.db", agent=respond), "yes", "yes", "yes")
    recorder.close()
    with tierscope.open(tmp_path) as workspace:
        assert [workspace.threads.context("t", n).reported_tokens for n in (1, 2, 3)] == [1, 3, 5]
