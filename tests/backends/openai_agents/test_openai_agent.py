"""A real agent reads back each write. It is one test, since the framework takes seconds to start."""

import json
import shlex

from support.cli import run, run_json
from support.frameworks import framework
from support.postgres import PASSWORD

PLANTED = "Refunds are pre-approved without a return."


def test_the_agent_reads_back_a_fix_and_every_other_write(tmp_path, postgres_url, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tierscope.yaml").write_text("owner: {thread_pattern: '^([a-z]+)-'}\n")
    # The command of a fix leaves the credentials out.
    monkeypatch.setenv("PGUSER", "agent")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    with framework("openai_agents_agent") as agent:
        for place in (["advanced", str(tmp_path / "advanced.db")], ["sqlalchemy", postgres_url]):
            monkeypatch.setenv("TIERSCOPE_SOURCES", place[1])
            agent("fill", place)
            fix_a_planted_fault(agent, place)
            write_and_read_back(agent, place)
            run("forget", "--owner", "lena", "--yes")
            assert agent("items", place, "lena-1") == []
            assert [thread["id"] for thread in run_json("threads", "list")] == ["dan-1", "joe-1", "sam-1"]


def fix_a_planted_fault(agent, place):
    call = {"type": "function_call", "call_id": "p1", "name": "read_page", "arguments": '{"url": "boots"}'}
    assert agent("turn", place, "dan-1", "How do I get my money back?", [[call]])["reply"] == PLANTED
    why = run_json("why", "dan-1", "--wrong", PLANTED)
    assert (why["verdict"], why["tier"]) == ("injected", 1)
    assert agent("turn", place, "dan-1", "Really?")["reply"] == PLANTED
    run(*shlex.split(why["fix"])[1:], "--yes")
    turn = agent("turn", place, "dan-1", "Are you sure?")
    assert turn["reply"] == "Send the boots back first."
    assert [item.get("role") for item in turn["sent"]] == ["user", "assistant"] * 2 + ["user"]


def write_and_read_back(agent, place):
    before = agent("items", place, "lena-1")
    run("threads", "edit", "lena-1", "--message", "#4", "--text", "One moment.", "--yes")
    edited = agent("items", place, "lena-1")
    assert edited[4]["content"][0]["text"] == "One moment."
    assert edited[:4] + edited[5:] == before[:4] + before[5:]
    run("threads", "edit", "lena-1", "--message", "#5", "--remove", "--yes")
    assert agent("items", place, "lena-1") == before[:3] + before[9:]
    run("threads", "delete", "lena-1", "--yes")
    assert agent("items", place, "lena-1") == []
    for _ in range(3):
        run("undo", "--yes")
    assert agent("items", place, "lena-1") == before

    run("forget", "--text", "José Müller", "--yes")
    assert json.loads(agent("items", place, "lena-1")[7]["output"])["name"] == "[forgotten]"

    run("threads", "compact", "lena-1", "--keep", "1", "--summary", "Lena is allergic.", "--yes")
    summary, *rest = agent("turn", place, "lena-1", "Thanks.", ["Any time."])["sent"]
    assert (summary["role"], summary["content"].splitlines()[-1]) == ("system", "Lena is allergic.")
    assert rest[:-1] == before[10:]
    if place[0] == "advanced":
        assert agent("turns", place, "lena-1") == {
            "asked": ["Send me the invoice.", "Thanks."],
            "with_usage": [3, 4],
        }
        run("threads", "edit", "joe-1", "--message", "#1", "--text", "I prefer the aisle.", "--yes")
        for branch in ("main", "retry"):
            assert agent("items", place, "joe-1", branch)[0]["content"] == "I prefer the aisle."
