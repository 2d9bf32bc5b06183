"""Each write is proven by a real graph that resumes the thread in another process."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import tierscope
from support import graphs
from support.files import AES_KEY, LANGGRAPH_RELEASES
from support.postgres import checkpoint_rows
from tierscope_core.errors import Incomplete, Refused

TALKS = ["chat", "tools", "multimodal", "interrupted", "subgraph_interrupted", "subgraph_stateful", "crashed"]
TALKS += ["create_agent", "delta", "delta_edited", "delta_exit"]


@pytest.fixture(autouse=True)
def key(isolated_environment, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)


def resumed(jobs):
    script = Path(__file__).with_name("resume.py")
    done = subprocess.run(
        [sys.executable, script], input=json.dumps(jobs), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def rows(path):
    if not isinstance(path, Path):
        return checkpoint_rows(path)
    with closing(sqlite3.connect(path)) as connection:
        return {
            (table, row)
            for table in ("checkpoints", "writes")
            for row in connection.execute(f"SELECT * FROM {table}")
        }


def change(ws, operation, thread):
    """Apply it, and return the thread to resume."""
    plans, head = ws.plan.threads, ws.threads.show(thread)
    earlier = head.parent or head.id
    make = {
        "edit": lambda: plans.edit(thread, "#1", "Edited", force=True),
        "remove": lambda: plans.remove(thread, "#1", force=True),
        "compact": lambda: plans.compact(thread, keep=1, summary="So far", force=True),
        "repair": lambda: plans.repair(thread, force=True),
        "rollback": lambda: plans.rollback(thread, earlier, force=True),
        "fork": lambda: plans.fork(thread, earlier, f"{thread}+", force=True),
        "clone": lambda: plans.fork(thread, head.id, f"{thread}+", force=True),
        "prune": lambda: plans.prune(thread, keep=1, force=True),
        "delete": lambda: plans.delete(thread, force=True),
    }
    return ws.apply(make[operation]()).operation


@pytest.mark.parametrize("release", ["0.4.10", "1.3.6", "1.3.6-encrypted", "1.3.6-postgres"])
def test_a_real_graph_resumes_after_each_write(release, langgraph_fixture, tmp_path):
    fixture, jobs, wanted = langgraph_fixture(release), [], []
    talks = {
        t: about["scenario"] for t, about in fixture.expected["threads"].items() if about["scenario"] in TALKS
    }
    for number, operation in enumerate(("edit", "remove", "compact", "rollback", "fork", "clone", "prune")):
        # The newest release gets every pair of a write and a thread. The others take turns.
        chosen = [*talks.items()] if release == "1.3.6" else [*talks.items()][number % 2 :: 2]
        path = langgraph_fixture(release).path
        if isinstance(path, Path):
            path = shutil.move(path, tmp_path / f"{release}-{operation}.sqlite")
        with tierscope.open(path) as ws:
            for thread, scenario in chosen:
                head = ws.threads.show(thread)
                back = operation in ("rollback", "fork")
                messages = list(ws.threads.show(thread, head.parent).messages if back else head.messages)
                change(ws, operation, thread)
                target = f"{thread}+" if operation in ("fork", "clone") else thread
                now = list(ws.threads.show(target).messages)
                if operation == "edit":
                    assert [m.text for m in now] == ["Edited", *(m.text for m in messages[1:])]
                elif operation == "remove":
                    assert 0 < len(messages) - len(now) <= 3
                elif operation == "compact":
                    assert now == messages or [m.text for m in now if m.summary] == ["So far"]
                else:
                    assert now == messages
                jobs.append([str(path), target, scenario])
                gone = {m.id for m in messages} - {m.id for m in now} - {None}
                wanted.append((now, gone, bool(head.interrupts) and not back))
    for job, (messages, gone, waiting), seen in zip(jobs, wanted, resumed(jobs), strict=True):
        assert seen["waiting"] == waiting, job
        assert len(seen["after"]) > len(messages), job
        assert not gone & {key for _, key, _ in seen["after"]}, job
        for message, (_, key, content) in zip(messages, seen["after"], strict=False):
            assert message.id in (key, None), job
            assert content == message.text or isinstance(content, list), job


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES, "1.3.6-encrypted", "1.3.6-postgres"])
def test_random_operations_undone_in_reverse_restore_every_row(release, langgraph_fixture):
    fixture, rng, states = langgraph_fixture(release), random.Random(release), []
    operations = ["edit", "remove", "compact", "repair", "rollback", "fork", "clone", "prune", "delete"]
    rounds = 2 if release == "1.3.6" else 1
    with tierscope.open(fixture.path) as ws:
        for operation in rng.sample(operations * rounds, 9 * rounds):
            ids = sorted(t.id for t in ws.threads.list())
            usable = [t for t in ids if f"{t}+" not in ids and ws.threads.show(t).messages]
            before = rows(fixture.path)
            if usable and change(ws, operation, rng.choice(usable)):
                assert rows(fixture.path) != before
                states.append(before)
        assert len(states) > 3
        for before in reversed(states):
            ws.apply(ws.plan.undo())
            assert rows(fixture.path) == before


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES, "1.3.6-encrypted", "1.3.6-postgres"])
def test_forget_reaches_every_row_and_keeps_every_snapshot(release, langgraph_fixture):
    fixture = langgraph_fixture(release)
    with tierscope.open(fixture.path) as ws:
        shape = {t.id: (t.head, t.snapshots, ws.threads.show(t).next) for t in ws.threads.list()}
        assert list(ws.threads.search("get the"))
        ws.apply(ws.plan.forget(text="GET the", force=True))
        assert shape == {t.id: (t.head, t.snapshots, ws.threads.show(t).next) for t in ws.threads.list()}
        assert not list(ws.threads.search("get the"))
        assert ws.plan.forget(text="get the", force=True).effects == ()
    assert "get the" not in str(rows(fixture.path))
    assert not isinstance(fixture.path, Path) or b"get the" not in fixture.path.read_bytes()


def test_forgetting_a_word_of_the_format_leaves_threads_resumable(langgraph_fixture):
    fixture = langgraph_fixture()
    jobs = [[str(fixture.path), fixture.thread(name), name] for name in [*TALKS, "typed_state"]]
    with tierscope.open(fixture.path) as ws:
        heads = [ws.threads.show(thread) for _, thread, _ in jobs]
        for word in ("human", "content", "4", "messages", "agent", "tool", "user", "weather"):
            with pytest.raises(Incomplete, match=r"needs in order to resume|raw bytes"):
                ws.apply(ws.plan.forget(text=word, force=True))
        for head in heads:
            now = ws.threads.show(head.thread).messages
            assert [(m.id, m.role, m.tool_call_id) for m in now] == [
                (m.id, m.role, m.tool_call_id) for m in head.messages
            ]
            assert not any("4" in m.text for m in now)
    for head, seen in zip(heads, resumed(jobs), strict=True):
        assert seen["waiting"] == bool(head.interrupts)
        assert len(seen["after"]) > len(head.messages)


def test_forget_reaches_keys_numbers_metadata_and_tool_arguments(tmp_path):
    path, number = tmp_path / "a.db", 5551234567
    call = AIMessage("", tool_calls=[{"name": "dial", "args": {"to": number}, "id": "c1"}])
    customer = {str(number): {f"tel {number}"}, "phone": number}
    graph = graphs.agent(
        path, agent=lambda _: {"messages": [call, ToolMessage("ok", tool_call_id="c1")], "customer": customer}
    )
    graphs.talk(graph, f"Call {number}", user_id="ann", note=f"tel:{number}")
    with tierscope.open(path) as ws:
        plan = ws.plan.forget(text=str(number))
        assert [(e.where, e.owner, f"Call {number}" in e.before) for e in plan.effects] == [
            ("t", "ann", True)
        ]
        ws.apply(plan)
    state = graph.get_state(graphs.config())
    assert state.values["customer"] == {"[forgotten]": {"tel [forgotten]"}, "phone": 0}
    assert state.values["messages"][1].tool_calls[0]["args"] == {"to": 0}
    assert state.metadata["note"] == "tel:[forgotten]"


def test_forget_names_a_pickle_and_a_row_with_no_key(langgraph_fixture, monkeypatch):
    monkeypatch.delenv("LANGGRAPH_AES_KEY")
    for release, cause in (("1.3.6-pickle", "pickle"), ("1.3.6-encrypted", "LANGGRAPH_AES_KEY")):
        with tierscope.open(langgraph_fixture(release).path) as ws, pytest.raises(Incomplete, match=cause):
            ws.apply(ws.plan.forget(text="get the", force=True))


def test_a_pickled_thread_is_not_rewritten_but_can_be_forked_pruned_and_deleted(langgraph_fixture):
    fixture = langgraph_fixture("1.3.6-pickle")
    thread = fixture.thread("pickled")
    with tierscope.open(fixture.path) as ws:
        with pytest.raises(Refused, match="pickle"):
            change(ws, "edit", thread)
        for operation in ("clone", "prune"):
            change(ws, operation, thread)
        assert ws.threads.get(thread).snapshots == 1 < ws.threads.get(f"{thread}+").snapshots
        change(ws, "delete", thread)
        assert thread not in [t.id for t in ws.threads.list()]


@pytest.fixture
def chat(tmp_path):
    graph = graphs.agent(tmp_path / "a.db")
    graphs.talk(graph, "I live in Oslo", "Thanks", user_id="ann")
    with tierscope.open(tmp_path / "a.db") as ws:
        yield ws, graph, tmp_path / "a.db"


def test_a_plan_and_an_undo_are_refused_once_the_agent_has_written(chat):
    ws, graph, path = chat
    change(ws, "edit", "t")
    plan, undo = ws.plan.threads.delete("t"), ws.plan.undo()
    graphs.talk(graph, "More")
    before = rows(path)
    for attempt in (lambda: ws.apply(plan), lambda: ws.apply(undo), ws.plan.undo):
        with pytest.raises(Refused, match="since"):
            attempt()
    assert rows(path) == before


def test_a_fork_needs_a_free_id_and_is_undone_even_if_its_source_went_on(chat):
    ws, graph, _ = chat
    change(ws, "clone", "t")
    with pytest.raises(Refused, match="already a thread"):
        change(ws, "clone", "t")
    graphs.talk(graph, "More")
    ws.apply(ws.plan.undo())
    assert [t.id for t in ws.threads.list()] == ["t"]


def test_a_locked_or_read_only_file_is_refused(chat, monkeypatch):
    ws, _, path = chat
    monkeypatch.setattr("tierscope_core.kit.sqlite_file.BUSY_SECONDS", 0.05)
    plan = ws.plan.threads.delete("t")
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Refused, match="locked"):
            ws.apply(plan)
    path.chmod(0o444)
    if not os.access(path, os.W_OK):
        with pytest.raises(Refused, match="read-only"):
            ws.apply(plan)


def test_forget_reports_a_wal_that_a_reader_holds(chat, monkeypatch):
    ws, _, path = chat
    monkeypatch.setattr("tierscope_core.kit.sqlite_file.BUSY_SECONDS", 0.05)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN")
        other.execute("SELECT count(*) FROM checkpoints").fetchall()
        with pytest.raises(Incomplete, match="-wal still holds"):
            ws.apply(ws.plan.forget(text="Oslo"))
    ws.apply(ws.plan.forget(text="Oslo"))
    assert not any(b"Oslo" in file.read_bytes() for file in path.parent.glob("a.db*"))


@pytest.mark.parametrize("what", [{"text": "oslo"}, {"owner": "ann"}])
def test_undo_cannot_bring_back_what_was_forgotten(chat, what):
    ws, _, _ = chat
    pruned = change(ws, "prune", "t")
    ws.apply(ws.plan.forget(**what))
    with pytest.raises(Refused, match="forgotten"):
        ws.plan.undo(pruned)


def test_a_change_of_the_same_length_to_an_old_row_is_seen(chat):
    ws, _, path = chat
    assert list(ws.threads.search("Oslo"))
    assert ws.threads.get("t").owner == "ann"
    head = ws.threads.get("t").head
    with closing(sqlite3.connect(path)) as other, other:
        for key, blob in other.execute("SELECT checkpoint_id, checkpoint FROM checkpoints").fetchall():
            changed = blob if key == head else blob.replace(b"Oslo", b"Rome")
            other.execute("UPDATE checkpoints SET checkpoint = ? WHERE checkpoint_id = ?", [changed, key])
        other.execute("UPDATE checkpoints SET metadata = CAST(replace(metadata, 'ann', 'bob') AS BLOB)")
    assert list(ws.threads.search("Rome"))
    assert ws.threads.get("t").owner == "bob"


def test_a_pending_write_does_not_bring_the_old_text_back(tmp_path):
    from langgraph.types import Command, interrupt

    builder = graphs.line(whole=lambda state: {"messages": state["messages"]})
    builder.add_node("ask", lambda _: {"summary": interrupt("Sure?")})
    builder.add_edge("__start__", "ask")
    graph = builder.compile(checkpointer=graphs.saver(tmp_path / "a.db"))
    graph.invoke({"messages": [HumanMessage("Old", id="a"), HumanMessage("Gone", id="b")]}, graphs.config())
    with tierscope.open(tmp_path / "a.db") as ws:
        ws.apply(ws.plan.threads.edit("t", "a", "New"))
        ws.apply(ws.plan.threads.remove("t", "b"))
    assert [m.content for m in graph.invoke(Command(resume="yes"), graphs.config())["messages"]] == ["New"]


def test_forget_reaches_the_records_that_a_tool_returned_and_the_signed_in_user(tmp_path):
    returned = [{"id": "Zelda", "name": "Zelda"}, {"type": "file", "name": "Zelda.pdf"}]
    graph = graphs.agent(
        tmp_path / "a.db", agent=lambda _: {"messages": [ToolMessage(returned, tool_call_id="c")]}
    )
    graphs.talk(graph, "Who?", langgraph_auth_user_id="zelda")
    with tierscope.open(tmp_path / "a.db") as ws:
        ws.apply(ws.plan.forget(text="zelda"))
    assert graph.get_state(graphs.config()).values["messages"][-1].content == [
        {"id": "[forgotten]", "name": "[forgotten]"},
        {"type": "file", "name": "[forgotten].pdf"},
    ]


@pytest.mark.parametrize(("release", "warned"), [("0.2.76", True), ("0.4.10", False)])
def test_a_rollback_warns_only_where_langgraph_would_skip_a_subgraph(release, warned, langgraph_fixture):
    fixture = langgraph_fixture(release)
    thread = fixture.thread("subgraph_stateful")
    with tierscope.open(fixture.path) as ws:
        *_, rest, asked, calling, _ = ws.threads.timeline(thread).lineage
        plans = [ws.plan.threads.rollback(thread, to) for to in (rest, asked, calling)]
    assert ["skips the subgraph" in " ".join(plan.warnings) for plan in plans] == [False, warned, False]
