import itertools
import json
import shlex
from types import SimpleNamespace

import pytest

import tierscope
from support.cli import run, run_json
from tierscope.ledger.ledger import Ledger
from tierscope_console.cli.commands import status
from tierscope_console.fix_commands import command_line
from tierscope_console.views.memory import changed_texts, history_rows

OLD, NEW = "Diet: lactose intolerant, allergic to shellfish", "Diet: lactose intolerant, gluten free"


@pytest.fixture
def in_langmem(langmem_stores, monkeypatch):
    monkeypatch.chdir(langmem_stores)


def texts(*search):
    return [fact["text"] for fact in run_json("facts", "search", *search)]


def test_an_overwritten_text_is_traced_and_restored(in_langmem):
    [turn] = run_json("threads", "turns", "lena-2")
    assert [each["op"] for each in turn["memory"]] == ["read", "update"]
    assert f"- {OLD}\n          + {NEW}" in run("threads", "turns", "lena-2").stdout

    found = run_json("facts", "search", "lactose", "--history")
    assert [(fact["text"], fact["current"]) for fact in found] == [(NEW, True), (OLD, False)]
    assert texts("lactose", "--history", "--limit", 1) == [NEW]
    run("facts", "search", "lactose", "--history", "--semantic", exits=2)
    fact = found[0]["id"]
    rows = run("facts", "history", fact[:8]).stdout.splitlines()[2::2]
    assert [row.split()[:2] for row in rows] == [["1", "create"], ["2", "update"]]

    assert OLD in run("facts", "restore", fact[:8], "--dry-run").stdout
    assert "whole" in run("facts", "restore", fact[:8], "--yes", exits=1).stderr
    assert "1 to 2" in run("facts", "restore", fact, "--version", 3, "--yes", exits=1).stderr
    run("facts", "restore", fact, "--version", 1, "--yes")
    assert texts("lactose") == [OLD]
    run("undo", "--yes")
    assert texts("lactose") == [NEW]


def test_a_deleted_fact_is_shown_inert_and_comes_back_by_a_fix(in_langmem):
    [gone] = run_json("facts", "search", "locker", "--history")
    assert [each["op"] for each in run_json("facts", "history", gone["id"])] == ["create", "delete"]
    for line in (
        f"facts history {gone['id']}",
        "facts search locker --history",
        "threads turns ben-2",
        "owners show ben",
    ):
        text = run(*line.split()).stdout
        assert "delete" in text
        assert "[/b]" in text
        assert not {"\x1b", "\u202e"} & set(text)
        assert "sk-abcdefghij0123456789abcd" not in text

    fix = tierscope.Fix(
        "facts.restore",
        tierscope.Fact(id=gone["id"], collection=gone["collection"], source="", text=""),
        {"version": 1},
    )
    run(*shlex.split(command_line(fix, [], None))[1:], "--yes")
    assert texts("locker", "--owner", "ben") == [gone["text"]]


def test_a_fix_sets_metadata_to_exactly_its_values(in_langmem):
    for values in ({"tags": ["a", "it's"], "floor": "42", "n": 1}, {"tags": ["b"], "floor": "7", "n": "one"}):
        with tierscope.open() as workspace:
            [fact] = workspace.facts.search("lactose")
        command = command_line(tierscope.Fix("facts.edit", fact, {"metadata": values}), [], None)
        run(*shlex.split(command)[1:], "--yes")
        assert values.items() <= run_json("facts", "list")[0]["metadata"].items()
    run("facts", "edit", fact.id, "--set-json", "tags=[oops", "--yes", exits=2)


def test_owners_are_listed_shown_and_exported(in_langmem, tmp_path):
    listed = {each["id"]: (each["threads"], each["facts"]) for each in run_json("owners")}
    assert listed == {"lena": (3, 1), "ben": (2, 0)}
    timeline = run_json("owners", "show", "lena")["timeline"]
    assert [each["what"] for each in timeline] == ["said", "create", "said", "read", "update", "said"]
    assert '"lena"' in run("owners", "show", "lina", exits=1).stderr
    assert len(json.loads(run("owners", "export", "lena").stdout)["threads"]) == 3
    run("owners", "export", "lena", "-o", tmp_path / "lena.md")
    assert (tmp_path / "lena.md").read_text().startswith("# Owner `lena`")


def test_status_names_the_memory_tools_or_says_why_it_cannot(in_langmem, monkeypatch, tmp_path):
    with monkeypatch.context() as slow:
        slow.setattr(status, "time", SimpleNamespace(monotonic=itertools.count(step=60).__next__))
        assert run_json("status")["memory_tools"] is None

    (tmp_path / "a file").touch()
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "a file" / "home"))
    assert [tool["name"] for tool in run_json("status")["memory_tools"]] == ["manage_memory", "search_memory"]
    assert "search_memory  reads · known from its library" in run("status").stdout

    def fail(*_):
        raise tierscope.SourceError("It is locked.")

    monkeypatch.setattr(Ledger, "sampled_tools", fail)
    assert "unknown  It is locked." in run("status").stdout


def test_a_subagent_and_an_inferred_owner_are_shown(deep_stores):
    sources = [word for source in deep_stores for word in ("-s", source)]
    _, subagent = run("context", "kim-1", *sources).stdout.split("\nSubagent  analyst")
    assert "Compare vendors." in subagent
    assert "not Globex" not in subagent
    assert "kim (inferred)" in run("threads", "list", *sources).stdout
    assert "kim (inferred) · the recorder" in run("threads", "show", "kim-1", *sources).stdout


def test_a_text_from_before_the_first_known_write_is_version_1():
    write = tierscope.MemoryOperation(op="update", before="a\nb", text="a\nc", version=2)
    assert [(row.version, row.text) for row in history_rows([write])] == [(1, "a\nb"), (2, "a\nc")]
    assert changed_texts(write) == [("-", "b"), ("+", "c")]
