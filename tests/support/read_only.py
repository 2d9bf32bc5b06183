"""What holds for every store whose threads are only read. Each sample has the same two conversations."""

import shutil

import pytest

from support.cli import run, run_json
from support.files import fingerprint

LOCKER = "My locker number is 4417"


@pytest.fixture
def sample(unpacked_fixtures, tmp_path, request):
    """A private copy of the folder that the test module names as SAMPLE."""
    return shutil.copytree(unpacked_fixtures / request.module.SAMPLE, tmp_path / "project")


def head_messages(workspace, thread):
    timeline = workspace.threads.timeline(thread)
    return timeline.messages_at(timeline.head)


def check_commands(source, folder):
    """Lena's locker number has left the window, and Joe's has not."""
    before, on = fingerprint(folder), ("-s", source)
    assert run_json("why", "lena-1", "--expect", LOCKER, *on)["verdict"] == "compacted"
    assert run_json("why", "joe-1", "--expect", LOCKER, *on)["verdict"] != "compacted"
    incidents = {each["thread"]: each["verdict"] for each in run_json("incidents", *on, exits=3)["incidents"]}
    assert incidents["lena-1"] == "compacted" and "joe-1" not in incidents
    assert {each["check"] for each in run_json("doctor", *on, exits=3)["findings"]} == {"lossy-compaction"}
    hits = {hit["thread"]: hit["status"] for hit in run_json("threads", "search", LOCKER, *on)}
    assert (hits["lena-1"], hits["joe-1"]) == ("removed", "present")
    assert "only reads" in run("threads", "delete", "joe-1", "--yes", *on, exits=4).output
    assert "thread lena-1" in left_by_forget("--text", LOCKER, *on)
    assert fingerprint(folder) == before


def left_by_forget(*args):
    return " ".join(run("forget", "--yes", *args, exits=1).output.split())
