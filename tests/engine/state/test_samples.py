"""What an earlier release stored still opens, whole."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from support.cli import run, run_json
from tierscope.probe.scenario import load_scenarios


def samples(name):
    return {"params": sorted(Path(__file__).parent.glob(f"{name}-*.tar.xz")), "ids": lambda path: path.name}


def enter(sample, tmp_path, monkeypatch):
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "sample"
    # The state is keyed by each store's path.
    moved = (folder / "origin.txt").read_text(), str(folder)
    with closing(sqlite3.connect(folder / "home" / "state.db")) as state, state:
        for table in ("parts", "tombstones", "shelved"):
            state.execute(f"UPDATE {table} SET store = replace(store, ?, ?)", moved)
    with (folder / "tierscope.yaml").open("a") as settings:
        settings.write("\nkeep_undo: 100y\n")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TIERSCOPE_HOME", str(folder / "home"))
    return folder


@pytest.fixture(**samples("version"))
def then(request, tmp_path, monkeypatch):
    """Unpack a sample and go there. Return the flags that set the clock to when it was made."""
    return "--now", (enter(request.param, tmp_path, monkeypatch) / "now.txt").read_text()


@pytest.fixture(**samples("probe"))
def report(request, tmp_path, monkeypatch):
    return json.loads((enter(request.param, tmp_path, monkeypatch) / "report.json").read_text())


def test_the_journal_undoes_back_to_the_export(then):
    assert [operation["reason"] for operation in run_json("journal")] == [None, "a sample"]
    run("undo", "--yes")
    run("undo", "--yes")
    assert run_json("facts", "import", "facts.json", "--yes")["operation"] is None
    assert len(run_json("threads", "show", "refund-7731")["messages"]) > 20


def test_the_archive_restores_and_the_queue_is_approved(then):
    archived, (waiting,) = run_json("archive", "list"), run_json("review", "list")
    run("archive", "restore", archived[0]["id"], "--yes")
    run("review", "approve", waiting["id"], "--yes")
    assert {archived[0]["text"], waiting["text"]} <= {fact["text"] for fact in run_json("facts", "list")}


def test_the_recording_rules_and_baseline_are_read(then):
    assert run_json("context", "refund-7731")["origin"] == "recorded"
    assert run_json("rules", "plan", *then)["actions"] == []
    run("doctor", *then, exits=3)
    run("doctor", "--baseline", "baseline.json", *then)


def test_a_probes_scenario_and_report_are_read_and_what_it_wrote_is_removed(report):
    (scenario,) = load_scenarios(["scenario.yaml"])
    assert (scenario.name, len(scenario.steps)) == ("moving-house", 8)
    (row,) = run_json("probe", "--compare", "report.json", "report.json")
    assert (row["scenario"], row["before"]["runs"], row["verdict"]) == ("moving-house", 2, "within-noise")
    assert run_json("threads", "list", "-s", "notetaker")
    run("probe", "--remove", report["id"], "-s", "notetaker", "--yes")
    assert run_json("threads", "list", "-s", "notetaker") == []


def test_a_stores_journal_undoes_back_to_its_export(report):
    assert run_json("facts", "import", "items.json", "-s", "a.db", "--dry-run")["effects"]
    run("undo", "-s", "a.db", "--yes")
    assert run_json("facts", "import", "items.json", "-s", "a.db", "--yes")["operation"] is None
