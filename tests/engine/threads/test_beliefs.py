import math
from typing import Any

import pytest
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, StateGraph

import tierscope
from support import graphs
from support.cli import run, run_json

SURE, TOSS = {"a": 0.99, "b": 0.01}, {"a": 0.5, "b": 0.5}


class State(graphs.Chat, total=False):
    where: Any
    tracker: Any
    usage: Any
    laps: int


@pytest.fixture
def store(tmp_path):
    return tmp_path / "agent.db"


def play(store, updates, speaks=True):
    waiting = iter(updates)
    graph = graphs.agent(store, State, think=lambda state: next(waiting))
    for _ in updates:
        graph.invoke({"messages": [HumanMessage("go")] if speaks else []}, graphs.config())
    return graph


def beliefs(store, *args):
    return run_json("beliefs", "t", "-s", store, *args)


def uniform(count):
    return {"where": dict.fromkeys("abcdefgh"[:count], 1 / count)}


@pytest.mark.parametrize("speaks", [True, False])
def test_each_turn_has_its_entropy_gate_and_jump(store, speaks):
    play(store, [uniform(8), uniform(4), uniform(2), {"where": {"a": 0.0, "b": 1.0}}], speaks)
    assert [(row["turn"], row["entropy"], row["jump"], row["gate"]) for row in beliefs(store)] == [
        (1, 3, 0, "full"),
        (2, 2, -1, "compact"),
        (3, 1, -1, "compact"),
        (4, 0, -1, "no-model"),
    ]
    assert beliefs(store)[-1]["top"] == "b"


@pytest.mark.parametrize("speaks", [True, False])
@pytest.mark.parametrize("idle", [{}, {"where": SURE}])
def test_a_confident_belief_goes_stale_until_evidence_comes(store, speaks, idle):
    play(store, [{"where": SURE}, *[idle] * 5, {"where": {"a": 0.98, "b": 0.02}}], speaks)
    assert [row["stale"] for row in beliefs(store)] == [False] * 5 + [True, False]


@pytest.mark.parametrize(("held", "idle", "found"), [(SURE, 5, 1), (SURE, 4, 0), (TOSS, 9, 0)])
def test_doctor_flags_only_a_belief_that_is_both_confident_and_old(store, held, idle, found):
    play(store, [{"where": held}, *[{}] * idle])
    with tierscope.open(store) as workspace:
        findings = [finding for finding in workspace.doctor().findings if finding.check == "stale-belief"]
    assert [(finding.subject, finding.turn) for finding in findings] == [("t", 6)] * found


def test_a_loop_within_one_run_has_a_row_for_each_lap(store):
    builder = StateGraph(State).add_node("lap", lambda s: {"laps": s["laps"] + 1, **uniform(s["laps"] + 2)})
    builder.add_edge(START, "lap").add_conditional_edges("lap", lambda s: "lap" if s["laps"] < 3 else END)
    builder.compile(graphs.saver(store)).invoke({"laps": 0, **uniform(8)}, graphs.config())
    assert [row["entropy"] for row in beliefs(store)] == pytest.approx([1, math.log2(3), 2])


def test_an_abandoned_branch_is_left_out(store):
    graph = play(store, [uniform(8), uniform(4)])
    graph.update_state(
        graphs.config(checkpoint_id=beliefs(store)[0]["snapshot"], checkpoint_ns=""), uniform(2)
    )
    assert [(row["turn"], row["entropy"]) for row in beliefs(store)] == [(1, 1)]


def test_a_nested_map_is_found_among_counters(store):
    play(store, [{"tracker": {"room": TOSS}, "usage": {"retries": 1, "errors": 0}}])
    assert beliefs(store)[0]["channel"] == "tracker.room"


def test_named_weights_are_normalised(store):
    play(store, [{"usage": {"x": 3, "y": 1}}])
    assert "Its keys are: usage" in run("beliefs", "t", "-s", store, exits=1).stderr
    assert beliefs(store, "--channel", "usage")[0]["probabilities"] == {"x": 0.75, "y": 0.25}


@pytest.mark.parametrize(
    ("update", "args", "cause"),
    [
        ({"where": TOSS, "tracker": SURE}, [], "Several state keys"),
        ({"where": {"a": -1, "b": 2}}, ["--channel", "where"], '"a" is negative'),
        ({"where": {"a": math.nan}}, ["--channel", "where"], "not a finite number"),
        ({"where": {"a": 0}}, ["--channel", "where"], "add up to 0"),
        ({"where": "attic"}, ["--channel", "where"], "not a map"),
        ({"where": TOSS}, ["--channel", "were"], 'no value for "were"'),
    ],
)
def test_what_is_no_belief_is_refused_with_the_cause(store, update, args, cause):
    play(store, [update])
    assert cause in run("beliefs", "t", "-s", store, *args, exits=1).stderr


def test_thresholds_come_from_the_settings(store):
    play(store, [uniform(2), {}, uniform(4)])
    store.with_name("tierscope.yaml").write_text(
        "beliefs: {no_model_below: 1.5, compact_up_to: 1.8, stale_after: 1}"
    )
    assert [(row["gate"], row["stale"]) for row in beliefs(store)] == [
        ("no-model", False),
        ("no-model", True),
        ("full", False),
    ]
    assert "stale for 1" in run("beliefs", "t", "-s", store).stdout
