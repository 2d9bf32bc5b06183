"""Stores that real releases wrote. No framework is needed here."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.cli import run, run_json
from support.files import fingerprint
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_core.errors import Refused

STORES = [
    f"{release}-{kind}" for release in ("0.4.2", "0.30.0") for kind in ("plain", "advanced", "sqlalchemy")
]


@pytest.fixture
def copied(unpacked_fixtures, tmp_path, monkeypatch):
    """Copy a store into a project's folder, whose settings say that a session's id starts with its owner."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tierscope.yaml").write_text("owner: {thread_pattern: '^([a-z]+)-'}\n")

    def copy(name="0.30.0-advanced"):
        return shutil.copyfile(unpacked_fixtures / f"openai-agents-{name}.db", tmp_path / "sessions.db")

    return copy


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.iterdump())


def add(path, session, *items):
    for item in items:
        data = json.dumps(item) if isinstance(item, dict) else item
        sql(path, "INSERT INTO agent_messages VALUES (NULL, ?, ?, '2020-01-01 10:00:00')", session, data)


def messages(thread):
    return run_json("threads", "show", thread)["messages"]


def texts(thread):
    return [message["text"] for message in messages(thread)]


class TestConformance(StoreConformance):
    @pytest.fixture
    def source(self, copied):
        return copied()


@pytest.mark.parametrize("name", STORES)
def test_threads_hold_what_the_sdk_reads_back_and_looking_changes_nothing(name, copied, unpacked_fixtures):
    path = copied(name)
    before = fingerprint(path.parent)
    truth = json.loads((unpacked_fixtures / f"openai-agents-{name}.json").read_text())
    with tierscope.open(path) as workspace:
        assert {thread.id for thread in workspace.threads.list()} == truth.keys()
        for id, items in truth.items():
            read = workspace.threads.show(id).messages
            said = [item.get("content") or item.get("output") for item in items]
            assert [m.text for m in read if m.text] == [
                each if isinstance(each, str) else each[0]["text"] for each in said if each
            ]
            calls = [
                item.get("call_id") or item["id"] for item in items if item.get("type", "").endswith("_call")
            ]
            assert [call.id for m in read for call in m.tool_calls] == calls
    assert fingerprint(path.parent) == before


def test_a_reply_gathers_its_items_and_a_handoff_names_the_agent(copied):
    with tierscope.open(copied()) as workspace:
        lena, sam = (workspace.threads.show(id).messages for id in ("lena-1", "sam-1"))
        looking = lena[3]
        assert (looking.reasoning, looking.text) == ("Two orders.", "Let me look.")
        assert [call.args for call in looking.tool_calls] == [{"order": "A-17"}, {"order": "B-52"}]
        assert [m.name for m in lena[-3:]] == [None, "transfer_to_billing", "Billing"]
        assert [(m.role, m.name) for m in sam[1:4]] == [
            ("assistant", None),
            ("tool", "web_search"),
            ("tool", "stock"),
        ]
        assert sam[5].attachments == ("image",)
        # The sum over two requests is the size of neither.
        assert (lena[1].usage.output_tokens, lena[-1].usage) == (7, None)
        assert workspace.threads.show("lena-1").metadata["turn_usage"]["requests"] == 2


def test_the_commands_find_the_store_and_keep_its_branches_apart(copied):
    copied()
    assert [(t["id"], t["owner"], t["preview"]) for t in run_json("threads", "list", "--owner", "joe")] == [
        ("joe-1", "joe", "I prefer a window seat.")
    ]
    assert texts("joe-1")[2:] == ["What is my booking code?", "I don't know it."]
    assert [hit["status"] for hit in run_json("threads", "search", "QX-4471")] == ["abandoned"]
    why = run_json("why", "joe-1", "--expect", "booking code QX-4471")
    assert (why["verdict"], why["fix"]) == ("abandoned-branch", None)
    [incident] = run_json("incidents", exits=3)["incidents"]
    assert (incident["thread"], incident["turn"], incident["verdict"]) == ("joe-1", 2, "abandoned-branch")
    assert "No findings" in run("doctor").stdout


def test_a_branch_that_dropped_its_start_and_a_row_on_no_branch_stay_apart(copied):
    path = copied()
    sql(path, "DELETE FROM message_structure WHERE branch_id = 'retry' AND message_id = 21")
    add(path, "joe-1", {"role": "user", "content": "Left by a deleted branch."})
    assert texts("joe-1") == ["Noted.", "What is my booking code?", "I don't know it."]
    with tierscope.open(path) as workspace:
        history = workspace.threads.history("joe-1")
        assert (len(history), sum(each.abandoned for each in history)) == (8, 5)
        assert workspace.threads.get("joe-1").snapshots == 8


async def test_the_screen_follows_the_agent(copied):
    path = copied("0.30.0-plain")
    async with running(path) as tui:
        await tui.until(lambda: "window seat" in tui.screen)
        add(path, "ada-1", {"role": "user", "content": "Hello"})
        await tui.until(lambda: "ada-1" in tui.screen)
        assert tui.toasts == []


def test_bad_and_encrypted_rows_are_named_and_the_rest_is_read(copied):
    path = copied("0.30.0-plain")
    odd = [
        {"type": kind, "summary": 3, "call_id": [], "arguments": 1} for kind in ("reasoning", "new_kind", [])
    ]
    add(path, "joe-1", *odd, "", "null", b"\xff\x00", {"role": 5}, '{"role": "user", "content": "cut sh')
    add(path, "eve-1", {"__enc__": 1, "v": 1, "kid": "hkdf-v1", "payload": "gAAAA"})
    assert texts("joe-1")[:4] == [
        "I prefer a window seat.",
        "Noted.",
        "My booking code is QX-4471.",
        "Thank you.",
    ]
    found = run("doctor", exits=3).stdout
    assert "6 of 12 snapshots" in found
    assert "EncryptedSession" in found
    for session in ("lena-1", "sam-1"):
        add(path, session, {"type": "reasoning", "summary": [], "encrypted_content": "gAAAA"})
    assert "in thread eve-1 and 1 more." in run("forget", "--text", "peanuts", "--yes", exits=1).output


def test_a_second_pair_of_tables_has_threads_of_its_own(copied):
    path = copied()
    sql(path, "CREATE TABLE old_sessions AS SELECT * FROM agent_sessions")
    sql(path, "CREATE TABLE old_messages AS SELECT * FROM agent_messages WHERE id = 21")
    assert texts("old_messages/joe-1") == ["I prefer a window seat."]
    kept = run_json("threads", "history", "joe-1")
    run("threads", "delete", "old_messages/joe-1", "--yes")
    assert (sql(path, "SELECT * FROM old_messages"), run_json("threads", "history", "joe-1")) == ([], kept)


def test_a_newer_schema_is_read_and_not_written(copied):
    sql(copied(), "ALTER TABLE agent_messages ADD COLUMN checksum")
    assert len(texts("lena-1")) == 11
    assert "agent_messages.checksum" in run("threads", "delete", "lena-1", "--yes", exits=4).output


@pytest.mark.parametrize("name", ["0.4.2-advanced", "0.30.0-advanced"])
def test_undo_restores_every_row(name, copied):
    path = copied(name)
    before = dump(path)
    with tierscope.open(path) as workspace:
        plans = workspace.plan.threads
        for plan in (
            plans.remove("sam-1", "#4"),
            plans.compact("lena-1", keep=1, pin=["#1"]),
            plans.edit("sam-1", "#6", "And this one?"),
            plans.delete("joe-1"),
        ):
            workspace.apply(plan)
            assert dump(path) != before
            run("undo", "--yes")
            assert dump(path) == before


def test_a_shared_message_changes_on_each_branch_and_branches_are_not_compacted(copied):
    path = copied()
    with tierscope.open(path) as workspace:
        plan = workspace.plan.threads.remove("joe-1", "#1")
        assert any("the branch main" in warning for warning in plan.warnings)
        with pytest.raises(Refused, match="branch main"):
            workspace.plan.threads.compact("joe-1", keep=1)
        workspace.apply(plan)
    assert sql(path, "SELECT * FROM message_structure WHERE message_id = 21") == []


def test_a_rewrite_and_its_undo_are_refused_once_the_agent_has_gone_on(copied):
    path = copied("0.30.0-plain")
    with tierscope.open(path) as workspace:
        plan = workspace.plan.threads.remove("joe-1", "#1")
        add(path, "joe-1", {"role": "user", "content": "Hello?"})
        with pytest.raises(Refused, match="thread joe-1"):
            workspace.apply(plan)
        workspace.apply(workspace.plan.threads.remove("joe-1", "#1"))
    add(path, "joe-1", {"role": "assistant", "content": "Yes?"})
    run("undo", "--yes", exits=4)


def test_a_repair_moves_a_stray_result_but_has_no_room_for_a_new_one(copied):
    path = copied("0.30.0-plain")
    call = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": "{}"}
    hello = {"role": "user", "content": "Hello?"}
    add(path, "ada-1", call, hello, {"type": "function_call_output", "call_id": "c", "output": "Paid."})
    run("threads", "repair", "ada-1", "--yes")
    assert texts("ada-1") == ["", "Paid.", "Hello?"]
    add(path, "bob-1", call, hello)
    assert messages("bob-1")[0]["id"] in run("threads", "repair", "bob-1", "--yes", exits=4).output


@pytest.mark.parametrize(
    ("flag", "given", "trace"),
    [
        ("--text", "José Müller", b"u00fcller"),
        ("--text", "5550123456", b"5550123456"),
        ("--text", "QX-4471", b"QX-4471"),
        ("--owner", "lena", b"lena"),
    ],
)
def test_forget_leaves_no_byte(flag, given, trace, copied):
    path = copied()
    assert trace in path.read_bytes()
    run("forget", flag, given, "--yes")
    assert not any(trace in file.read_bytes() for file in path.parent.iterdir())
    assert len(texts("sam-1")) == 7
