"""Plans of rules, on the demo's real stores."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import tierscope
from support import graphs
from support.chroma import ChromaAgent, run_chroma
from support.cli import run, run_json
from support.files import fingerprint
from tierscope_backends.chroma.writes.writer import ChromaWriter

TTL = "{name: ttl, expire: {}}"
ARCHIVE = "{name: shelve, expire: {then: archive}}"
MERGE = "{name: merge, where: {kind: episodic}, consolidate: {}}"
# Only the threads that say it, since reading the others would take most of each test's time.
PROMOTE = (
    "{name: prefs, where: {thread: '^(late|team|business|[abc]$)'}, "
    "promote: {match: 'I prefer', to: {collection: facts, ttl: 1d}, review: false}}"
)
READ = """
got = client.get_collection("facts").get(include=["documents", "metadatas", "embeddings"])
result = dict(zip(got["ids"], zip(got["documents"], got["metadatas"], got["embeddings"])))
"""


def apply(*more):
    return run_json("rules", "apply", "--yes", *more)


def ids(rows, key="id"):
    return sorted(row[key] for row in rows)


def ahead(days):
    return "--now", (datetime.now(UTC) + timedelta(days=days)).isoformat()


def without_embedder(folder):
    (folder / "bare.yaml").write_text("sources: [support.db, chroma]\n")
    return "--settings", "bare.yaml"


def test_planning_changes_nothing_and_needs_no_embedder(folder, home):
    bare = without_embedder(folder)
    before = fingerprint(folder)
    plan = run_json("rules", "plan", "--read-only", "--check", *bare, exits=3)
    assert {"delete", "archive", "create"} == {action["outcome"] for action in plan["actions"]}
    assert plan["threads"]
    assert fingerprint(folder) == before
    assert not home.exists()
    run("rules", "apply", "--read-only", "--yes", exits=4)
    run("rules", "apply", exits=4)
    assert fingerprint(folder) == before


def test_apply_does_what_was_planned_once_and_undo_takes_all_of_it_back(folder):
    def everything():
        return [run_json(group, "list") for group in ("facts", "threads", "review", "archive")]

    before, planned = everything(), run_json("rules", "plan")
    done = apply()
    assert ids(done["actions"], "fact") == ids(planned["actions"], "fact")
    changed = set(ids(before[0])) ^ set(ids(run_json("facts", "list")))
    assert sorted(changed) == ids(planned["actions"], "fact")
    assert ids(run_json("review")) == ids(planned["review"], "fact") != []
    again = apply()
    assert (again["operation"], again["actions"], again["threads"], again["review"]) == (None, [], [], [])
    run("rules", "plan", "--check")
    run("undo", done["operation"], "--yes")
    assert everything() == before
    assert ids(run_json("rules", "plan")["actions"], "fact") == ids(planned["actions"], "fact")


def test_restore_is_exact_with_no_embedder_and_no_journal(folder, rules):
    rules(ARCHIVE)
    before = run_chroma(folder / "chroma", READ)
    archived = ids(apply()["actions"], "fact")
    run("journal", "clear", "--yes")
    assert ids(run_json("archive")) == archived != []
    run("archive", "restore", archived[0][:8], "--yes", exits=1)
    run("archive", "restore", *archived, "--yes", *without_embedder(folder))
    assert run_chroma(folder / "chroma", READ) == before
    assert run_json("archive") == []


def test_an_id_that_is_used_again_loses_neither_fact(rules):
    rules(ARCHIVE)
    first = apply()["actions"][0]
    run(
        "facts",
        "add",
        "--collection",
        "facts",
        "--id",
        first["fact"],
        "--text",
        "Other.",
        "--ttl",
        "1h",
        "-y",
    )
    assert "another fact" in run("archive", "restore", first["fact"], "--yes", exits=4).stderr
    apply(*ahead(0.1))
    assert [a["text"] for a in run_json("archive") if a["id"] == first["fact"]] == ["Other.", first["text"]]


@pytest.mark.parametrize("recovery_hint", [("journal", "finish"), ("undo",)])
def test_a_run_cut_short_has_archived_first_and_can_be_finished_or_undone(rules, monkeypatch, recovery_hint):
    def interrupt(self, change):
        raise KeyboardInterrupt

    rules(ARCHIVE)
    expired = ids(run_json("facts", "list", "--expired"))
    with monkeypatch.context() as patch, tierscope.open() as ws:
        patch.setattr(ChromaWriter, "apply", interrupt)
        with pytest.raises(KeyboardInterrupt):
            ws.apply(ws.rules.plan().plan)
    assert ids(run_json("archive")) == ids(run_json("facts", "list", "--expired")) == expired
    assert "journal finish" in run("rules", "plan").stderr
    run(*recovery_hint, run_json("journal")[0]["id"], "--yes")
    places = ids(run_json("archive")), ids(run_json("facts", "list", "--expired"))
    assert places == (([], expired) if recovery_hint == ("undo",) else (expired, []))


def test_over_the_limit_the_plan_is_shown_and_refused_whole(folder, rules):
    rules(ARCHIVE, "{name: idle, retain: {delete_idle_after: 20d}}")
    plan = run_json("rules", "plan")
    total = len(plan["actions"]) + len(plan["threads"])
    assert plan["actions"]
    assert plan["threads"]
    rules(ARCHIVE, "{name: idle, retain: {delete_idle_after: 20d}}", limit=total - 1)
    before = fingerprint(folder)
    assert "max_deletes" in run_json("rules", "plan")["refused"]
    assert run_json("rules", "apply", "--yes", exits=4)["operation"] is None
    assert fingerprint(folder) == before
    rules(ARCHIVE, "{name: idle, retain: {delete_idle_after: 20d}}", limit=total)
    assert apply()["operation"]


def test_with_no_embedder_new_facts_are_deferred_and_their_episodes_stay(folder, rules):
    rules(TTL, MERGE, PROMOTE)
    done = apply(*without_embedder(folder))
    assert {action["rule"] for action in done["actions"]} == {"ttl"}
    assert ids(done["deferred"], "rule") == ["merge", "prefs"]
    assert "embedder" in done["deferred"][0]["reason"]
    assert run_json("archive") == []
    assert {action["rule"] for action in apply()["actions"]} == {"merge", "prefs"}


def test_while_an_agent_holds_the_store_promotion_is_deferred_and_expiry_goes_ahead(folder, rules):
    rules(TTL, PROMOTE)
    with ChromaAgent(folder / "chroma") as agent:
        before = agent.run(READ)
        assert ids(run_json("rules", "plan")["deferred"], "rule") == ["prefs"]
        done = apply()
        assert "in use" in done["deferred"][0]["reason"]
        assert sorted(before.keys() - agent.run(READ).keys()) == ids(done["actions"], "fact") != []


def test_a_store_that_refuses_deletes_is_reported(chroma_fixture, rules):
    rules("{name: all, use_insert_time: true, expire: {after: 1d}}")
    folder = chroma_fixture().path
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as connection, connection:
        connection.execute("UPDATE migrations SET version = 7 WHERE dir = 'metadb' AND version = 6")
    done = apply("-s", folder, "-r", "rules.yaml", *ahead(3000))
    assert (done["actions"], done["operation"]) == ([], None)
    assert "newer schema" in done["deferred"][0]["reason"]


def test_a_promoted_fact_records_its_origin_and_does_not_return_after_it_expires(rules):
    rules(PROMOTE)
    (made,) = apply()["actions"]
    fact = run_json("facts", "show", made["fact"])
    assert (fact["owner"], fact["metadata"]["rule"]) == ("priya", "prefs")
    assert fact["provenance"]["thread"] in json.loads(fact["metadata"]["threads"])
    rules(TTL, PROMOTE)
    assert made["fact"] in ids(apply(*ahead(2))["actions"], "fact")
    assert apply(*ahead(2))["operation"] is None


def test_an_expired_promotion_returns_when_it_is_said_anew(folder, rules):
    rules(TTL, PROMOTE)
    (made,) = (action for action in apply(*ahead(-2))["actions"] if action["outcome"] == "create")
    assert made["fact"] in ids(apply()["actions"], "fact")
    agent = graphs.agent(folder / "support.db")
    for thread in "abc":
        graphs.talk(agent, made["text"], thread=thread, user_id="priya")
    assert [action["text"] for action in apply()["actions"]] == [made["text"]]


def test_episodes_that_were_kept_do_not_bring_back_a_fact_that_expired(rules):
    rules(TTL, "{name: merge, where: {kind: episodic}, consolidate: {then: keep, to: {ttl: 1d}}}")
    (made,) = (action["fact"] for action in apply()["actions"] if action["outcome"] == "create")
    assert made in ids(apply(*ahead(2))["actions"], "fact")
    assert apply(*ahead(2))["operation"] is None


@pytest.mark.parametrize("remover", ["person", "rule"])
def test_words_of_a_removed_fact_are_not_promoted_until_that_is_undone(rules, remover):
    words = ["--text", "i prefer EMAIL over phone calls", "--owner", "priya", "--ttl", "1h"]
    run("facts", "add", "--collection", "facts", "--id", "own", *words, "--yes")
    rules(TTL)
    removal = run_json("facts", "delete", "own", "--yes") if remover == "person" else apply(*ahead(1))
    rules(PROMOTE)
    assert run_json("rules", "plan")["actions"] == []
    run("undo", removal["operation"], "--yes")
    run("facts", "edit", "own", "--text", "Likes kayaks.", "--yes")
    assert len(run_json("rules", "plan")["actions"]) == 1


def test_retain_keeps_what_is_newer_and_spares_a_run_in_progress(tmp_path, rules):
    path = tmp_path / "own.db"
    graph = graphs.agent(path)
    graphs.talk(graph, "One.", "Two.", thread="idle")
    between = datetime.now(UTC)
    graphs.talk(graph, "Three.", thread="idle")
    graphs.talk(graphs.line(agent=graphs.echo).compile(graphs.saver(path), interrupt_before=["agent"]), "Hi")
    rules("{name: old, retain: {older_than: 14d, keep_last: 1}}")
    options = "-s", path, "--now", (between + timedelta(days=14)).isoformat()
    assert ids(apply(*options)["threads"], "thread") == ["idle"]
    assert len(list(graph.get_state_history(graphs.config("idle")))) == 3
    assert len(graph.get_state(graphs.config("idle")).values["messages"]) == 6
    assert run_json("rules", "plan", *options)["threads"] == []
    rules("{name: idle, retain: {delete_idle_after: 1d}}")
    apply(*options)
    assert ids(run_json("threads", "list", "-s", path)) == ["t"]


def test_a_head_that_tierscope_wrote_is_not_taken_for_a_run(tmp_path):
    graphs.talk(graphs.agent(tmp_path / "a.db"), "One.", "Two.")
    with tierscope.open(tmp_path / "a.db") as ws:
        unanswered = ws.threads.history("t")[-2].id
        ws.apply(ws.plan.threads.fork("t", unanswered, "copy"))
        ws.apply(ws.plan.threads.rollback("t", unanswered))
        for thread in ("t", "copy"):
            head = ws.threads.show(thread)
            assert head.next
            ws.apply(ws.plan.threads.edit(thread, head.messages[-1].id, "Changed."))
            ws.plan.threads.delete(thread)
        paused = graphs.line(agent=graphs.echo).compile(
            graphs.saver(tmp_path / "a.db"), interrupt_before=["agent"]
        )
        graphs.talk(paused, "Three.")
        with pytest.raises(tierscope.Refused, match="--force"):
            ws.plan.threads.delete("t")


def test_forecast_and_explain_agree_with_the_plan_for_that_time(rules):
    rules("{name: old, expire: {after: 60d}}")
    with tierscope.open() as ws:
        now = {action.fact for action in ws.rules.plan().actions}
        coming = sum(week.by_rule.get("old", 0) for week in ws.rules.forecast(weeks=4))
    later = set(ids(run_json("rules", "plan", *ahead(28))["actions"], "fact"))
    assert len(later - now) == coming > 0
    (explained,) = run_json("rules", "explain", min(later - now))["rules"]
    assert (explained["matched"], explained["then"]) == (False, "delete")
    assert "not yet" in run("rules", "explain", min(later - now)).stdout


def test_init_never_overwrites_and_check_needs_no_store(folder, tmp_path, monkeypatch):
    assert "already exists" in run("rules", "init", exits=1).stderr
    (empty := tmp_path / "empty").mkdir()
    run("rules", "init", "-r", empty / "rules.yaml")
    monkeypatch.chdir(empty)
    assert run_json("rules", "check")["rules"]
    assert "rules init" in run("rules", "check", "-r", "missing.yaml", exits=1).stderr
    (empty / "tierscope.yaml").write_text("rules: bad.yaml\n")
    (empty / "bad.yaml").write_text("rules:\n  - {name: a, expire: {after: 30 dys}}\n")
    monkeypatch.chdir(folder)
    assert "bad.yaml:2:" in run("rules", "check", "--settings", empty / "tierscope.yaml", exits=1).stderr
    assert "$defs" in run_json("rules", "schema")


def test_a_mistyped_collection_is_named(rules):
    rules("{name: typo, where: {collection: fcats}, expire: {}}")
    assert '"fcats"' in run("rules", "plan").stderr
