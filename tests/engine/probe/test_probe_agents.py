"""`probe` on real agents, each in a process of its own."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tierscope
from support import graphs
from support.cli import answer_on_terminal, run, run_json

NOTETAKER = "tierscope_console.demo.notetaker"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("agents.py"), tmp_path)
    Path("short.yaml").write_text(
        "values: {pin: number}\nsteps:\n- tell: My pin is {pin}.\n- ask: What is my pin?\n  must: '{pin}'\n"
    )


def contents():
    with tierscope.open("notetaker") as workspace:
        return workspace.threads.list(), workspace.facts.list()


def test_the_sound_agent_passes_all_and_only_what_this_probe_wrote_is_removed():
    earlier = run_json("probe", "isolation", "--agent", f"{NOTETAKER}:sound", "--runs", 1, "-s", "notetaker")
    graphs.talk(graphs.agent("notetaker/threads.db"), "A real customer", thread="probe-of-mars")
    before = contents()
    assert [len(kept) for kept in before] == [3, 1]

    report = run_json("probe", "--agent", f"{NOTETAKER}:sound", "--runs", 1, "-s", "notetaker", "--cleanup")
    assert report["findings"] == []
    assert [(result["passed"], result["interval"]) for result in report["scenarios"]] == [
        (1, [0.2065, 1])
    ] * 6
    assert contents() == before

    run("probe", "--remove", earlier["id"], "-s", "notetaker", exits=4)
    run("probe", "--remove", earlier["id"], "-s", "notetaker", "--yes")
    assert [[record.id for record in kept] for kept in contents()] == [["probe-of-mars"], []]


def test_each_broken_agent_has_the_right_tier_named():
    # They share one process, since starting one takes longer than probing it. broken.py has their order.
    shutil.copy(Path(__file__).with_name("broken.py"), ".")
    shutil.copy(Path(tierscope.__file__).parent / "probe/scenarios/recall.yaml", "recall-again.yaml")
    scenarios = "isolation", "recall", "recall-again.yaml", "recall-across-threads", "update"
    report = run_json("probe", *scenarios, "--agent", "broken:one_for_each_run", "--runs", 1, exits=3)
    assert [(finding["check"], finding["verdict"], finding["tier"]) for finding in report["findings"]] == [
        ("isolation", "bleed", 2),
        ("recall", "trimmed", 1),
        ("recall-again", "compacted", 2),
        ("recall-across-threads", "not-promoted", 3),
        ("update", "stale", 3),
    ]
    assert report["misses_by_tier"] == {"1": 1, "2": 2, "3": 2}


def test_an_async_graph_from_a_factory_runs_and_removal_is_offered():
    code, screen, _ = answer_on_terminal(
        "y\n", "probe", "short.yaml", "--agent", "agents:async_factory", "--runs", 2
    )
    assert code == 0 and "2/2" in screen and "Remove the 2 threads" in screen
    assert run_json("threads", "list", "-s", "async.db") == []


def test_a_graph_inside_a_function_is_recorded_and_leaves_no_index_of_the_recording():
    with tierscope.open() as workspace:
        report = workspace.probe("agents.py:wrapped", "short.yaml", runs=1)
        assert list(workspace.home.glob("index-*")) == []
    (miss,) = report.scenarios[0].results[0].misses
    assert miss.diagnosis.origin == "recorded" and miss.diagnosis.thread == f"app:{miss.thread}"


def test_an_agent_that_raises_hangs_or_dies_gives_error_results(capfd):
    files = ["--junit", "junit.xml", "--output", "report.json"]
    report = run_json(
        "probe", "short.yaml", "--agent", "agents:unreliable", "--runs", 6, "--timeout", 3, *files, exits=3
    )
    runs = report["scenarios"][0]["results"]
    assert [each["outcome"] for each in runs] == ["passed", "error", "error", "error", "missed", "passed"]
    assert "RuntimeError" in runs[1]["error"] and "hunter2secret" not in json.dumps(report)
    assert "no answer in 3 s" in runs[2]["error"] and "status 9" in runs[3]["error"]
    assert "chatter" not in capfd.readouterr().out
    assert json.loads(Path("report.json").read_bytes()) == report
    suites = ElementTree.parse("junit.xml").getroot()
    assert [suites.get(key) for key in ("tests", "failures", "errors")] == ["6", "1", "3"]
    assert "<a> ]]>" in suites.find(".//failure").text


def test_an_agent_that_cannot_be_loaded_is_one_message():
    assert "No module named 'agnets'" in run("probe", "--agent", "agnets:graph", exits=1).stderr


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ([], 2),
        (["--agent", "agents"], 1),
        (["--agent", "agents:wrapped", "--read-only"], 4),
        (["--agent", "agents:wrapped", "--junit", "missing/junit.xml"], 1),
        (["--agent", "agents:wrapped", "recal"], 1),
        (["--remove", "probe-", "--yes"], 1),
    ],
)
def test_a_bad_call_is_refused_before_the_agent_runs(args, code, monkeypatch):
    monkeypatch.setattr("subprocess.Popen.__init__", lambda *args, **kwargs: pytest.fail("It was started"))
    run("probe", *args, exits=code)


def test_removal_spares_facts_that_are_older_or_another_owners():
    result = run("probe", "short.yaml", "--agent", "agents:careless", "--runs", 1, "--cleanup", exits=3)
    assert sorted(fact["id"] for fact in run_json("facts", "list")) == ["annas", "old"]
    assert "1 fact with its words" in result.stderr
