"""`rules apply` as cron runs it."""

import os
import re
import shlex
import subprocess

import pytest

import tierscope
from support import ROOT, graphs
from support.chroma import ChromaAgent
from support.cli import COMMAND, run, run_json

TTL = "{name: ttl, expire: {}}"
MANUAL = ROOT / "docs/rules.md"


def from_cron(folder, home):
    (line,) = re.findall(r"```crontab\n(?:\S+ ){5}(.*)", MANUAL.read_text(encoding="utf-8"))
    line = line.replace("$HOME/.local/bin/tierscope", shlex.join(COMMAND)).replace("/srv/agent", str(folder))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(line, shell=True, cwd=os.sep, env={"HOME": str(home)}, text=True, **pipes)


def test_of_two_runs_of_the_documented_line_one_does_the_work_and_the_other_is_silent(folder, rules, home):
    rules(TTL)
    expired = len(run_json("facts", "list", "--expired"))
    runs = [from_cron(folder, home) for _ in range(2)]
    silent, mailed = sorted(each.communicate()[0] for each in runs)
    assert [each.returncode for each in runs] == [0, 0]
    assert silent == ""
    assert re.fullmatch(rf"delete {expired} facts? · operation \w+\n", mailed)
    assert run_json("facts", "list", "--expired") == []


def test_a_quiet_run_over_the_limit_names_the_cause_and_no_fact(rules):
    rules("{name: all, expire: {after: 1m}}", limit=1)
    refused = run("rules", "apply", "--yes", "--quiet", exits=4)
    assert refused.stdout == ""
    assert "max_deletes" in refused.stderr
    run("rules", "apply", "--quiet", exits=2)


@pytest.mark.parametrize("during", ["Reading threads", "Writing the journal"])
def test_a_thread_that_the_agent_keeps_writing_holds_up_nothing_else(folder, rules, during):
    rules(TTL, "{name: old, where: {thread: '^(busy|calm)$'}, retain: {keep_last: 1}}")
    agent = graphs.agent(folder / "support.db")
    for thread in ("busy", "calm"):
        graphs.talk(agent, "a", "b", thread=thread)

    def meanwhile(what, done, total):
        if what == during:
            graphs.talk(agent, "more", thread="busy")

    with ChromaAgent(folder / "chroma") as holder, tierscope.open() as ws:
        holder.run("result = client.get_collection('facts').count()")
        done = ws.rules.apply(progress=meanwhile)
        assert [each.thread for each in done.shown.threads] == ["calm"]
        assert [(s.ids, s.reason) for s in done.shown.skipped] == [
            (("busy",), "the agent is using the thread")
        ]
        assert [operation.status for operation in ws.journal.list()] == ["applied"]
        assert ws.threads.get("calm").snapshots == 1
    assert run_json("facts", "list", "--expired") == []


def test_a_run_in_the_wrong_folder_fails(folder, rules, tmp_path_factory, monkeypatch):
    rules(TTL)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert "No store" in run("rules", "apply", "--yes", "-r", folder / "rules.yaml", exits=1).stderr
