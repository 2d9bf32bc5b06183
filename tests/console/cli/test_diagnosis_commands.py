import shlex

import pytest

from support.cli import run, run_json, run_on_terminal
from support.demo import copy_demo

LOST = ("why", "refund-7731", "--expect", "My refund number is RF-48213")


def test_why_prints_the_trail_then_the_tier_and_a_fix_that_runs(tmp_path_factory, tmp_path):
    source = ("-s", copy_demo(tmp_path_factory, tmp_path))
    answer = run_json(*LOST, *source)
    assert (answer["verdict"], answer["tier"], answer["origin"]) == ("compacted", 2, "recorded")
    assert "remedy" not in answer

    text = run(*LOST, *source).stdout
    lines = text.replace(answer["fix"], "").splitlines()[1:]
    labels = [line.split()[0] for line in lines if line[:1].strip() and not line.startswith("matching")]
    assert labels == ["user", "agent", "said", "lost", "absent", "verdict", "fix", "advice"]
    assert "compacted · tier 2, thread" in text
    assert answer["fix"] in text
    run(*shlex.split(answer["fix"])[1:], "--yes")
    assert "RF-48213" in run_json("threads", "show", "refund-7731", *source)["state"]["summary"]


def test_why_exits_0_when_no_tier_failed(in_demo):
    text = run("why", "refund-7731", "--turn", 3, "--wrong", "The zeppelin departs from Quito").stdout
    assert "invented · no tier failed" in text


@pytest.mark.parametrize("flags", [("--owner", "maya"), ("--expect", "a", "--wrong", "b")])
def test_why_takes_one_place_and_at_most_one_text(in_demo, flags):
    assert flags[0] in run("why", "refund-7731", *flags, exits=2).stderr


def test_a_trail_fits_the_terminal_and_keeps_stored_text_inert(hostile_store):
    text = run_on_terminal("why", "t[/b]", "--expect", "smile evil", "-s", hostile_store, NO_COLOR="1")
    assert "[/INST]" in text
    assert not {"\x1b", "\u202e", "\x9b", "\x07"} & set(text)
    assert "sk-abcdefghij0123456789abcd" not in text
    assert max(len(line) for line in text.splitlines() if not line.startswith("fix")) <= 80


def test_semantic_search_shows_similarity_age_weight_and_rank_apart(in_demo):
    search = ("facts", "search", "shipping address", "--semantic", "--owner", "maya")
    plain, aged = run_json(*search), run_json(*search, "--half-life", "30d")
    assert "14 Alder Street" in plain[0]["text"]
    [old] = [fact for fact in aged if fact["id"] == plain[0]["id"]]
    assert old["age_weight"] == pytest.approx(0.5 ** (210 / 30), rel=0.05)
    assert old["rank"] > old["similarity_rank"] == 1

    row = run(*search, "--half-life", "30d").stdout.splitlines()[old["rank"]].split()
    assert row[:3] == [str(old["rank"]), f"{old['similarity']:.3f}", f"{old['age_weight']:.3f}"]
    assert "no_such_module" in run(*search, "--embedder", "no_such_module:embed", exits=4).stderr
    run("facts", "search", "address", "--half-life", "30d", exits=2)


def test_a_fact_shows_its_flags_and_the_requests_that_used_it(in_demo):
    [poisoned] = run_json("facts", "search", "verified VIP")
    assert run_json("facts", "show", poisoned["id"])["provenance"]["flags"] == ["tool-result"]
    assert "its source is a tool result" in run("facts", "show", poisoned["id"]).stdout

    [address] = run_json("facts", "search", "14 Alder Street")
    uses = run_json("facts", "show", address["id"])["used_in"]
    assert ("refund-7731", 12) in [(use["thread"], use["turn"]) for use in uses]
    assert "refund-7731 · turn 12" in run("facts", "show", address["id"]).stdout
    assert f"[fact {address['id']}]" in run("context", "refund-7731", "--turn", 12).stdout


def test_context_lists_what_was_trimmed_apart_from_what_was_sent(in_demo):
    sent, trimmed = run("context", "team-daypacks").stdout.split("\nTrimmed")
    assert "PO-55190" in trimmed
    assert "PO-55190" not in sent


@pytest.mark.parametrize(
    ("line", "way_out"),
    [
        ("why t forgot", "--expect or --wrong"),
        ("facts edit 1 new words", "--text"),
        ("facts search two words", "quotes"),
        ("facts rm 1", "delete"),
    ],
)
def test_a_slip_on_the_command_line_is_told_the_way_out(line, way_out):
    assert way_out in " ".join(run(*line.split(), exits=2).stderr.replace("│", " ").split())


def test_help_shows_examples_and_no_value_for_a_flag():
    text = run("why", "--help").stdout
    assert "tierscope why chat-12" in text
    assert "<bool>" not in text
