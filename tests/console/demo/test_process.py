"""Building the demo, and keeping it talking, without harm to anything else."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from support.cli import COMMAND, run_json
from support.demo import copy_demo
from tierscope_console import demo
from tierscope_core.errors import TierscopeError

REFUND_SNAPSHOTS = "SELECT count(*) FROM checkpoints WHERE thread_id = 'refund-7731'"
OTHER_SNAPSHOTS = "SELECT count(*) FROM checkpoints WHERE thread_id != 'refund-7731'"
FACTS = "SELECT count(*) FROM embeddings"


@pytest.fixture
def folder(tmp_path_factory, tmp_path):
    return copy_demo(tmp_path_factory, tmp_path)


def ask(database, query):
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
        return connection.execute(query).fetchone()[0]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_importing_the_demo_and_its_embedder_loads_no_heavy_library():
    code = "import sys, tierscope_console.demo.embedder; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert not {"chromadb", "langgraph", "langchain_core", "numpy", "toktok", "yaml"} & set(loaded.split())


def test_default_folder_is_in_the_home_and_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "home"))
    assert demo.default_folder() == tmp_path / "home" / "demo"
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("target", "cause"),
    [(".", "did not make it"), ("support.db", "did not make it"), ("support.db/below", "Cannot write")],
)
def test_what_the_demo_did_not_make_is_refused_and_left_alone(tmp_path, target, cause):
    (tmp_path / "support.db").write_text("mine")
    with pytest.raises(TierscopeError, match=cause):
        demo.build(tmp_path / target)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"support.db": "mine"}


def test_rebuild_does_not_follow_a_link_to_another_store(folder, tmp_path):
    other = (folder / "chroma").rename(tmp_path / "other")
    (folder / "chroma").symlink_to(other)
    with pytest.raises(TierscopeError, match="is a link"):
        demo.build(folder)
    assert (other / "chroma.sqlite3").exists()


def run_live_until_interrupted(folder):
    with subprocess.Popen(
        [*COMMAND, "demo", "--dir", folder, "--live", "--no-ui", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("Ctrl+C" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    return json.loads(output)


def test_rebuild_starts_afresh_keeps_other_files_and_ignores_the_users_setup(folder, monkeypatch):
    folder = folder.rename(folder.with_name("デモ #1 50%?"))
    snapshots = ask(folder / "support.db", OTHER_SNAPSHOTS)
    own_files = [folder / "support.db.bak", folder / "chroma" / "notes.txt"]
    for path in own_files:
        path.write_text("mine")
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    monkeypatch.setenv("CHROMA_API_IMPL", "no.such.Client")

    assert run_live_until_interrupted(folder)["dir"] == str(folder)

    assert ask(folder / "support.db", OTHER_SNAPSHOTS) == snapshots
    assert len(run_json("facts", "list", "-s", folder)) >= 30
    assert ask(folder / "support.db", "SELECT group_concat(DISTINCT type) FROM checkpoints") == "msgpack"
    assert [path.read_text() for path in own_files] == ["mine", "mine"]


def test_old_libraries_are_named_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda library: "0.2.14")
    with pytest.raises(TierscopeError, match=r"needs langgraph 0\.2\.76 or later, and 0\.2\.14"):
        demo.build(tmp_path / "demo")
    assert not (tmp_path / "demo").exists()


def test_live_needs_a_demo(tmp_path):
    with pytest.raises(TierscopeError, match="no demo in"), demo.live(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_live_agent_adds_turns_and_facts_in_silence_and_holds_the_folder(folder, capfd):
    threads, facts = folder / "support.db", folder / "chroma" / "chroma.sqlite3"
    snapshots_before, facts_before = ask(threads, REFUND_SNAPSHOTS), ask(facts, FACTS)
    last_id = ask(threads, "SELECT max(checkpoint_id) FROM checkpoints")
    others = set(psutil.Process().children())
    with demo.live(folder):
        (agent,) = set(psutil.Process().children()) - others
        with pytest.raises(TierscopeError, match="Another demo is running"):
            demo.build(folder)
        wait_until(lambda: ask(facts, FACTS) > facts_before)
    assert not agent.is_running()
    added = ask(threads, REFUND_SNAPSHOTS) - snapshots_before
    assert added == ask(threads, f"SELECT count(*) FROM checkpoints WHERE checkpoint_id > '{last_id}'") > 0
    assert capfd.readouterr() == ("", "")


def test_live_agent_ends_when_its_parent_is_killed(folder):
    code = (
        "import pathlib, sys; from tierscope_console import demo\n"
        "with demo.live(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (agent,) = psutil.Process(parent.pid).children()
        parent.kill()

    def has_ended():
        try:
            return agent.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
