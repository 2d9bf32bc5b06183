"""Which messages an edit, a repair or a compaction touches, as LangGraph reads them back."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

import tierscope
from support import graphs
from tierscope_core.errors import InvalidInput, NotFound, Refused


def user(text, **more):
    return HumanMessage(text, id=text, **more)


def asks(*calls):
    return AIMessage(
        "asks", id="asks", tool_calls=[{"name": "look", "args": {}, "id": call} for call in calls]
    )


def result(call):
    return ToolMessage(f"result {call}", tool_call_id=call, id=f"result {call}")


@pytest.fixture
def after(tmp_path):
    """Store the messages, apply a plan, and return what the agent then has."""

    def run(messages, make):
        graph = graphs.agent(tmp_path / "a.db", agent=lambda _: {})
        graph.invoke({"messages": messages}, graphs.config())
        with tierscope.open(tmp_path / "a.db") as ws:
            ws.apply(make(ws.plan.threads))
        return graph.get_state(graphs.config()).values["messages"]

    return run


def texts(messages):
    return [message.content for message in messages]


def test_removing_a_result_takes_its_call_and_the_other_results(after):
    messages = [user("q"), asks("a", "b"), result("a"), result("b"), user("next")]
    assert texts(after(messages, lambda plans: plans.remove("t", "result b"))) == ["q", "next"]


def test_repair_answers_in_place_moves_a_late_result_and_drops_a_stray(after):
    messages = [user("q"), asks("a", "b", "c"), result("a"), user("next"), result("c"), result("z")]
    found = after(messages, lambda plans: plans.repair("t"))
    assert [getattr(m, "tool_call_id", None) for m in found] == [None, None, "a", "b", "c", None]
    assert [m.status for m in found[2:5]] == ["success", "error", "success"]
    assert found[4].content == "result c"


def test_compact_keeps_instructions_pins_and_whole_exchanges(after):
    pinned = user("pinned", additional_kwargs={"pinned": True})
    messages = [SystemMessage("rules"), user("My id is 42."), asks("a"), result("a"), pinned, user("last")]
    found = texts(after(messages, lambda plans: plans.compact("t", keep=1, pin=["result a"])))
    assert "My id is 42." in found.pop(1)
    assert found == ["rules", "asks", "result a", "pinned", "last"]


def test_an_edit_keeps_an_image(after):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    found = after(
        [HumanMessage([image, {"type": "text", "text": "Old"}])], lambda plans: plans.edit("t", "#1", "New")
    )
    assert texts(found) == [[image, {"type": "text", "text": "New"}]]


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda plans: plans.edit("t", "missing", "x"), NotFound),
        (lambda plans: plans.prune("t", keep=0), InvalidInput),
        (lambda plans: plans.rollback("t", "missing"), NotFound),
    ],
)
def test_bad_input_is_named(after, make, error):
    with pytest.raises(error):
        after([user("q")], make)


def test_a_thread_that_looks_mid_run_needs_force_and_is_skipped_by_a_prune_of_all(tmp_path):
    path = tmp_path / "a.db"
    graphs.talk(graphs.agent(path), *["word " * 3000] * 4, thread="idle")
    graphs.talk(graphs.line(agent=graphs.echo).compile(graphs.saver(path), interrupt_before=["agent"]), "Hi")
    with tierscope.open(path) as ws:
        with pytest.raises(Refused, match="--force"):
            ws.plan.threads.delete("t")
        plan = ws.plan.threads.prune(keep=1, vacuum=True)
        assert any("t looks mid-run" in warning for warning in plan.warnings)
        assert ws.apply(plan).reclaimed > plan.frees / 2 > 0
        assert {t.id: t.snapshots for t in ws.threads.list()} == {"idle": 1, "t": 2}
        ws.apply(ws.plan.threads.delete("t", force=True))
        assert [t.id for t in ws.threads.list()] == ["idle"]
