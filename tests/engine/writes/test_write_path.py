"""What holds for every write, whichever store it goes to."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import tierscope
from support import ROOT
from support.cli import COMMAND, run, run_json
from support.files import fingerprint
from support.graphs import agent, config, talk

FACT = "d6e4b36c-dba1-5281-bf5a-37eabe1c2336"


@pytest.fixture
def pair(tmp_path):
    """Two stores, each with one thread that is named after it."""
    for name in "ab":
        talk(agent(tmp_path / f"{name}.db"), "one", "two", thread=name)
    return [tmp_path / "a.db", tmp_path / "b.db"]


@pytest.fixture
def workspace(pair):
    with tierscope.open(pair) as workspace:
        yield workspace


def rows(paths):
    found = []
    for path in paths:
        with closing(sqlite3.connect(path)) as connection:
            found.append([set(connection.execute(f"SELECT * FROM {t}")) for t in ("checkpoints", "writes")])
    return found


def between_stores(act):
    """A progress callback that acts once the first store is written."""
    return lambda what, done, total: act() if (what, done) == ("Writing", 1) else None


def interrupt():
    raise KeyboardInterrupt


def test_first_store_is_put_back_when_the_second_refuses(workspace, pair):
    plan = workspace.plan.threads.prune(keep=1)
    first, second = sorted(pair, key=lambda path: str(path) != plan.work.changes[0][0].store)
    before = rows([first])
    with pytest.raises(tierscope.Refused):
        workspace.apply(plan, progress=between_stores(lambda: talk(agent(second), "x", thread=second.stem)))
    assert rows([first]) == before
    assert workspace.journal.list() == []


@pytest.mark.parametrize("way_out", ["finish", "undo"])
def test_operation_cut_short_is_finished_or_undone(workspace, pair, way_out):
    before, sources = rows(pair), [f"--source={path}" for path in pair]
    with pytest.raises(KeyboardInterrupt) as stopped:
        workspace.apply(workspace.plan.threads.prune(keep=1), progress=between_stores(interrupt))
    (operation,) = workspace.journal.list()
    assert operation.status == "partial"
    assert f"journal finish {operation.id}" in stopped.value.__notes__[0]
    if way_out == "finish":
        run("journal", "finish", operation.id, "--yes", *sources)
        assert [thread.snapshots for thread in workspace.threads.list()] == [1, 1]
    run("undo", "--yes", *sources)
    assert rows(pair) == before
    assert workspace.journal.list()[0].undone


@pytest.mark.parametrize(
    ("state", "said", "statuses"),
    [("applying", "Nothing was changed", []), ("applied", "is applied in every store", ["applied"])],
)
def test_ctrl_c_settles_the_journal_and_says_where_things_stand(pair, monkeypatch, state, said, statuses):
    from tierscope.state.operations import OperationLog

    mark, pending = OperationLog.mark, [state]

    def interrupted_once(log, part, to):
        if to in pending:
            pending.clear()
            interrupt()
        mark(log, part, to)

    monkeypatch.setattr(OperationLog, "mark", interrupted_once)
    assert said in run("threads", "delete", "a", "--yes", "-s", pair[0], exits=130).stderr
    assert [entry["status"] for entry in run_json("journal", "-s", pair[0])] == statuses
    assert len(run_json("threads", "list", "-s", pair[0])) == 1 - len(statuses)


def test_plan_is_refused_when_its_rows_have_changed(workspace, pair):
    plan = workspace.plan.threads.delete("a")
    talk(agent(pair[0]), "three", thread="a")
    before = rows(pair)
    with pytest.raises(tierscope.Refused):
        workspace.apply(plan)
    assert (rows(pair), workspace.journal.list()) == (before, [])


def test_plan_for_a_fact_is_refused_once_another_was_applied(folder):
    with tierscope.open() as workspace:
        first, second = (workspace.plan.facts.edit(FACT, metadata={"slot": slot}) for slot in "xy")
        workspace.apply(first)
        undo = workspace.plan.undo()
        with pytest.raises(tierscope.Refused):
            workspace.apply(second)
        workspace.apply(undo)
        with pytest.raises(tierscope.Refused):
            workspace.apply(undo)
        assert workspace.facts.show(FACT).metadata["slot"] == "size"


def test_undo_is_refused_once_the_agent_has_written(workspace, pair):
    workspace.apply(workspace.plan.threads.compact("a", keep=1))
    talk(agent(pair[0]), "three", thread="a")
    run("undo", "--yes", "-s", pair[0], exits=4)
    assert agent(pair[0]).get_state(config("a")).values["messages"][-2].content == "three"


def test_undo_is_refused_against_another_store(workspace, pair, tmp_path):
    operation = workspace.apply(workspace.plan.threads.delete("a")).operation
    copy = tmp_path / "other.db"
    talk(agent(copy), "one", thread="b")
    before = rows([copy])
    assert "not attached" in run("undo", operation, "--yes", "-s", copy, exits=4).stderr
    assert "nothing to undo" in run("undo", "--yes", "-s", copy, exits=1).stderr
    assert rows([copy]) == before


def test_processes_that_write_at_once_do_not_collide(folder):
    commands = [["threads", "delete", "trip-porto"]] * 2 + [["facts", "pin", FACT]]
    running = [subprocess.Popen([*COMMAND, *c, "--yes", "--json"], stdout=subprocess.PIPE) for c in commands]
    answers = [process.communicate()[0] for process in running]
    made = {json.loads(answer)["operation"] for answer in answers if answer}
    assert len(made) == 2
    assert {entry["id"]: entry["status"] for entry in run_json("journal")} == dict.fromkeys(made, "applied")


@pytest.mark.parametrize("by_setting", [False, True])
def test_read_only_turns_every_write_off(folder, home, by_setting):
    if by_setting:
        with (folder / "tierscope.yaml").open("a") as settings:
            settings.write("read_only: true\n")
    flags, before = [] if by_setting else ["--read-only"], fingerprint(folder)
    for command in (
        f"facts pin {FACT}",
        "facts add --collection facts --text Tea",
        "facts delete --where user_id=maya",
        "threads delete trip-porto",
        "threads prune --keep 1 --vacuum",
        "forget --owner maya",
        "journal clear",
        "undo",
    ):
        assert "Writes are off" in run(*command.split(), "--yes", *flags, exits=4).stderr
    assert run_json(*flags, "threads", "list")
    assert (fingerprint(folder), home.exists()) == (before, False)


def test_state_is_readable_by_its_owner_alone(workspace, home):
    modes = {}

    def look(*_):
        modes.update({path.name: path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]})

    workspace.apply(workspace.plan.threads.delete("a"), progress=look)
    assert {"state.db", "writing.json"} <= modes.keys()
    assert set(modes.values()) == {0}


@pytest.mark.parametrize(("days", "exits"), [(29, 0), (31, 4)])
def test_undo_data_is_kept_for_30_days(pair, home, days, exits):
    talk(agent(pair[0]), "a private remark", thread="a")
    run("threads", "delete", "a", "--yes", "-s", pair[0])
    with closing(sqlite3.connect(home / "state.db")) as state, state:
        state.execute("UPDATE operations SET at = ?", [(datetime.now(UTC) - timedelta(days)).isoformat()])
    refused = run("undo", "--yes", "-s", pair[0], exits=exits).stderr
    assert ("kept for 30d" in refused) == bool(exits)
    assert (b"private remark" in (home / "state.db").read_bytes()) == (not exits)
    assert len(run_json("journal", "-s", pair[0])) == 1


def test_editing_a_fact_loads_nothing_that_only_other_writes_need(folder):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "facts", "edit", FACT, "--set=a=1", "--yes"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = re.findall(r"\| +(tierscope\S*)", log)
    assert "tierscope.writes.executor" in loaded
    unneeded = ("writes.threads", "writes.forget", "upkeep", "state.shelves", "state.entries", "index")
    prefixes = ("tierscope_rules", *(f"tierscope.{part}" for part in unneeded))
    assert [module for module in loaded if module.startswith(prefixes)] == []


def test_kills_lose_nothing(folder):
    command = [sys.executable, ROOT / "benchmarks" / "kills.py", "--kills", "4", "--demo", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:8]) == (0, "4 kills:"), done.stdout + done.stderr
