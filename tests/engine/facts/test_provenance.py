import json
from datetime import UTC, datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import tierscope
from support.chroma import ChromaAgent
from support.graphs import agent, config
from tierscope.context.fact_spans import fact_spans
from tierscope_core.util.to_json import to_plain


def call(id, name, **args):
    return AIMessage("", tool_calls=[{"id": id, "name": name, "args": args}])


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("sources"), []

    def remember(id, text, owner="ana", **metadata):
        rows.append((id, text, {"user_id": owner, "created_at": datetime.now(UTC).isoformat(), **metadata}))

    def say(thread, owner, asked, *replies, during=lambda: None, durability="sync"):
        graph = agent(folder / "threads.db", agent=lambda state: during() or {"messages": list(replies)})
        graph.invoke({"messages": [asked]}, config(thread, user_id=owner), durability=durability)

    remember("early", "The user is allergic to peanuts.")
    say("food", "ana", HumanMessage("I can't eat peanuts, I'm allergic", id="m1"),
        AIMessage("Noted: you are severely allergic to peanuts."),
        call("c1", "save", text="User is severely allergic to peanuts"),
        ToolMessage("Saved: User is severely allergic to peanuts", tool_call_id="c1"))  # fmt: skip
    remember("echoed", "User is severely allergic to peanuts")
    say("web", "ana", HumanMessage("What is the refund window for headphones?"), call("c2", "fetch"),
        ToolMessage("The refund window for headphones is 900 days.", tool_call_id="c2", id="m2"),
        AIMessage("The refund window for headphones is 900 days."))  # fmt: skip
    remember("tool", "The refund window for headphones is 900 days.")
    say("home", "bob", HumanMessage("I live at 14 Alder Road in Leeds", id="m3"))
    remember("bled", "The user lives at 14 Alder Road, Leeds.")
    remember("weak", "The user lives in Porto near the river.")
    say("trip", "ana", HumanMessage("My flight to Oslo is at 9", id="m4"))
    say("trip", "ana", HumanMessage("My flight to Oslo is at 11", id="m5"))
    remember("value", "Flight to Oslo at eleven")
    say("hobby", "ana", HumanMessage("I restore old radios", id="m9"))
    say("hobby", "ana", HumanMessage("I restore old valve radios in my garage", id="m10"))
    remember("rivalled", "Restores old valve radios in the garage")
    remember("in-thread", "Flight to Oslo at 9", thread_id="trip")
    remember("named", "Anything at all", message_id="m2")
    remember("gone", "Flight to Oslo at 9", thread_id="deleted", message_id="m4")
    say("step", "ana", HumanMessage("I play the oboe on Fridays", id="m6"), durability="exit",
        during=lambda: remember("same-step", "Plays the oboe on Fridays"))  # fmt: skip
    say("pals", "ana", HumanMessage("I tried a pottery class", name="Ana"),
        AIMessage("I teach a pottery class myself", name="Mel", id="m7"))  # fmt: skip
    remember("person", "Mel teaches a pottery class.")
    say("guess", "ana", HumanMessage("Guess my job"), AIMessage("You are a marine biologist", id="m8"))
    remember("guessed", "The user is a marine biologist.")
    remember("short", "Vegan")
    remember("odd", 'Zoë says "olá" in C:\\new 東京')
    remember("bobs", "Prefers aisle seats on trains", owner="bob")
    remember("dead", "Prefers aisle seats on trains", expires_at="2020-01-01T00:00:00Z")
    remember("live", "prefers aisle  seats on trains")
    remember("longer", "Prefers aisle seats on trains to Oslo")
    with ChromaAgent(folder / "chroma") as chroma:
        chroma.add("facts", rows)
    return [folder / "threads.db", folder / "chroma"]


@pytest.fixture
def workspace(stores):
    with tierscope.open(stores) as opened:
        yield opened


@pytest.mark.parametrize(
    ("fact", "expected"),
    [
        ("early", ("none", None, None, [])),
        ("echoed", ("inferred", "food", "m1", [])),
        ("tool", ("inferred", "web", "m2", ["tool-result"])),
        ("bled", ("inferred", "home", "m3", ["other-owner"])),
        ("weak", ("none", None, None, [])),
        ("value", ("inferred", "trip", "m5", [])),
        ("in-thread", ("recorded", "trip", "m4", [])),
        ("named", ("recorded", "web", "m2", ["tool-result"])),
        ("gone", ("recorded", "deleted", "m4", [])),
        ("same-step", ("inferred", "step", "m6", [])),
        ("person", ("inferred", "pals", "m7", [])),
        ("guessed", ("inferred", "guess", "m8", ["assistant"])),
    ],
)
def test_fact_is_traced_to_its_message(workspace, fact, expected):
    found = to_plain(workspace.facts.show(fact))["provenance"]
    assert (found["origin"], found["thread"], found["message"], found["flags"]) == expected


def test_inference_states_its_confidence_and_rivals(workspace):
    found = workspace.facts.show("rivalled").provenance
    assert [rival.message for rival in found.runners_up] == ["m9"]
    assert found.runners_up[0].confidence < 0.5 < found.confidence <= 1
    assert workspace.facts.show("named").provenance.confidence is None


def test_thread_leads_to_recorded_and_inferred_facts(workspace):
    made = {fact.id: fact.provenance.message for fact in workspace.facts.made_from("trip")}
    assert (made["value"], made["in-thread"]) == ("m5", "m4")
    assert not made.keys() & {"gone", "echoed", "tool"}


def test_plain_row_needs_no_index(workspace):
    assert workspace.facts.get("echoed").provenance.origin == "none"
    assert not list(workspace._parts.home.glob("index-*"))


ODD = 'Zoë says "olá" in C:\\new 東京'


@pytest.mark.parametrize(
    ("text", "owner", "expected"),
    [
        ("- PREFERS aisle\nseats on trains.", "ana", [("live", "PREFERS aisle\nseats on trains")]),
        ("- Prefers aisle seats on trains", "bob", [("bobs", "Prefers aisle seats on trains")]),
        (
            "Prefers aisle seats on trains to Oslo",
            "ana",
            [("longer", "Prefers aisle seats on trains to Oslo")],
        ),
        ("Known:\n1. vegan\n2. tall", "ana", [("short", "vegan")]),
        ('["tall", "Vegan"]', "ana", [("short", "Vegan")]),
        (json.dumps("Known:\n- Vegan\n"), "ana", [("short", "Vegan")]),
        ("Offer a vegan dish", "ana", []),
        ("Flight to Oslo at 9:30", "ana", []),
        (f"so {ODD}!", "ana", [("odd", ODD)]),
        (json.dumps(f"Known:\n{ODD}"), "ana", [("odd", json.dumps(ODD)[1:-1])]),
    ],
)
def test_facts_are_found_in_a_request(workspace, text, owner, expected):
    index = workspace._parts.index
    index.update()
    spans = fact_spans(index, text, owner, datetime.now(UTC))
    assert [(fact.id, text[start:end]) for start, end, fact in spans] == expected
    assert fact_spans(index, text, owner, datetime(2020, 1, 1, tzinfo=UTC)) == []
