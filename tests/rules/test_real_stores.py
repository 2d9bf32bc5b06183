"""The actions on stores that Chroma and LangGraph wrote, and read back by them."""

import shutil
from datetime import UTC, datetime, timedelta, timezone

import pytest
from langgraph.types import Command, interrupt

import tierscope
from support.chroma import ChromaAgent, run_chroma
from support.demo import copy_demo
from support.graphs import agent, config, talk
from tierscope_rules.schema import ACTIONS

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
SPELLINGS = {
    "iso": lambda at: at.isoformat(),
    "zulu": lambda at: at.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "offset": lambda at: at.astimezone(timezone(timedelta(hours=-7))).isoformat(),
    # With no zone, a time counts as that of the last zone to reach it.
    "naive": lambda at: (at - timedelta(hours=12)).strftime("%Y-%m-%d %H:%M:%S"),
    "seconds": lambda at: int(at.timestamp()),
    "float": lambda at: at.timestamp(),
    "milliseconds": lambda at: int(at.timestamp() * 1000),
    "digits": lambda at: str(int(at.timestamp())),
}
# For each collection: its rule, the key that it goes by, the last time that goes, and other metadata.
CASES = {
    "own": ("expire: {}", "expires_at", NOW, {}),
    "ttl": ("expire: {then: archive}", "created_at", NOW - DAY, {"ttl": 86400}),
    "age": ("expire: {after: 30d}", "created_at", NOW - 30 * DAY, {}),
    "unused": ("expire: {unused_for: 1w}", "last_accessed_at", NOW - 7 * DAY, {}),
    "decay": ("decay: {half_life: 10d, below: 0.25}", "created_at", NOW - 20 * DAY - SECOND, {}),
    "newest": ("supersede: {key: [owner, metadata.slot]}", "created_at", NOW - DAY, {}),
}


def rows(name):
    _, key, last, more = CASES[name]
    for spelling, spell in SPELLINGS.items():
        shared = {"user_id": "ann", "slot": spelling, **more}
        yield f"{name}-{spelling}-goes", "text", {**shared, key: spell(last)}
        yield f"{name}-{spelling}-stays", "text", {**shared, key: spell(last + SECOND)}
    shared = {"user_id": "ann", "slot": "iso", **more}
    yield f"{name}-pinned", "text", {**shared, key: (last - DAY).isoformat(), "pinned": True}
    yield f"{name}-garbled", "text", {**shared, key: "last spring"}
    yield f"{name}-undated", "text", shared


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules") / "chroma"
    with ChromaAgent(folder) as chroma:
        for name in CASES:
            chroma.add(name, list(rows(name)))
    return folder


def apply(folder, source, bodies, now=NOW):
    file = folder / "rules.yaml"
    file.write_text("rules:\n" + "".join(f"- {{name: {name}, {body}}}\n" for name, body in bodies.items()))
    with tierscope.open([source], rules=file, now=now) as workspace:
        shown, plan = workspace.rules.plan().prepare()
        workspace.apply(plan)
    return shown


def test_facts_go_at_the_boundary_in_every_spelling_and_only_once(written, tmp_path):
    store = shutil.copytree(written, tmp_path / "chroma")
    bodies = {name: f"where: {{collection: {name}}}, {case[0]}" for name, case in CASES.items()}
    everything = {row[0] for name in CASES for row in rows(name)}
    going = {id for id in everything if id.endswith("-goes")}

    answer = apply(tmp_path, store, bodies)

    assert {(row.rule, row.fact) for row in answer.actions} == {(id.split("-")[0], id) for id in going}
    skipped = {id for row in answer.skipped for id in row.ids}
    assert skipped == {id for id in everything if id.count("-") == 1} - {"own-undated"}
    assert apply(tmp_path, store, bodies).actions == ()
    read = "result = [id for name in names for id in client.get_collection(name).get()['ids']]"
    assert set(run_chroma(store, read, names=list(CASES))) == everything - going


def test_retain_prunes_and_deletes_but_a_waiting_thread_can_still_be_resumed(tmp_path):
    store = tmp_path / "threads.db"
    chat, asking = agent(store), agent(store, ask=lambda state: {"summary": interrupt("ok?")})
    for thread in ("long", "idle"):
        talk(chat, "one", "two", "three", thread=thread)
    talk(asking, "please", thread="idle-waiting")
    bodies = {
        "prune": "retain: {older_than: 14d, keep_last: 2}",
        "drop": "where: {thread: ^idle}, retain: {delete_idle_after: 14d}",
    }

    def snapshots():
        return [len(list(chat.checkpointer.list(config(id)))) for id in ("long", "idle", "idle-waiting")]

    apply(tmp_path, store, bodies, datetime.now(UTC) + 13 * DAY)
    assert snapshots() == [9, 9, 2]
    apply(tmp_path, store, bodies, datetime.now(UTC) + 14 * DAY)
    assert snapshots() == [2, 0, 2]
    assert apply(tmp_path, store, bodies, datetime.now(UTC) + 14 * DAY).threads == ()
    assert len(chat.get_state(config("long")).values["messages"]) == 6
    assert asking.invoke(Command(resume="yes"), config("idle-waiting"))["summary"] == "yes"


def test_the_demo_has_work_for_every_action(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_demo(tmp_path_factory, tmp_path))
    with tierscope.open([]) as workspace:
        plan = workspace.rules.plan()
    assert plan.threads
    assert {row.action for row in plan.actions + plan.review} == set(ACTIONS) - {"retain"}
    # An action also carries what its write needs, and none of that belongs in the JSON.
    shown = tierscope.to_plain(plan)
    assert list(shown["threads"][0]) == ["rule", "thread", "outcome", "reason"]
    assert {" ".join(row) for row in shown["actions"] + shown["review"]} == {
        "rule action fact text reason outcome collection owner source"
    }
    assert len({*plan.actions, *plan.threads}) == len(plan.actions) + len(plan.threads)
