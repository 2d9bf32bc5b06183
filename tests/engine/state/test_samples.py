"""What an earlier release stored still opens, whole, and what it wrote can be undone.

`version-1`, `probe-1` and `journal-0.1` were written by release 0.1. `journal-0.2.dev` was written after it,
when deleting a thread had begun to remove its recorded requests. The `make_*` scripts here pack them.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from support.cli import run, run_json
from support.stored_rows import read_by_chroma, stored_rows
from tierscope.probe.scenario import load_scenarios


def samples(name):
    return {"params": sorted(Path(__file__).parent.glob(f"{name}-*.tar.xz")), "ids": lambda path: path.name}


def enter(sample, tmp_path, monkeypatch, name="sample"):
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path, [m for m in archive if m.name.startswith(name)], filter="data")
    folder = tmp_path / name
    relocate(folder / "home" / "state.db", (folder / "origin.txt").read_text(), str(folder))
    with (folder / "tierscope.yaml").open("a") as settings:
        settings.write("\nkeep_undo: 100y\n")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TIERSCOPE_HOME", str(folder / "home"))
    return folder


def relocate(state_file, old, new):
    """The state is keyed by each store's path, and a change to Mem0 holds the path of its history."""
    history = [msgspec.msgpack.encode(f"{folder}/chroma/history.db") for folder in (old, new)]
    with closing(sqlite3.connect(state_file)) as state, state:
        for table in ("parts", "tombstones", "shelved"):
            state.execute(f"UPDATE {table} SET store = replace(store, ?, ?)", (old, new))
        state.create_function("relocated", 1, lambda data: data.replace(*history))
        state.execute("UPDATE chunks SET data = relocated(data)")


@pytest.fixture(**samples("version"))
def then(request, tmp_path, monkeypatch):
    """Unpack a sample and go there. Return the flags that set the clock to when it was made."""
    return "--now", (enter(request.param, tmp_path, monkeypatch) / "now.txt").read_text()


@pytest.fixture(**samples("probe"))
def report(request, tmp_path, monkeypatch):
    return json.loads((enter(request.param, tmp_path, monkeypatch) / "report.json").read_text())


@pytest.fixture(**samples("journal"))
def journal(request, tmp_path, monkeypatch):
    """Call with the name of one of the sample's folders, to unpack it and go there."""
    return lambda name: enter(request.param, tmp_path, monkeypatch, name)


def lasting(rows):
    """A recording draws a new random mark at every change, an undo too."""
    return [row for row in rows if not row.startswith("requests.db tierscope_recording ")]


@pytest.mark.parametrize("name", ["chroma", "mem0", "store", "threads", "rules"])
def test_each_kind_of_write_is_undone_to_the_rows_that_were_there(journal, name):
    folder = journal(name)
    expected = json.loads((folder / "expected.json").read_text())
    writes = expected["writes"][::-1]
    assert [(o["id"], o["status"]) for o in run_json("journal")] == [
        (write["operation"], "applied") for write in writes
    ]
    # A writer that cannot read an old change says that it may hold anything.
    run("forget", "--text", "words that nobody said", "--check")
    for write in writes:
        undone = run_json("undo", "--yes")
        assert undone["operation"] == write["operation"] and undone["effects"]
        assert lasting(stored_rows(folder)) == lasting(write["rows"]), write["command"]
    assert read_by_chroma(folder) == expected["chroma"]


def test_a_rejected_candidate_stays_away_until_that_is_undone(journal):
    journal("rules")
    assert run_json("review") == run_json("rules", "plan")["review"] == []
    run("undo", "--yes")
    run("undo", "--yes")
    assert [item["rule"] for item in run_json("review")] == ["wishes"]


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
