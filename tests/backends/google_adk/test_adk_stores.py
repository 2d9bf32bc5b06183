"""Stores that real ADK agents wrote, read and changed without ADK."""

import json
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.cli import run, run_json
from support.files import fingerprint as hashes
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_core.errors import Incomplete, InvalidInput, Refused
from tierscope_core.facts import FactQuery
from tierscope_core.threads import ThreadQuery

SESSIONS = "shop/.adk/session.db"


def sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement, values).fetchall()


def add_session(file, user, id, *events, app="shop"):
    sql(file, "INSERT INTO sessions VALUES (?, ?, ?, '{}', 1e9, 1e9)", app, user, id)
    for number, event in enumerate(events):
        data = event if isinstance(event, str) else json.dumps(event)
        sql(
            file, "INSERT INTO events VALUES (?, ?, ?, ?, 'i', 1e9, ?)", f"e{9 - number}", app, user, id, data
        )


def event(author, **part):
    return {"author": author, "content": {"role": "user" if author == "user" else "model", "parts": [part]}}


def as_sent(part):
    if part.kind == "tool_call":
        return f"call {part.name}"
    return f"result {part.name}" if part.kind == "tool_result" else part.text


class TestConformance(StoreConformance):
    @pytest.fixture(params=[SESSIONS, "memory.db"])
    def source(self, adk, request):
        return adk / request.param

    @pytest.fixture
    def fingerprint(self, adk):
        return lambda: hashes(adk)


@pytest.mark.parametrize("file", [SESSIONS, "database.db", "v0.db"])
def test_a_rebuilt_request_is_what_the_model_got(adk, file):
    truth = json.loads((adk / "truth.json").read_text())[file]
    with tierscope.open(adk / file) as workspace:
        assert {thread.id for thread in workspace.threads.scan(ThreadQuery())} == {
            f"shop/{id}" for id in truth["sent"]
        }
        for name, sent in truth["sent"].items():
            head, loaded = workspace.threads.show(f"shop/{name}"), truth["sessions"][name]
            context = workspace.threads.context(f"shop/{name}", mark_facts=False)
            assert [*map(as_sent, context.parts)] == sent, name
            assert head.state == {key: value for key, value in loaded["state"].items() if ":" not in key}
            assert context.reported_tokens == 400
        assert workspace.threads.show("orders").messages[0].attachments == ("image",)
        assert sum(snapshot.abandoned for snapshot in workspace.threads.history("undo")) == 2
        assert {fact.id: fact.text for fact in workspace.facts.scan(FactQuery())} == {
            "shop/joe/user:note": "Joe works night shifts.",
            "shop/lena/user:allergies": 'allergies: ["shellfish"]',
            "shop/lena/user:diet": "diet: vegetarian",
            "shop/lena/user:profile": "city: Porto\nseats: 2",
        }


def test_an_old_release_that_stored_local_times_still_shows_its_summary(adk):
    later = "datetime(substr(timestamp, 1, 19), '+330 minutes') || substr(timestamp, 20)"
    with tierscope.open(adk / "v0.db") as workspace:
        in_utc = workspace.threads.show("refund").messages
        sql(adk / "v0.db", f"UPDATE events SET timestamp = {later}")
        assert workspace.threads.show("refund").messages == in_utc
        assert any(message.summary for message in in_utc)


def test_a_project_is_found_and_diagnosed_and_stays_as_it_was(project, monkeypatch):
    monkeypatch.chdir(project)
    before = hashes(project)
    assert "not read" not in run("status").stdout
    found = run_json("incidents", exits=3)["incidents"]
    assert {each["thread"]: each["verdict"] for each in found} == {
        "shop/lena/s2": "overwritten",
        "shop/kim/refund": "compacted",
        "shop/kim/boxes": "bad-summary",
    }
    writes = run_json("facts", "history", "user:allergies")
    assert [(each["op"], each["turn"], each["origin"]) for each in writes] == [
        ("create", 1, "recorded"),
        ("update", 2, "recorded"),
    ]
    [read] = run_json("threads", "turns", "seat")[0]["memory"]
    assert (read["tool"], [each["text"] for each in read["results"]]) == (
        "load_memory",
        ["I prefer a window seat."],
    )
    # The instruction may have held the key, though the agent also has a tool that reads memory.
    assert run_json("why", "seat", "--expect", "Joe works night shifts.")["verdict"] == "unsure"
    with tierscope.open() as workspace:
        assert {each.check for each in workspace.doctor().findings} == {"lossy-compaction", "lost-in-update"}
    assert hashes(project) == before


async def test_the_screen_shows_a_session_and_the_facts(project):
    async with running(project) as tui:
        await tui.until(lambda: "A-17" in tui.screen)
        await tui.press("3")
        assert "window seat" in tui.screen


def test_a_thread_keeps_its_id_when_others_take_its_session_id(adk):
    file = adk / SESSIONS
    assert run_json("threads", "show", "refund", "-s", file)["thread"] == "shop/kim/refund"
    add_session(file, "a/b", "refund")
    add_session(file, "b", "refund", app="shop/a")
    for number in range(70):
        add_session(file, f"u{number}", "x/y")
    with tierscope.open(file) as workspace:
        ids = [thread.id for thread in workspace.threads.scan(ThreadQuery())]
        assert len(set(ids)) == len(ids) == 80
        assert workspace.threads.get("kim/refund").id == "shop/kim/refund"
        assert workspace.threads.get("shop/a%2Fb/refund").owner == "a/b"
        assert workspace.threads.show("u7/x/y").messages == ()


def test_a_late_result_joins_its_call_and_damage_is_named(adk):
    file, call = adk / SESSIONS, {"id": "c", "name": "approve"}
    add_session(
        file,
        "kim",
        "slow",
        event("user", text="Refund it."),
        event("bot", function_call=call),
        event("bot", function_response=call | {"response": {"result": "pending"}}),
        event("bot", function_call={"id": "d", "name": "adk_request_confirmation"}),
        '{"content": {"par',
        {"content": {"parts": [7, {"text": 7}]}, "actions": []},
        event("bot", text="It is pending."),
        event("user", function_response=call | {"response": {"result": "approved"}}),
    )
    sql(file, "UPDATE user_states SET state = '{\"no' WHERE user_id = 'joe'")
    with tierscope.open(file) as workspace:
        texts = [message.full_text for message in workspace.threads.show("slow").messages]
        assert texts == ["Refund it.", "approve({})", "approved", "It is pending."]
        assert [each.id for each in workspace.threads.history("slow") if each.unreadable] == ["e5"]
        assert "shop/joe is damaged" in str(workspace.doctor().findings)
        with pytest.raises(Refused, match="damaged"):
            workspace.plan.facts.add("shop/user_state", "x", owner="joe")


def test_values_keep_their_types_and_undo_restores_the_rows(adk):
    file = adk / SESSIONS
    tables = "sessions", "events", "user_states"
    before = [sorted(sql(file, f"SELECT * FROM {table}")) for table in tables]
    with tierscope.open(file) as workspace:
        plan = workspace.plan
        with pytest.raises(InvalidInput, match="same type"):
            plan.facts.edit("shop/lena/user:allergies", text="peanuts")
        workspace.apply(plan.facts.edit("shop/lena/user:profile", metadata={"city": "Faro", "seats": None}))
        workspace.apply(plan.facts.restore("shop/lena/user:allergies"))
        workspace.apply(plan.facts.add("shop/user_state", "Kim", id="name", owner="kim"))
        workspace.apply(plan.facts.delete(["shop/lena/user:diet", "shop/joe/user:note"]))
        workspace.apply(plan.threads.delete("shop/lena/s1"))
        assert {
            user: json.loads(state) for user, state in sql(file, "SELECT user_id, state FROM user_states")
        } == {
            "lena": {"profile": {"city": "Faro"}, "allergies": ["peanuts"]},
            "joe": {},
            "kim": {"name": "Kim"},
        }
        assert workspace.threads.get("s1").owner == "joe"
        for _ in range(5):
            workspace.apply(plan.undo())
    assert [sorted(sql(file, f"SELECT * FROM {table}")) for table in tables] == before


@pytest.mark.parametrize(
    ("what", "traces"), [({"owner": "joe"}, [b"joe", b"window"]), ({"text": "window"}, [b"window"])]
)
def test_forget_leaves_no_byte_in_any_schema(adk, what, traces):
    for other in ("truth.json", SESSIONS):
        (adk / other).unlink()
    with tierscope.open(adk) as workspace:
        workspace.apply(workspace.plan.forget(**what))
    held = b"".join(file.read_bytes() for file in adk.rglob("*.db*")).lower()
    assert not [trace for trace in traces if trace in held]
    sql(
        adk / "memory.db",
        "INSERT INTO memory_events_fts(memory_events_fts, rank) VALUES ('integrity-check', 1)",
    )


def test_forget_spares_an_image_that_spells_the_text_by_chance(adk):
    with tierscope.open(adk / SESSIONS) as workspace, pytest.raises(Incomplete):
        workspace.apply(workspace.plan.forget(text="Lena"))
    [(held,)] = sql(adk / SESSIONS, "SELECT event_data FROM events WHERE event_data LIKE '%photo%'")
    said, image = json.loads(held)["content"]["parts"]
    assert (said["text"], image["inline_data"]["data"]) == ("This is [forgotten] in the photo.", "Lena" * 3)


def test_a_newer_schema_is_read_and_not_written(adk):
    sql(adk / "database.db", "UPDATE adk_internal_metadata SET value = '2'")
    with tierscope.open(adk / "database.db") as workspace:
        assert workspace.threads.show("joe/s1").messages
        with pytest.raises(Refused, match="version 2"):
            workspace.plan.threads.delete("shop/joe/s1")
        with pytest.raises(Refused, match="version 2"):
            workspace.plan.facts.delete("shop/joe/user:note")


def add_states(file, user, *said):
    """One session for each text, in which the user says it and the agent saves it as `user:note`."""
    for number, text in enumerate(said):
        saved = event("bot", text="Noted.") | {"actions": {"state_delta": {"user:note": text}}}
        events = (each | {"timestamp": 1e9 + number} for each in (event("user", text=text), saved))
        add_session(file, user, f"{user}-{number}", *events)
    sql(file, "INSERT INTO user_states VALUES ('shop', ?, ?, 1e9)", user, json.dumps({"note": said[-1]}))


def losses(file, user):
    findings = run_json("doctor", "--check", "lost-in-update", "-s", file, exits=3)["findings"]
    return [each for each in findings if each["subject"] == f"shop/{user}/user:note"]


def test_a_street_goes_with_the_town_that_the_user_left(adk):
    file = adk / SESSIONS
    add_states(file, "kim", 'I live in Zürich, at "Rose" Street 5.', "I moved to Bern.")
    add_states(file, "max", "I live in Zürich, with a guide dog.", "I moved to Bern.")
    assert losses(file, "kim") == []
    assert "guide dog" in losses(file, "max")[0]["message"]


def test_damaged_state_is_warned_of_and_not_restored(adk):
    file = adk / SESSIONS
    add_states(file, "kim", "I am allergic to peanuts.", "I like long walks.")
    assert losses(file, "kim")[0]["fix"]
    sql(file, "UPDATE user_states SET state = '{\"no' WHERE user_id = 'kim'")
    for command in (["facts", "list"], ["facts", "search", "a"], ["owners", "show", "kim"]):
        assert run(*command, "-s", file).stderr.count("shop/kim is damaged") == 1
    assert losses(file, "kim")[0]["fix"] is None
