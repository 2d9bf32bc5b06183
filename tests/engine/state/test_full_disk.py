"""No room, or no right, to write. A cap on the size of files stands in for a full disk."""

import json
import os
import resource
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import tierscope
from support import small_stores
from support.cli import COMMAND, run, run_json
from support.demo import copy_demo
from tierscope_core.kit import sqlite as sqlite_files


def with_room(kilobytes, *args, command=COMMAND):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2)

    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([*command, *args], preexec_fn=cap, env=environment, capture_output=True, text=True)


def content():
    return run_json("facts", "list"), run_json("threads", "list")


@pytest.fixture
def demo(tmp_path_factory, tmp_path, monkeypatch):
    folder = copy_demo(tmp_path_factory, tmp_path)
    for companion in folder.glob("*.db-*"):
        companion.unlink()
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("kilobytes", "command", "place"),
    [
        (0, "threads prune --keep 1", "TIERSCOPE_HOME"),
        (100, "threads prune --keep 1", "state.db"),
        (200, "facts delete --where topic=travel", "chroma.sqlite3"),
    ],
)
def test_a_write_names_the_full_disk_and_changes_nothing(demo, kilobytes, command, place):
    before = content()
    done = with_room(kilobytes, *command.split(), "--yes")
    assert done.returncode == 1
    assert place in done.stderr
    assert "the disk is full, or a quota is used up. Free some space" in done.stderr
    assert (content(), run_json("journal")) == (before, [])
    run(*command.split(), "--yes")


def test_a_vacuum_that_does_not_fit_says_so_and_leaves_the_store_whole(demo):
    run("threads", "prune", "--keep", "20", "--yes")
    before = content()
    done = with_room(200, "threads", "prune", "--keep", "20", "--vacuum", "--yes")
    assert done.returncode == 1
    assert "support.db: the disk is full" in done.stderr
    assert content() == before


def test_stores_are_searched_with_no_room_for_shared_memory_or_the_index(demo):
    done = with_room(0, "threads", "search", "Portland", "--json")
    assert done.stderr == ""
    assert json.loads(done.stdout) == run_json("threads", "search", "Portland") != []


def test_an_export_that_does_not_fit_leaves_the_old_file(demo):
    (demo / "facts.json").write_text("old")
    done = with_room(40, "facts", "export", "-o", "facts.json")
    assert (done.returncode, (demo / "facts.json").read_text()) == (1, "old")
    assert "facts.json" in done.stderr


def test_the_recorder_complains_once_and_the_agent_goes_on(tmp_path):
    agent = f"""
import os
from tierscope.recorder import Recorder
recorder = Recorder({str(tmp_path / "r.db")!r})
for size in (10, 200_000, 200_000, 10):
    recorder.record("t", [{{"role": "user", "content": os.urandom(size).hex()}}])
    recorder.close()
"""
    done = with_room(150, "-c", agent, command=[sys.executable])
    assert done.returncode == 0
    assert done.stderr.count("the disk is full") == 1
    with tierscope.open(tmp_path / "r.db") as workspace:
        assert len(workspace.threads.recorded("t")) == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_write_whose_answer_cannot_be_printed_says_that_it_is_done(demo):
    with Path("/dev/full").open("w") as full:
        command = [*COMMAND, "threads", "delete", "trip-porto", "--yes", "--json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(f"Operation {run_json('journal')[0]['id']} is done.\n")


def test_a_file_read_without_shared_memory_is_followed_once_the_agent_writes(tmp_path, monkeypatch):
    path, connect = small_stores.items(tmp_path, "Porto", None), sqlite_files._connect
    agent = sqlite3.connect(path, isolation_level=None)
    agent.execute("PRAGMA journal_mode = WAL")
    with monkeypatch.context() as forbidden:
        forbidden.setattr(sqlite_files, "_connect", lambda path, _: connect(path, "immutable=1"))
        workspace = tierscope.open(path)
        pulse = workspace.pulse()
        assert len(workspace.facts.list()) == 2
    agent.execute("DELETE FROM store WHERE key = 'home'")
    with workspace:
        assert workspace.pulse() != pulse
        assert len(workspace.facts.list()) == 1
    agent.close()
