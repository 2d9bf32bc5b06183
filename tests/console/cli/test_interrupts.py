"""Ctrl-C and SIGTERM during a write."""

import random
import signal
import subprocess
import sys

import pytest

import tierscope
from support.cli import COMMAND, run, run_json
from support.demo import copy_demo

NOW = "2100-01-01"


@pytest.fixture(autouse=True)
def demo(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_demo(tmp_path_factory, tmp_path))


def content(workspace):
    threads = [(thread.id, thread.snapshots) for thread in workspace.threads.list()]
    return sorted(workspace.facts.list(), key=lambda fact: fact.id), threads, workspace.archive.list()


def apply_until(workspace, plan, calls):
    """Interrupt at that call of a function of tierscope's. Return how many there were, and what was said."""
    made = 0

    def count(frame, event, _):
        nonlocal made
        if event == "call" and frame.f_globals.get("__name__", "").startswith("tierscope"):
            made += 1
            # Python drops an exception that is raised as it discards a generator.
            if made >= calls and not frame.f_code.co_flags & 0x20:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        workspace.apply(plan)
    except KeyboardInterrupt as interrupt:
        return made, "".join(interrupt.__notes__)
    finally:
        sys.setprofile(None)
    return made, None


@pytest.mark.parametrize(
    "planned",
    [
        lambda workspace: workspace.plan.facts.delete_where({"type": "episodic"}),
        lambda workspace: workspace.rules.plan().plan,
    ],
    ids=["facts delete", "rules apply"],
)
def test_an_interrupt_at_any_moment_says_where_things_stand_and_loses_nothing(planned):
    with tierscope.open(now=NOW) as workspace:
        before, plan = content(workspace), planned(workspace)
        calls, _ = apply_until(workspace, plan, float("inf"))
        workspace.apply(workspace.plan.undo())
        for moment in random.Random(1).sample(range(200, calls), 4):
            _, said = apply_until(workspace, plan, moment)
            if said != "Nothing was changed.":
                assert said is None or workspace.journal.list()[0].id in said
                workspace.apply(workspace.plan.undo())
            assert content(workspace) == before


@pytest.mark.parametrize(("number", "exits"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_a_command_with_one_line(tmp_path, number, exits):
    slow = "import sys, time\ndef embed(texts):\n    print(file=sys.stderr, flush=True)\n    time.sleep(60)\n"
    (tmp_path / "demo" / "slow.py").write_text(slow)
    words = "facts add --collection facts --text Tea --embedder slow:embed --yes".split()
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.send_signal(number)
        assert process.stderr.read() == "Interrupted: Nothing was changed.\n"
    assert process.returncode == exits
    assert run_json("journal") == []
    run("facts", "add", "--collection", "facts", "--text", "Tea", "--yes")
