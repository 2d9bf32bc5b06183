"""Stores that Agno 2 and 3 wrote, without Agno."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tierscope
from support.cli import run, run_json
from support.files import fingerprint
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_core.errors import Refused

both_releases = pytest.mark.parametrize("release", ["2.2.13", "3.1.10"])


def sql(path, statements):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statements)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.iterdump())


def messages(workspace, thread):
    return [[each.role, each.text] for each in workspace.threads.show(thread).messages]


def why(path, thread, *question):
    return run_json("why", thread, "-s", path, *question)


class TestConformance(StoreConformance):
    @pytest.fixture
    def source(self, path):
        return path

    @pytest.fixture
    def fingerprint(self, path):
        return lambda: fingerprint(path.parent)


@both_releases
def test_it_reads_what_agno_reads_back_and_finds_no_fault(path, truth, monkeypatch):
    with tierscope.open(path) as workspace:
        for name, session in truth["threads"].items():
            summary = {"summary": session["summary"]} if session["summary"] else {}
            assert workspace.threads.get(name).owner == (session["owner"] or "default")
            assert workspace.threads.show(name).state == summary | session["state"]
            said = [[role, text] for role, text in session["messages"] if text]
            assert [each for each in messages(workspace, name) if each[1]] == said
        facts = workspace.facts.list()
        assert {f.id: [f.owner, f.text, f.provenance.quote] for f in facts} == truth["facts"]
        [member] = workspace.threads.context("joe-team").subagents
        assert member.reply == "Bring a tent."
    monkeypatch.chdir(path.parent)
    assert "No findings" in run("doctor").output
    assert run_json("incidents")["incidents"] == []


@both_releases
def test_a_context_is_what_the_model_got_with_each_memory_tied_to_its_fact(path, truth, release):
    with tierscope.open(path) as workspace:
        [allergy] = workspace.facts.list(owner="lena")
        for turn, sent in enumerate(truth["sent"], 1):
            context = workspace.threads.context("lena-1", turn)
            assert "".join(p.text for p in context.parts if p.kind != "tool_call") == "".join(
                t for _, t in sent
            )
            assert context.history_assumed == (turn > 1 and release == "3.1.10")
            assert context.reported_tokens and not context.exact
        assert [p.text for p in context.parts if p.fact == allergy.id] == ["- User is allergic to peanuts.\n"]
        assert [p.text for p in context.parts if p.kind == "summary"] == ["Lena has two orders."]
        assert bool(context.trimmed) != context.history_assumed


def test_why_is_sure_of_earlier_turns_only_where_the_run_stored_them(path):
    for text, likeliest in (("locker code Zoë-4471", "trimmed"), ("tent is a Hilleberg Akto", "in-context")):
        answer = why(path, "lena-1", "--expect", text)
        assert (answer["verdict"], answer["candidates"][0]) == ("unsure", likeliest)
    assert why(path, "lena-1", "--expect", "allergic to peanuts")["verdict"] == "in-context"
    assert why(path, "lena-1", "--wrong", "Order A-17 has shipped", "--turn", 3)["verdict"] == "injected"
    answer = why(path, "joe-1", "--expect", "bike is a green Brompton")
    assert (answer["verdict"], answer["fix"].split()[1:3]) == ("trimmed", ["facts", "add"])
    answer = why(path, "joe-1", "--expect", "dog is called Biscuit")
    assert (answer["verdict"], answer["fix"]) == ("abandoned-branch", None)


def test_a_memory_leads_to_the_message_that_it_was_made_from(path):
    sql(path, "UPDATE agno_memories SET memory = '\"Avoid one legume.\"' WHERE user_id = 'lena'")
    with tierscope.open(path) as workspace:
        for owner in ("lena", "joe"):
            [fact] = workspace.facts.list(owner=owner)
            source, first = (
                workspace.facts.traced(fact).provenance,
                workspace.threads.show(f"{owner}-1").messages[0],
            )
            assert (source.origin, source.thread, source.message) == ("recorded", f"{owner}-1", first.id)
    [write] = run_json("threads", "turns", "joe-1", "-s", path)[0]["memory"]
    assert (write["op"], write["fact"], write["text"]) == ("create", fact.id, fact.text)


@both_releases
@pytest.mark.parametrize(
    ("what", "traces", "kept"),
    [
        (("--text", "zoë-4471"), [b"-4471\\", b"-4471.", b'-4471"'], 3),
        (("--owner", "lena"), [b"lena", b"peanut"], 2),
    ],
)
def test_forget_leaves_no_copy_and_keeps_the_other_memories(path, truth, what, traces, kept):
    run("threads", "search", "locker", "-s", path)
    run("facts", "show", next(iter(truth["facts"])), "-s", path)
    run("forget", *what, "-s", path, "--yes")
    files = [each for top in (path.parent, Path(os.environ["TIERSCOPE_HOME"])) for each in top.rglob("*")]
    assert [(f, t) for f in files for t in traces if f.is_file() and t in f.read_bytes()] == []
    assert len(run_json("facts", "list", "-s", path)) == kept


def test_tables_may_have_any_name_and_two_may_hold_one_session_id(path):
    sql(
        path,
        """ALTER TABLE agno_sessions RENAME TO chats; ALTER TABLE agno_runs RENAME TO turns;
        ALTER TABLE agno_memories RENAME TO "My notes";
        CREATE TABLE billing AS SELECT * FROM chats WHERE session_id = 'lena-1';
        CREATE TABLE billing_runs AS SELECT * FROM turns WHERE session_id = 'lena-1' AND run_index = 0;
        CREATE TABLE folds (compaction_id PRIMARY KEY, session_id, first_kept_message_id, summary);
        INSERT INTO folds VALUES ('c', 'joe-1', 'm', 'Joe rides.')""",
    )
    before = dump(path)
    with tierscope.open(path) as workspace:
        assert {fact.collection for fact in workspace.facts.list()} == {"My notes"}
        assert len(messages(workspace, "billing/lena-1")) == 2
    run("threads", "delete", "billing/lena-1", "-s", path, "--yes")
    run("threads", "delete", "chats/joe-1", "-s", path, "--yes")
    assert not any("joe-1" in line or line.startswith('INSERT INTO "billing') for line in dump(path))
    assert len(run_json("threads", "turns", "chats/lena-1", "-s", path)) == 5
    for _ in range(2):
        run("undo", "-s", path, "--yes")
    assert dump(path) == before


def test_a_half_migrated_session_has_its_old_runs_first_and_the_table_wins(path):
    with closing(sqlite3.connect(path)) as db, db:
        [(newer,)] = db.execute("SELECT run_id FROM agno_runs WHERE session_id = 'lena-2'")
        runs = [{"run_id": id, "messages": [{"role": "user", "content": "Hello."}]} for id in ("old", newer)]
        db.execute("ALTER TABLE agno_sessions ADD runs")
        db.execute("UPDATE agno_sessions SET runs = ? WHERE session_id = 'lena-2'", [json.dumps(runs)])
    with tierscope.open(path) as workspace:
        assert [text for _, text in messages(workspace, "lena-2")][:2] == [
            "Hello.",
            "Which snack should I take?",
        ]


def test_damaged_empty_and_unfinished_rows_are_named(path):
    odd = json.dumps({"messages": [7, {"role": [], "content": {"a": 1}, "tool_calls": 3, "images": "x"}]})
    sql(
        path,
        f"""UPDATE agno_runs SET run_data = '{{"cut' WHERE session_id = 'lena-1' AND run_index = 1;
        UPDATE agno_runs SET run_data = '{odd}' WHERE session_id = 'lena-1' AND run_index = 2;
        UPDATE agno_sessions SET summary = '[' WHERE session_id = 'lena-1';
        DELETE FROM agno_runs WHERE session_id = 'lena-2' OR session_id = 'joe-1' AND run_index > 1;
        DELETE FROM agno_sessions WHERE session_id = 'guest';
        UPDATE agno_memories SET memory = 'null', topics = '{{' WHERE user_id = 'joe'""",
    )
    with tierscope.open(path) as workspace:
        assert sum(bool(each.unreadable) for each in workspace.threads.history("lena-1")) == 1
        assert workspace.threads.show("lena-1").notes == ("The session's column summary is damaged.",)
        assert messages(workspace, "lena-2") == []
        assert workspace.threads.show("joe-1").errors == ("The provider is down.",)
        [fact] = workspace.facts.list(owner="joe")
        assert (fact.text, fact.notes) == (None, ("The column memory holds no text.",))
        assert any("1 run of no session" in each for each in workspace.plan.forget(text="kayak").warnings)
    assert "crashed-run" in run("doctor", "-s", path, exits=3).output


def test_a_workflow_is_its_input_and_output_with_its_steps_below(path):
    step = {"run_id": "s", "agent_id": "poet", "messages": [{"role": "user", "content": "Rhyme on snow."}]}
    data = json.dumps({"input": "Write a poem.", "content": "A poem.", "step_executor_runs": [step]})
    sql(path, f"UPDATE agno_runs SET run_data = '{data}' WHERE session_id = 'lena-2'")
    with tierscope.open(path) as workspace:
        assert messages(workspace, "lena-2") == [["user", "Write a poem."], ["assistant", "A poem."]]
    assert [hit["status"] for hit in run_json("threads", "search", "on snow", "-s", path)] == ["subgraph"]


def test_a_newer_schema_is_read_and_not_written(path):
    sql(path, "UPDATE agno_schema_versions SET version = '3.10.0' WHERE table_name = 'agno_runs'")
    with tierscope.open(path) as workspace, pytest.raises(Refused, match=r"3\.10\.0"):
        workspace.plan.facts.delete(workspace.facts.list())


async def test_the_tui_shows_each_tier(path):
    async with running([path]) as ui:
        await ui.choose_thread("lena-1")
        for tab, shown in (("1", "allergic to peanuts"), ("2", "At nine."), ("3", "window seat")):
            await ui.press(tab)
            assert shown in ui.screen


def test_a_forget_names_the_owner_of_each_thread_and_says_once_when_it_shows(path):
    plan = run_json("forget", "--text", "peanuts", "--dry-run", "-s", path)
    assert {(each["what"], each["owner"]) for each in plan["effects"]} == {
        ("thread", "lena"),
        ("fact", "lena"),
    }
    assert len(plan["visible"]) == 1


@pytest.mark.parametrize("review", ["true", "false"])
def test_a_rule_with_a_ttl_is_deferred_and_the_starter_has_none(path, review, monkeypatch):
    monkeypatch.chdir(path.parent)
    run("rules", "init")
    assert "ttl: 365d" not in Path("rules.yaml").read_text()
    promote = f"match: I, min_threads: 1, review: {review}, to: {{collection: agno_memories, ttl: 9d}}"
    Path("rules.yaml").write_text(f"version: 1\nrules: [{{name: said, promote: {{{promote}}}}}]")
    plan = run_json("rules", "plan")
    assert plan["review"] == plan["actions"] == []
    assert "keeps no expiry" in plan["deferred"][0]["reason"]


def test_a_damaged_store_that_the_search_finds_is_no_clean_bill(path, truth, monkeypatch):
    monkeypatch.chdir(path.parent)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    [finding] = run_json("doctor", exits=3)["findings"]
    assert (finding["check"], finding["subject"]) == ("unreadable", str(path))
    assert f"unless {path} does, which cannot be read" in run("threads", "list").stderr


def test_a_search_names_the_source_when_several_have_hits(path):
    other = shutil.copy(path, path.with_name("other.db"))
    assert "SOURCE" in run("threads", "search", "peanuts", "-s", path, "-s", other).stdout
    assert "SOURCE" not in run("threads", "search", "peanuts", "-s", path).stdout
