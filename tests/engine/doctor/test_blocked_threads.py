"""Faults that spoil every later request. Each fix is run as printed, and the agent then goes on."""

import base64
import operator
import random
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage
from langgraph.graph import MessagesState

from support.cli import run, run_json
from support.doctor import alarms, examine, found, mend, searching
from support.graphs import agent, config, echo, line, saver, talk
from support.next_turns import Listener, head, turns, write
from tierscope.threads.summaries import is_failure
from tierscope_core.settings import DoctorSettings

SAID = ["Hi", "yes", "Book a boat", "yes", "yes", "Thanks"]


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


@pytest.fixture
def db(tmp_path):
    return tmp_path / "agent.db"


def noted(state):
    return {"messages": [AIMessage("Noted.")]}


def run_fixes(db, **settings):
    for finding in examine(db, **settings).findings:
        if finding.fix:
            mend(finding)


def texts(db):
    return [message.text for message in head(db).messages]


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("cause", ["subgraph", "subgraph with ids", "node", "client", "window", "questions"])
def test_copies_of_the_history_go_and_what_the_user_really_repeated_stays(db, cause, durability):
    nested = line(Appending, answer=noted).compile()
    graph = {
        "subgraph": agent(db, Appending, answer=nested),
        "node": agent(
            db, Appending, answer=lambda state: {"messages": [*state["messages"], AIMessage("Noted.")]}
        ),
    }.get(cause.split()[0]) or agent(db, answer=noted)
    kept = []
    for number, text in enumerate(SAID):
        resent = {"client": kept, "window": kept[-4:], "questions": kept[::2]}.get(cause, [])
        new = HumanMessage(text, id=f"m{number}" if "ids" in cause else None)
        graph.invoke({"messages": [*resent, new]}, config(), durability=durability)
        kept += [("user", text), ("assistant", "Noted.")]
    assert [alarm[0] for alarm in alarms(db)] == ["repeated-messages"]
    run_fixes(db)
    assert texts(db) == [text for _, text in kept]
    assert not examine(db).findings


@pytest.mark.parametrize("schema", [Appending, MessagesState])
def test_copies_are_found_in_a_thread_that_has_been_pruned(db, schema):
    graph, kept = agent(db, schema, answer=noted), []
    for text in SAID:
        graph.invoke({"messages": [*kept, ("user", text)]}, config())
        kept += [("user", text), ("assistant", "Noted.")]
    write(db, "prune", keep=1)
    run_fixes(db)
    assert texts(db) == [text for _, text in kept]


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("schema", [Appending, MessagesState])
def test_people_who_repeat_themselves_are_no_fault(db, schema, durability):
    graph, rng = agent(db, schema, answer=noted), random.Random(7)
    talk(graph, *turns(3) * 4, "New", thread="cycle", durability=durability)
    talk(graph, *["Hi"] * 9, "New", durability=durability)
    talk(graph, *rng.choices(["yes", "no", "go on"], k=15), thread="random", durability=durability)
    graph.invoke(
        {"messages": [HumanMessage("Hi"), HumanMessage("And this")]}, config(), durability=durability
    )
    talk(agent(db, schema, answer=searching("Found.")), "Look", "Look", thread="tools", durability=durability)
    assert not found(db, "repeated-messages")
    run("threads", "prune", "--keep", "1", "-s", db, "--yes")
    assert not found(db, "repeated-messages")


def strict(model):
    def answer(state):
        if any(m.type == "ai" and not (m.text.strip() or m.tool_calls) for m in state["messages"]):
            raise ValueError("400: an assistant message is blank")
        return {"messages": [model.invoke(state["messages"])]}

    return answer


@pytest.mark.parametrize(
    ("content", "inside"),
    [
        ("", True),
        (" \n", False),
        ([{"type": "text", "text": ""}], False),
        ([{"type": "thinking", "thinking": "Hm"}], False),
    ],
)
def test_an_empty_reply_is_filled_and_no_later_fix_brings_it_back(db, content, inside):
    model = Listener(script=[AIMessage("Hello"), AIMessage(content)])
    node = line(MessagesState, answer=strict(model)).compile(checkpointer=True) if inside else strict(model)
    graph = agent(db, answer=node)
    talk(graph, "Hi", "A banned topic")
    assert found(db, "empty-reply")["t"].severity == "warning"
    with pytest.raises(ValueError, match="blank"):
        talk(graph, "Still there?")
    assert found(db, "empty-reply")["t"].severity == "error"
    run_fixes(db)
    run_fixes(db)
    talk(graph, "Next")
    assert model.heard[:4] == ["Hi", "Hello", "A banned topic", "(No reply was given.)"]
    assert not examine(db).findings


def test_a_reply_that_holds_a_call_or_sound_is_not_empty_and_an_accepted_one_is_a_note(db):
    extras = [{"function_call": {"name": "look", "arguments": "{}"}}, {"audio": {"id": "a1"}}]
    model = Listener(script=[AIMessage("", additional_kwargs=extra) for extra in extras])
    graph = agent(db, answer=lambda state: {"messages": [model.invoke(state["messages"])]})
    talk(graph, *turns(2))
    assert not examine(db).findings
    model.script = [AIMessage("")]
    talk(graph, *turns(2))
    assert [(f.check, f.severity) for f in examine(db).findings] == [("empty-reply", "info")]


def summarising(kind, db, model, summariser):
    if kind == "middleware":
        middleware = SummarizationMiddleware(summariser, trigger=("messages", 5), keep=("messages", 1))
        return create_agent(model, middleware=[middleware], checkpointer=saver(db))
    if kind == "deep":
        from deepagents.backends import StateBackend
        from deepagents.middleware import SummarizationMiddleware as Deep

        middleware = Deep(summariser, backend=StateBackend(), trigger=("messages", 5), keep=("messages", 1))
        return create_agent(model, middleware=[middleware], checkpointer=saver(db))

    def summarise(state):
        if len(old := state["messages"][:-1]) < 4:
            return {}
        return {"summary": summariser.invoke(old).text, "messages": [RemoveMessage(m.id) for m in old]}

    def answer(state):
        return {"messages": [model.invoke([SystemMessage(state.get("summary", "")), *state["messages"]])]}

    return agent(db, summarise=summarise, answer=answer)


@pytest.mark.parametrize("kind", ["middleware", "deep", "state key"])
def test_a_failed_summary_is_written_again_from_what_it_replaced(db, kind):
    model, failure = Listener(), "Error code: 429 - too many requests"
    graph = summarising(
        kind, db, model, Listener(script=[AIMessage("Her locker is 4471."), AIMessage(failure)])
    )
    talk(graph, "My locker is 4471.", "Hello", "I am allergic to shellfish.")
    assert not alarms(db)
    talk(graph, "Book dinner.", "Thanks")
    assert [alarm[0] for alarm in alarms(db)] == ["failed-summary"]
    run_fixes(db)
    assert not alarms(db)
    talk(graph, "What should I avoid?")
    heard = " ".join(model.heard)
    assert ("4471" in heard, "shellfish" in heard, failure in heard) == (True, True, False)


def test_no_fix_is_offered_for_a_failed_summary_whose_messages_are_gone(db):
    summariser = Listener(script=[AIMessage("Error generating summary: timed out")])
    talk(summarising("middleware", db, Listener(), summariser), *turns(3))
    write(db, "prune", keep=1)
    assert found(db, "failed-summary")["t"].fix is None
    assert "no snapshot has" in write(db, "repair").warnings[0]


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Here is a summary of the conversation to date:\n\nError generating summary: 503", True),
        ("Here is a summary of the conversation to date:\n\n", True),
        ("Previous conversation was too long to summarize.", True),
        ("A condensed summary follows:\n\n<summary>\nopenai.APITimeoutError: slow\n</summary>", True),
        ("[Summarization failed]", True),
        ("Could not generate a summary.", True),
        ('{"error": {"message": "overloaded"}}', True),
        ("I'm sorry, but I can't help with that.", True),
        ("Summary of the conversation: Failed logins were traced to a typo.", False),
        ("Summary: unable to pay, the user asked for more time.", False),
        ("Error 504 at the checkout was reported, and a refund promised.", False),
        ("The user asked why the summary failed to load.", False),
        ("KeyError: 'id' is what the user sees.", False),
    ],
)
def test_an_error_is_told_from_a_summary_about_one(text, failed):
    assert is_failure(text, ["I get this: KeyError: 'id' is what the user sees."]) == failed


def test_a_state_key_that_sums_up_something_else_may_hold_an_error(db):
    state = TypedDict("state", {**MessagesState.__annotations__, "build_summary": str})
    talk(agent(db, state, build=lambda _: {"build_summary": "Error: 3 tests failed"}, answer=echo), *turns(2))
    assert not examine(db).findings


def test_trimming_is_not_blamed_on_a_summariser(db):
    def trim(state):
        return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-1]]}

    talk(agent(db, trim=trim, answer=echo), "My order is RF-48213.", "Thanks")
    said = run("doctor", "-s", db, exits=3).output
    assert "RF-48213" in said
    assert "summar" not in said


def picture(seed):
    return base64.b64encode(random.Random(seed).randbytes(60_000)).decode()


@pytest.mark.parametrize("key", ["messages", "customer"])
def test_a_few_heavy_snapshots_are_bloat_and_the_heavy_key_is_named(db, key):
    def look(state):
        data = picture(len(state["messages"]))
        image = HumanMessage([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}])
        return {key: [image] if key == "messages" else {"scan": data * 2}}

    talk(agent(db, look=look, answer=echo), *turns(4))
    tuned = DoctorSettings(checks={"bloat": {"info_mb": 0.1, "warning_mb": 1}})
    finding = found(db, "bloat", doctor=tuned)["t"]
    assert (finding.severity, f'"{key}"' in finding.message) == ("warning", True)
    mend(finding)
    assert not found(db, "bloat", doctor=tuned)


def test_no_prune_is_offered_where_the_weight_is_in_writes_that_must_stay(db):
    from langgraph.channels import DeltaChannel

    files = DeltaChannel(lambda held, writes: [*held, *(name for write in writes for name in write)])
    state = TypedDict("state", {**MessagesState.__annotations__, "files": Annotated[list, files]})
    talk(agent(db, state, save=lambda _: {"files": [picture(1) * 4]}, answer=echo), *turns(4))
    finding = found(db, "bloat", doctor=DoctorSettings(checks={"bloat": {"info_mb": 0.1, "warning_mb": 1}}))[
        "t"
    ]
    assert ('"files"' in finding.message, finding.fix) == (True, None)


def test_huge_values_are_cut_on_screen_near_what_changed_and_are_whole_in_json(db):
    data = picture(0)

    def look(state):
        said = state["messages"][-1].text
        return {
            "customer": {"scan": data, "note": said},
            "messages": [AIMessage(f"{data} recognised {said}")],
        }

    talk(agent(db, look=look), "first", "second")
    for command, wanted in (
        ("show t", "in all"),
        ("diff t head", '"second"'),
        ("search recognised", "recognised second"),
    ):
        shown = run("threads", *command.split(), "-s", db).output
        assert len(shown) < 25_000
        assert wanted in shown
    assert run_json("threads", "show", "t", "-s", db)["state"]["customer"]["scan"] == data
