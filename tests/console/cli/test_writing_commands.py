import json
import os
import subprocess

import pytest

from support.cli import COMMAND, answer_on_terminal, run, run_json
from support.demo import copy_demo
from support.files import fingerprint
from support.langgraph_store import real_store
from tierscope import Effect, InvalidInput, Plan
from tierscope_console.cli.output.plans import plan_lines
from tierscope_console.cli.pairs import typed_values

FACT = "d6e4b36c-dba1-5281-bf5a-37eabe1c2336"


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, tmp_path, monkeypatch):
    folder = copy_demo(tmp_path_factory, tmp_path)
    monkeypatch.chdir(folder)
    return folder


def fact(id=FACT):
    return run_json("facts", "show", id)


def texts(thread):
    return [message["text"] for message in run_json("threads", "show", thread)["messages"]]


def test_nothing_is_written_without_a_yes(folder):
    before = fingerprint(folder)
    unasked = run("facts", "delete", FACT[:6], exits=4)
    assert "- Maya wears a medium" in unasked.stdout
    assert "--yes" in unasked.stderr
    assert run("facts", "delete", FACT, "--json", exits=4).stdout == ""
    dry = run_json("facts", "delete", FACT, "--dry-run", "--yes")
    assert (dry["operation"], dry["effects"][0]["id"]) == (None, FACT)
    assert fingerprint(folder) == before
    assert not os.path.lexists(os.environ["TIERSCOPE_HOME"])


@pytest.mark.parametrize("command", [["facts", "pin", FACT[:8]], ["threads", "delete", "trip-por"]])
def test_yes_needs_a_whole_id(command):
    assert "give it whole" in run(*command, "--yes", exits=1).stderr


def test_terminal_shows_a_coloured_diff_and_enter_means_no():
    code, screen, _ = answer_on_terminal("\n", "facts", "edit", FACT[:6], "--text", "Maya wears a large.")
    assert code == 4
    assert "\x1b[1;7;32mlarge" in screen
    assert "medium" in fact()["text"]


def test_json_keeps_the_question_off_standard_output():
    code, screen, output = answer_on_terminal("Y\n", "facts", "pin", FACT[:6], "--json", piped=True)
    assert (code, "Apply this?" in screen, f"Pin fact {FACT}" in screen) == (0, True, True)
    assert json.loads(output)["operation"] == run_json("journal")[0]["id"]


def test_closed_pipe_does_not_stop_a_write():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "facts", "pin", FACT, "--yes"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr, fact()["pinned"]) == (0, b"", True)


def test_fact_from_add_to_delete():
    added = ["--collection", "facts", "--text", "Tea.", "--owner", "ana", "--kind", "semantic"]
    new = run_json("facts", "add", *added, "--set", "rank=1", "--ttl", "1d", "--now", "2030-01-01", "-y")[
        "id"
    ]
    assert (fact(new)["owner"], fact(new)["expires_at"]) == ("ana", "2030-01-02T00:00:00+00:00")
    run("facts", "edit", new, "--text", "Coffee.", "--set", "user_id=42", "--unset", "rank", "--yes")
    run("facts", "ttl", new, "none", "--yes")
    run("facts", "pin", new, "--yes")
    assert run_json("facts", "pin", new, "--yes")["operation"] is None
    found = fact(new)
    assert (found["text"], found["expires_at"], found["pinned"]) == ("Coffee.", None, True)
    assert (found["metadata"]["user_id"], "rank" in found["metadata"]) == ("42", False)
    run("facts", "unpin", new, "--yes")
    assert not fact(new)["pinned"]
    deleted = run_json("facts", "delete", "--where", "user_id=42", "--where", "type=semantic", "--yes")
    assert [effect["id"] for effect in deleted["effects"]] == [new]


def test_import_brings_back_what_was_deleted(tmp_path):
    before = fact()
    run("facts", "export", "-o", tmp_path / "facts.json")
    run("facts", "delete", "--owner", "maya", "--yes")
    assert run_json("facts", "list", "--owner", "maya") == []
    run("facts", "import", tmp_path / "facts.json", "--yes")
    assert fact() == before


def test_thread_commands_and_their_undo():
    before, history = texts("trip-porto"), run_json("threads", "history", "trip-porto")
    run("threads", "fork", "trip-porto", "--at", "head", "--as", "copy", "--yes")
    assert texts("copy") == before
    first = run_json("threads", "show", "copy")["messages"][0]["id"]
    run("threads", "edit", "copy", "--message", first, "--text", "Hello.", "--yes")
    assert texts("copy") == ["Hello.", *before[1:]]
    run("threads", "edit", "copy", "--message", first, "--remove", "--yes")
    assert texts("copy") == before[1:]
    assert run_json("threads", "repair", "copy", "--yes")["operation"] is None
    run("threads", "compact", "copy", "--keep", "1", "--summary", "So far.", "--yes")
    assert "So far." in texts("copy")[0]
    assert "It frees" in run("threads", "prune", "copy", "--keep", "1", "--vacuum", "--yes").stdout
    run("threads", "delete", "copy", "--yes")
    run("threads", "rollback", "trip-porto", "--to", history[2]["id"][-8:], "--yes")
    assert len(texts("trip-porto")) < len(before)
    run("undo", "--yes")
    assert run_json("threads", "history", "trip-porto") == history


def test_journal_lists_shows_and_clears():
    operation = run_json("facts", "delete", FACT, "--reason", "ticket 12", "--yes")["operation"]
    assert "ticket 12" in run("-s", "chroma", "journal").stdout
    assert "Maya wears a medium" in run("journal", "-s", "chroma", "show", operation[:5]).stdout
    assert run_json("undo", operation, "--yes")["operation"] == operation
    assert [(entry["id"], entry["undone"]) for entry in run_json("journal")] == [(operation, True)]
    assert "already undone" in run("undo", operation, "--yes", exits=4).stderr
    run("journal", "clear", "--yes")
    assert run_json("journal") == []


def test_forget_shows_its_matches_by_owner():
    shown = run("forget", "--text", "shipping address", "--dry-run").stdout
    assert shown.index("Owner daniel") < shown.index("Owner maya") < shown.index("cannot be undone")


@pytest.mark.parametrize(
    "command",
    [
        "facts delete",
        "facts delete --collection facts",
        "facts delete x --where a=b",
        "facts delete --where a",
        "facts delete --where a=1 --where a=2",
        "facts edit x",
        "facts edit x --set a=1 --unset a",
        "threads edit t --message m",
        "threads prune --keep 0",
        "forget",
        "forget --text a --owner b",
    ],
)
def test_wrong_usage_exits_2(command):
    assert "Usage:" in run(*command.split(), "--yes", exits=2).stderr


def test_argument_that_is_not_utf_8_is_refused():
    assert "not UTF-8" in run("facts", "edit", FACT, "--text", "caf\udce9", "--yes", exits=1).stderr


@pytest.mark.parametrize(
    ("stored", "typed", "value"),
    [
        ("7", "42", "42"),
        (7, "42", 42),
        (0.5, "1", 1.0),
        (True, "FALSE", False),
        (["a"], '["b"]', ["b"]),
        (None, "42", 42),
        (None, "true", True),
        (None, '"42"', "42"),
        *((None, text, text) for text in ("007", "NaN", "1e999", "null", "[1]", "")),
    ],
)
def test_set_keeps_the_stored_type_or_reads_a_json_scalar(stored, typed, value):
    assert repr(typed_values({"key": typed}, {"key": stored})["key"]) == repr(value)


def test_set_refuses_a_value_of_another_type():
    with pytest.raises(InvalidInput, match="rank holds a number"):
        typed_values({"rank": "true"}, {"rank": 1})


def test_big_plan_is_capped_but_shows_what_changes(hostile_text):
    long = "word " * 500
    edit = Effect(action="change", what="fact", where="c", before=f"{long}old", after=f"{long}new")
    removal = Effect(action="remove", what="fact", id=hostile_text, where="c", before=hostile_text)
    plan = Plan(summary="Many", effects=(edit, *[removal] * 99))
    shown = "\n".join(plan_lines(plan))
    assert "word new" in shown
    assert "and 70 more (70 to remove)" in shown
    assert "\x1b" not in shown
    assert "sk-abcdefghij" not in shown
    assert "\n".join(plan_lines(plan, whole=True)).count("- fact") == 99


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (("facts", "unpin", "a"), "is not pinned"),
        (("facts", "ttl", "a", "none"), "has no expiry"),
        (("facts", "edit", "a", "--text", "Tea"), "already reads so"),
        (("facts", "delete", "--where", "topic=none"), "No fact matches"),
        (("facts", "delete", "--expired"), "has expired"),
        (("journal", "clear"), "no operation"),
        (("rules", "apply"), "is due"),
    ],
)
def test_a_write_with_nothing_to_do_says_why(tmp_path, monkeypatch, command, why):
    monkeypatch.chdir(tmp_path)
    with real_store("store.db") as store:
        store.put(("users", "ann"), "a", {"text": "Tea"})
    (tmp_path / "rules.yaml").write_text("rules: [{name: ttl, expire: {}}]")
    assert why in run(*command, "--yes", "-s", "store.db").stdout
