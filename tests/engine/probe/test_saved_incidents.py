"""`why --save-probe`: the scenario fails on the faulty agent, passes on the mended one, and always loads."""

import runpy
import shutil
from pathlib import Path
from random import Random

import pytest
import yaml

import tierscope
from support.cli import run, run_json
from support.demo import built_demo
from tierscope.probe.incident.check import Check
from tierscope.probe.incident.file import ScenarioFile
from tierscope.probe.incident.replay import Line
from tierscope.probe.incident.values import exact_values, key_word
from tierscope.probe.scenario import MAX_TURNS, load_scenarios
from tierscope.probe.script import make_script
from tierscope.recorder import Recorder

AGENT = Path(__file__).with_name("mendable.py")
DOG, ASK_DOG = "ana-1 Remember that my dog is Biscuit.", "ana-2 What is my dog?"
OTHERS = ["ana-3 Remember that my seat is 14C.", "ana-4 Remember that my drink is oolong."]
LONG_THREAD = [
    "ana-1 My locker code is 7731.",
    *["ana-1 Tell me a joke."] * 4,
    "ana-1 What is my locker code?",
]
OLD, NEW = (
    "ana-1 Remember that my manager is Alice Brandt.",
    "ana-3 Remember my manager is now Carlos Mendez.",
)
INCIDENTS = {
    "not-retrieved": ([DOG, ASK_DOG], "--expect", "my dog is Biscuit"),
    "ranked-out": ([DOG, *OTHERS, ASK_DOG], "--expect", "my dog is Biscuit"),
    "overwritten": ([DOG, OTHERS[0], ASK_DOG], "--expect", "my dog is Biscuit"),
    "not-promoted": ([OTHERS[1], "ana-2 What is my drink?"], "--expect", "User's drink is oolong"),
    "wrong-owner": (["bo-1 Remember that my town is Graz.", DOG, ASK_DOG], "--expect", "my dog is Biscuit"),
    "stale": ([OLD, NEW, "ana-2 What is my manager?"], "--wrong", "manager is Alice Brandt"),
    "old-copy": ([OLD, "ana-2 Hello.", NEW, "ana-2 What is my manager?"], "--wrong", "Alice Brandt"),
    "trimmed": (LONG_THREAD, "--expect", "locker code 7731"),
    "compacted": (LONG_THREAD, "--expect", "locker code 7731"),
    "bleed": ([DOG, "bo-1 What is my dog?"], "--wrong", "Your dog is Biscuit"),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def demo(tmp_path_factory):
    return built_demo(tmp_path_factory)


def play(fault, turns):
    """Each turn is a thread, named after its owner, and a message. Returns the last thread."""
    graph, recorder = runpy.run_path(AGENT)["create"](fault, fault), Recorder(f"{fault}/requests.db")
    for thread, _, text in (turn.partition(" ") for turn in turns):
        ids = {"thread_id": thread, "user_id": thread.partition("-")[0]}
        graph.invoke({"messages": [("user", text)]}, {"configurable": ids, "callbacks": [recorder]})
    recorder.close()
    return thread


def script_of(file):
    return make_script(load_scenarios([file])[0], "p", Random()).lines


def written(lines, check):
    file = ScenarioFile(lines, check, [])
    Path("saved.yaml").write_text(file.text("About: {it}\n", file.cuts), encoding="utf-8")
    return script_of("saved.yaml"), file.cuts


def test_each_scenario_fails_on_the_faulty_agent_and_passes_on_the_mended_one():
    for fault, (turns, *question) in INCIDENTS.items():
        found = run_json("why", play(fault, turns), *question, "-s", fault, "--save-probe", f"{fault}.yaml")
        assert fault in (found["verdict"], found["cause"])
        assert [line.text for line in script_of(f"{fault}.yaml")] == [t.partition(" ")[2] for t in turns]
    shutil.copy(AGENT, ".")
    Path("faults.txt").write_text(" ".join(INCIDENTS), encoding="utf-8")
    files = [f"{fault}.yaml" for fault in INCIDENTS]
    for agent, outcome, code in ("faulty", "missed", 3), ("mended", "passed", 0):
        report = run_json(
            "probe", *files, "--agent", f"mendable:{agent}", "--runs", 1, "-s", "mended", exits=code
        )
        outcomes = {each["name"]: each["results"][0]["outcome"] for each in report["scenarios"]}
        assert outcomes == dict.fromkeys(INCIDENTS, outcome)


def test_a_secret_is_masked_everywhere_and_drawn_anew_where_it_is_the_answer():
    turns = [
        "ana-1 My wifi password is hunter22x.",
        "ana-1 Yes, hunter22x. Use api_key=Zq81xx0p.",
        *LONG_THREAD[1:5],
    ]
    thread = play("trimmed", [*turns, "ana-1 What is my wifi password?"])
    result = run(
        "why", thread, "--expect", "wifi password hunter22x", "-s", "trimmed", "--save-probe", "x.yaml"
    )
    text, (first, *_, ask) = Path("x.yaml").read_text(encoding="utf-8"), script_of("x.yaml")
    assert "hunter22x" not in text
    assert "Zq81xx0p" not in text
    assert first.text == f"My wifi password is {ask.must[0]}."
    assert result.stderr.count("holds the user's own words") == 1


@pytest.mark.parametrize(
    ("question", "check", "warning"),
    [
        (["trail-food", "--expect", "allergic to peanuts"], {"must": "peanuts"}, "may avoid or repeat"),
        (["trip-porto", "--expect", "budget is $260"], {"must": "260"}, "cannot edit a message"),
        (["trip-hokkaido", "--expect", "my passport number"], {"abstain": True}, "abstentions"),
        (["price-match", "--turn", 2, "--wrong", "Daniel is a VIP"], {"must_not": "VIP"}, "tools or replies"),
        (
            ["refund-7731", "--turn", 13, "--wrong", "code WELCOME20"],
            {"must_not": "WELCOME20"},
            "No time passes",
        ),
        (
            ["refund-7731", "--turn", 12, "--wrong", "14 Alder Street, Portland"],
            {"must_any": ["Juniper", "Denver", "80205"], "must_not": ["Alder", "Portland"]},
            "No message is behind 1 fact",
        ),
        (["refund-7731", "--wrong", "14 Alder Street"], {"must_not": "Alder"}, "turn 15 would pass"),
    ],
)
def test_the_check_is_short_and_what_cannot_be_reproduced_is_said(demo, question, check, warning):
    result = run("why", *question, "-s", demo, "--save-probe", "x.yaml")
    ask = yaml.safe_load(Path("x.yaml").read_bytes())["steps"][-1]
    assert ask == {"ask": ask["ask"], **check}
    assert warning in result.stderr


def test_the_api_gives_the_files_text_and_json_stays_the_diagnosis(demo):
    question = "why", "team-daypacks", "--expect", "PO-55190", "-s", demo
    assert run_json(*question, "--save-probe", "x.yaml") == run_json(*question)
    with tierscope.open(demo) as workspace:
        text = workspace.probe_scenario(workspace.why("team-daypacks", expect="PO-55190"))
    assert text == Path("x.yaml").read_text(encoding="utf-8")


def test_a_refusal_leaves_the_file_and_the_stores_as_they_were():
    thread = play("sound", [DOG, ASK_DOG])
    Path("x.yaml").write_text("mine", encoding="utf-8")
    for flag, file, reason in (
        ("--wrong", "x.yaml", "as a sound agent would"),
        ("--expect", "sound/threads.db", "belongs to the store"),
        ("--expect", "missing/x.yaml", "Name another file with --save-probe"),
    ):
        result = run("why", thread, flag, "my dog is Biscuit", "-s", "sound", "--save-probe", file, exits=1)
        assert reason in result.stderr
    assert Path("x.yaml").read_text(encoding="utf-8") == "mine"
    assert sorted(path.name for path in Path().iterdir() if path.is_file()) == ["x.yaml"]


def test_any_text_comes_back_as_it_was_said():
    texts = [
        "{name} {{a}} {{b} { c.old } {",
        "- a: 'b' #c \"d\" \\n",
        "null",
        "~",
        "<<",
        " x ",
        "*a &b !c",
        "---",
    ]
    texts += [
        "a\r\n\tb\x00\x1b[2J\x7f\x85\xa0\u2028\u202e\ufeff\uffff\U000e0001",
        "我住在里斯本 שלום 🙂",
        "x" * 20_000,
    ]
    lines = [Line(text, "ana", "t\n\uffff: 1", 0, 1, is_key=True) for text in [*texts, "\ud800", " ", "?"]]
    (*told, _, ask), cuts = written(lines, Check(("{a}", "no"), ("007",)))
    assert [line.text for line in told] == [*texts, "?"]
    assert (ask.must_any, ask.must_not, cuts) == (("{a}", "no"), ("007",), [])


def test_a_huge_incident_is_cut_to_the_limits_and_keeps_its_evidence():
    filler = [Line(str(n), "ana", "t", 0, n) for n in range(2, 2100)]
    said = Line("語" * 200_000 + "It is RF-1. " + "語" * 200_000, "ana", "t", 0, 1, is_key=True)
    script, cuts = written([said, *filler, Line("Which?", "ana", "t", 0, 2100)], Check(("RF-1",)))
    assert (len(script), script[-1].text, len(cuts)) == (MAX_TURNS, "Which?", 2)
    assert "It is RF-1." in script[0].text


def test_a_scenario_returns_to_a_thread_and_an_owner():
    places = [("ana", "a"), ("bo", "b"), ("ana", "a"), ("ana", "c"), ("bo", "a")]
    script, _ = written([Line("Hi", *place, 0, 1) for place in places], Check(abstain=True))
    for ids, real in zip(
        zip(*((line.owner, line.thread) for line in script), strict=True),
        zip(*places, strict=True),
        strict=True,
    ):
        assert [*map(ids.index, ids)] == [*map(real.index, real)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("User is vegetarian", ["vegetarian"]),
        ("The user prefers window seats over aisle seats", ["window"]),
        ("User's favourite colour is teal", ["teal"]),
        ("Where do I live? Lisbon", ["Lisbon"]),
        ("I moved to São Paulo", ["Paulo"]),
        ("Mi hermana se llama Inés", ["Inés"]),
        ("Tax reference: UTR 88213", ["88213"]),
        ("detail: Loading dock closes at 4 pm", ["4"]),
        ("コーヒーはカフェインレス", ["カフェインレス"]),
        ("I have two kids", ["two"]),
        ("我的订单号是RF-48213。", ["RF-48213"]),
        ("我对花生过敏", ["过敏"]),
    ],
)
def test_the_telling_values_are_short_and_spelled_as_they_were_said(text, values):
    found = exact_values(text, "ana", bool) or [key_word(text, "ana", bool)]
    assert [value.text for value in found] == values
