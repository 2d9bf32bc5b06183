"""The story that a newcomer meets first: an update loses Lena's allergy."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tierscope
from support.cli import run, run_json
from support.demo import copy_demo

BEFORE, AFTER = "Lena is vegetarian. She is allergic to peanuts.", "Lena is vegetarian."


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, tmp_path, monkeypatch):
    folder = copy_demo(tmp_path_factory, tmp_path)
    monkeypatch.chdir(folder)
    return folder


def test_the_fix_of_why_changes_the_agents_answer(folder):
    found = run_json("why", "trail-food", "--expect", "allergic to peanuts")
    assert found["verdict"] == "overwritten"
    run(*shlex.split(found["fix"])[1:], "--yes")
    question = "Which snack should I pack for Saturday's hike?"
    command = [sys.executable, Path(__file__).with_name("read_back.py"), folder, question, "again", "lena"]
    reply = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["reply"]
    assert "without peanuts" in reply["content"]


def test_the_history_has_both_versions_and_the_first_can_be_restored():
    with tierscope.open() as workspace:
        assert [each.text for each in workspace.ledger.history("lena-diet")] == [BEFORE, AFTER]
        workspace.apply(workspace.plan.facts.restore("lena-diet"))
    assert run_json("facts", "show", "lena-diet")["text"] == BEFORE


def test_doctor_finds_the_loss_and_no_other_fault_in_the_memory_tools():
    checks = "lost-in-update,misstated-fact,memory-never-read,old-copy"
    findings = run_json("doctor", "--check", checks, exits=3)["findings"]
    assert [(each["check"], each["subject"]) for each in findings] == [("lost-in-update", "lena-diet")]


def test_the_steps_that_the_demo_prints_run(folder, monkeypatch):
    monkeypatch.setattr("tierscope_console.demo.build", lambda *_: folder)
    printed = run("demo", "--dir", folder, "--no-ui").stdout.split("\n\n")[1]
    why, history, restore = (shlex.split(line.partition("tierscope")[2]) for line in printed.splitlines()[2:])
    assert "overwritten" in run(*why).stdout
    assert BEFORE in run(*history).stdout
    run(*restore, "--yes")
