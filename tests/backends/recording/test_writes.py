import sqlite3
from contextlib import closing

import pytest
from msgspec import msgpack

import tierscope
from support.cli import run, run_json
from support.graphs import agent
from support.recording import SYSTEM, Model, responder, say, texts
from tierscope.recorder import Recorder
from tierscope_backends.recording import attach
from tierscope_core.plans import Change
from tierscope_core.settings import Settings


def held(folder):
    return b"".join(file.read_bytes() for file in folder.glob("requests.db*")).lower()


def forget(source, **what):
    with tierscope.open(source) as workspace:
        plan = workspace.plan.forget(**what)
        workspace.apply(plan)
    return plan


def test_a_text_leaves_no_byte_and_the_rest_stays(tmp_path):
    graph = agent(tmp_path / "c.db", agent=responder(Model(), system="The card is Zebra-4411."))
    say(graph, Recorder(tmp_path / "requests.db"), "my code is ZEBRA-4411, ok", "thanks")
    plan = forget(tmp_path, text="zebra-4411")
    assert [e.detail for e in plan.effects if e.what == "recording"] == ["2 requests in requests.db"]
    assert b"zebra" not in held(tmp_path)
    with tierscope.open(tmp_path) as workspace:
        context = workspace.threads.context("t")
    assert texts(context) == ["The card is [forgotten].", "my code is [forgotten], ok", "Reply 1", "thanks"]
    assert context.trimmed == ()


def test_a_text_is_found_in_tool_calls_schemas_numbers_and_names(tmp_path):
    call = {"id": "c", "function": {"name": "pay", "arguments": {"n": 44119900, "44119900": 1}}}
    with Recorder(tmp_path / "requests.db") as recorder:
        sent = [("user", "pay"), {"role": "assistant", "tool_calls": [call]}]
        for thread in ("a-44119900", "b"):
            recorder.record(thread, sent, tools=[{"description": "44119900"}], owner="u44119900")
    forget(tmp_path, text="44119900")
    assert b"44119900" not in held(tmp_path)
    with tierscope.open(tmp_path) as workspace:
        assert texts(workspace.threads.context("b"))[1] == 'pay({"n": "[forgotten]", "[forgotten]": 1})'


def test_an_owner_goes_with_the_unowned_requests_of_their_threads(tmp_path):
    recorder, graph = Recorder(tmp_path / "requests.db"), agent(tmp_path / "c.db", agent=responder(Model()))
    say(graph, recorder, "ann-private", thread="a", user_id="annabel")
    recorder.record("a", ["ann-by-hand"])
    recorder.record("elsewhere", ["ann-other-framework"], owner="annabel")
    say(graph, recorder, "bob speaks", thread="b", user_id="bob")
    forget(tmp_path, owner="annabel")
    assert b"ann-" not in held(tmp_path)
    assert b"annabel" not in held(tmp_path)
    with tierscope.open(tmp_path / "requests.db") as workspace:
        assert [(thread.id, thread.preview) for thread in workspace.threads.list()] == [("b", "bob speaks")]
        assert texts(workspace.threads.context("b")) == [SYSTEM, "bob speaks"]


@pytest.mark.parametrize("what", [{"text": "zebra-4411"}, {"owner": "annabel"}])
def test_a_running_recorder_stores_again_what_it_had_cached(tmp_path, what):
    with Recorder(tmp_path / "requests.db") as recorder:
        recorder.record("a", ["zebra-4411"], system=SYSTEM, owner="annabel")
        recorder.close()
        forget(tmp_path, **what)
        recorder.record("b", ["zebra-4411"], system=SYSTEM)
    with tierscope.open(tmp_path) as workspace:
        assert texts(workspace.threads.context("b")) == [SYSTEM, "zebra-4411"]


def rows(folder):
    with closing(sqlite3.connect(folder / "requests.db")) as db:
        return [
            db.execute(f"SELECT * FROM {table} ORDER BY id").fetchall() for table in ("requests", "pieces")
        ]


@pytest.fixture
def recorded(tmp_path):
    graph = agent(tmp_path / "c.db", agent=responder(Model()))
    with Recorder(tmp_path / "requests.db") as recorder:
        say(graph, recorder, "ann-private", "more", thread="a", user_id="ann")
        say(graph, recorder, "bob speaks", thread="b", user_id="bob")
        recorder.record("alone", ["only-recorded"])
    return tmp_path


@pytest.mark.parametrize(("thread", "text"), [("a", b"ann-private"), ("alone", b"only-recorded")])
def test_a_deleted_thread_takes_its_requests_along_and_undo_brings_them_back(recorded, thread, text):
    before = rows(recorded)
    run("threads", "delete", thread, "--yes", "-s", recorded)
    assert text not in held(recorded)
    assert thread not in [each["id"] for each in run_json("threads", "list", "-s", recorded / "requests.db")]
    assert "bob speaks" in run("context", "b", "-s", recorded).stdout
    run("undo", "--yes", "-s", recorded)
    assert rows(recorded) == before


def test_undo_works_after_the_same_words_were_recorded_again_and_shared_ones_went(recorded):
    first = run_json("threads", "delete", "a", "--yes", "-s", recorded)["operation"]
    run("threads", "delete", "b", "--yes", "-s", recorded)
    with Recorder(recorded / "requests.db") as recorder:
        recorder.record("c", ["ann-private"], system=SYSTEM)
    run("undo", first, "--yes", "-s", recorded)
    with tierscope.open(recorded) as workspace:
        assert texts(workspace.threads.context("a", 1)) == [SYSTEM, "ann-private"]
        assert texts(workspace.threads.context("c")) == [SYSTEM, "ann-private"]


def test_a_rule_that_deletes_threads_empties_the_recording_and_can_vacuum(recorded):
    (recorded / "rules.yaml").write_text(
        "rules: [{name: idle, retain: {delete_idle_after: 1d, vacuum: true}}]"
    )
    run("rules", "apply", "--yes", "-s", recorded, "-r", recorded / "rules.yaml", "--now", "2100-01-01")
    assert rows(recorded) == [[], []]
    assert b"ann-private" not in b"".join(file.read_bytes() for file in recorded.glob("c.db*"))


@pytest.mark.parametrize("what", [{"text": "ann-private"}, {"owner": "ann"}])
def test_forget_reaches_the_requests_that_the_journal_keeps_for_undo(recorded, what):
    run("threads", "delete", "a", "--yes", "-s", recorded)
    forget(recorded, **what, accept="no-owner")
    run("undo", "--yes", "-s", recorded, exits=4)


def test_a_removal_that_the_first_release_journalled_is_undone(recorded):
    before = rows(recorded)
    writer = attach(str(recorded / "requests.db"), Settings()).context_writer
    writer.apply(change := writer.prepare_removal(["a", "alone"]))
    # Then a chunk was one thread's rows, with nothing around them.
    chunks = [msgpack.encode(edit["before"]) for chunk in change.data for edit in msgpack.decode(chunk)]
    writer.apply(writer.reverse(Change(format=2, data=chunks)))
    assert rows(recorded) == before
