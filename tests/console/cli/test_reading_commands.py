import json
import sqlite3
from contextlib import closing

import pytest

from support.cli import run, run_json, run_on_terminal
from support.files import fingerprint
from tierscope_console.cli.output import terminal

pytestmark = pytest.mark.usefixtures("in_demo")


def test_status_names_each_store_its_tiers_and_the_settings(in_demo):
    status = run_json("status")
    assert [(source["location"], source["tiers"]) for source in status["sources"]] == [
        (str(in_demo / "support.db"), [1, 2]),
        (str(in_demo / "chroma"), [3]),
        (str(in_demo / "requests.db"), [1]),
    ]
    assert status["settings"] == str(in_demo / "tierscope.yaml")
    assert "copies of stored text" in run("status").stdout


def test_thread_table_has_the_rows_of_the_json_newest_first():
    threads = run_json("threads", "list")
    assert [t["updated_at"] for t in threads] == sorted((t["updated_at"] for t in threads), reverse=True)
    rows = [line.split()[:3] for line in run("threads", "list").stdout.splitlines()[1:]]
    assert rows == [[t["id"], t["owner"], str(t["snapshots"])] for t in threads]


def test_threads_are_filtered_by_owner_time_and_limit():
    assert [t["id"] for t in run_json("threads", "list", "--owner", "maya")] == [
        "refund-7731",
        "moving-house",
    ]
    assert [t["id"] for t in run_json("threads", "list", "--owner", "maya", "--since", "10d")] == [
        "refund-7731"
    ]
    assert [t["id"] for t in run_json("threads", "list", "--owner", "maya", "--until", "30d")] == [
        "moving-house"
    ]
    assert len(run_json("threads", "list", "--limit", 2)) == 2


def test_piped_history_gives_whole_ids_that_show_and_diff_take():
    ids = [line.split()[0] for line in run("threads", "history", "moving", "--all").stdout.splitlines()[1:]]
    assert ids == [snapshot["id"] for snapshot in run_json("threads", "history", "moving")]
    early = run_json("threads", "show", "moving", "--at", ids[1])["messages"]
    added = run_json("threads", "diff", "moving", ids[1], "head")["added"]
    assert early + added == run_json("threads", "show", "moving")["messages"]
    assert f"+   {added[0]['text']}" in run("threads", "diff", "moving", ids[1], "head").stdout


def test_history_marks_compaction_and_branches():
    assert "compaction" in run("threads", "history", "refund-7731").stdout
    assert "branch from" in run("threads", "history", "trip-porto").stdout


def test_show_sets_a_pending_approval_apart():
    shown = run("threads", "show", "tent-refund").stdout
    assert "\nInterrupts\n" in shown
    assert "\nNext\n" in shown


def test_search_finds_what_compaction_removed():
    hits = run_json("threads", "search", "REFUND", "--thread", "7731")
    removed = next(hit for hit in hits if hit["status"] == "removed")
    assert removed["snapshot"] in run("threads", "search", "REFUND", "--thread", "7731").stdout


def test_context_adds_usage_and_draws_the_window():
    context = run_json("context", "refund-7731", "--turn", 2)
    assert (context["turn"], context["window"]) == (2, 8192)
    assert context["usage"]["turns"][1]["tokens"] == context["tokens"]
    shown = run("context", "refund-7731", "--turn", 2).stdout
    assert f"{context['tokens']:,} of 8,192 tokens" in shown
    assert f"{context['reported_tokens']:,} by the provider" in shown
    assert len(next(line for line in shown.splitlines() if line.startswith("["))) == 62


def test_now_decides_which_facts_have_expired():
    with_expiry = [fact["id"] for fact in run_json("facts", "list", "--sort", "expiry") if fact["expires_at"]]
    assert with_expiry
    later = run_json("facts", "list", "--expired", "--now", "2999-01-01", "--sort", "expiry", "--reverse")
    assert [fact["id"] for fact in later] == with_expiry[::-1]
    assert run_json("facts", "list", "--expired", "--now", "2001-01-01") == []


def test_fact_is_shown_with_its_provenance_and_found_by_its_text():
    fact = next(fact for fact in run_json("facts", "list") if fact["provenance"]["thread"])
    shown = run_json("facts", "show", fact["id"][:8])
    assert {**{key: shown[key] for key in fact}, "provenance": None} == {**fact, "provenance": None}
    assert shown["provenance"]["message"] == fact["provenance"]["message"]
    assert f"thread {fact['provenance']['thread']}" in run("facts", "show", fact["id"]).stdout
    assert fact["id"] in run("facts", "search", fact["text"].upper()).stdout


@pytest.mark.parametrize(
    "command",
    [
        "threads history refund-7731",
        "threads search RF-48213",
        "context refund-7731",
        "facts search address",
        "facts search code --semantic --half-life 30d",
        "facts show b816834b",
        "why refund-7731 --expect RF-48213",
        "rules plan",
        "doctor --list",
    ],
)
def test_a_terminal_has_a_colour_for_every_style_of_the_views(monkeypatch, command):
    monkeypatch.setattr(terminal, "_obeys_escapes", lambda stream: True)
    assert "\x1b[" in run(*command.split()).stdout


def test_terminal_table_fits_and_its_short_ids_work():
    lines = run_on_terminal("facts", "list", NO_COLOR="1").splitlines()
    assert max(map(len, lines)) == 80
    assert run_json("facts", "show", lines[1].split()[0])["id"] == run_json("facts", "list")[0]["id"]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["facts", "list", "-s", "support.db"], "No source holds long-term facts: name the file"),
        (["threads", "list", "-s", "chroma"], "No source holds threads: name the file"),
    ],
)
def test_tier_without_a_source_says_how_to_attach_one(args, advice):
    result = run(*args, "--json")
    assert json.loads(result.stdout) == []
    assert advice in result.stderr


def test_unreadable_snapshot_says_why_and_exits_1(hostile_store):
    with closing(sqlite3.connect(hostile_store)) as database, database:
        database.execute("UPDATE checkpoints SET type = 'pickle'")
    result = run("threads", "show", "t[", "-s", hostile_store, exits=1)
    assert "pickle" in result.stderr.lower()
    assert "0 messages" not in result.stdout
    assert run_json("threads", "show", "t[", "-s", hostile_store, exits=1)["unreadable"]


def test_reading_changes_no_byte(in_demo):
    before = fingerprint(in_demo)
    for args in (["status"], ["threads", "search", "a"], ["context", "moving"], ["facts", "export"]):
        run(*args)
    assert fingerprint(in_demo) == before


@pytest.mark.parametrize(
    "args",
    [
        ["threads", "list"],
        ["threads", "history", "t["],
        ["threads", "show", "t["],
        ["threads", "diff", "t[", "head"],
        ["threads", "search", "evil"],
        ["context", "t["],
        ["context", "t[", "--full"],
    ],
)
def test_stored_text_is_shown_inert_and_masked(hostile_store, args):
    shown = run(*args, "-s", hostile_store).stdout
    assert ("t[/b]" if "list" in args else "[/INST] [/tmp/x.md] :smile: ␛]0;title") in shown
    for unsafe in ("\x1b", "\x07", "\x9b", "\u202e", "opensesame", "sk-abcdefghij"):
        assert unsafe not in shown


def test_stored_text_is_exact_in_json(hostile_store, hostile_text):
    state = run_json("threads", "show", "t[", "-s", hostile_store)
    assert [message["text"] for message in state["messages"]] == [hostile_text] * 2
