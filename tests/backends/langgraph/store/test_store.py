import json
import shutil
import time

import pytest

import tierscope
from support.cli import run_json
from support.graphs import agent, talk
from support.langgraph_store import ANN, filled, real_store
from tierscope_backends.langgraph.store import order
from tierscope_backends.langgraph.store.owners import owner_by_pattern, owner_by_wording


def test_the_library_reads_each_write_back(source):
    with real_store(source) as store:
        filled(store)
        with tierscope.open(source, embedder="support.langgraph_store:embed") as workspace:
            plan, apply = workspace.plan, workspace.apply
            apply(plan.facts.edit("drink", text="Ann plays the cello."))
            assert store.get(ANN, "drink").value == {"text": "Ann plays the cello.", "note": None}
            best = store.search(ANN, query="cello")[0]
            assert (best.key, round(best.score, 3)) == ("drink", 1)
            apply(plan.undo())
            assert round(store.search(ANN, query="tea")[0].score, 3) == 1

            apply(plan.facts.edit("home", metadata={"checked": True}))
            store.get(ANN, "home", refresh_ttl=True)
            apply(plan.undo())
            assert store.get(ANN, "home").value == {"text": "Ann lives in Porto."}
            apply(plan.facts.pin("home"))
            assert workspace.facts.get("home").expires_at is None

            apply(plan.facts.add("notes.new", "A cello.", id="new", owner="bob"))
            assert store.search(("notes",), query="cello")[0].value == {"text": "A cello.", "user_id": "bob"}
            apply(plan.forget(owner="ann"))
            assert [item.key for item in store.search(("users",))] == ["weather"]


@pytest.mark.parametrize("kind", ["store", "postgres"])
def test_fixtures_give_their_recorded_items(kind, request, unpacked_fixtures, tmp_path):
    stem = unpacked_fixtures / f"langgraph-1.3.6-{kind}.json"
    if kind == "store":
        source = shutil.copy(stem.with_suffix(".sqlite"), tmp_path)
    else:
        source = request.getfixturevalue("postgres_server").restored(stem.with_suffix(".sql"))
    with tierscope.open(source, now="2030-01-01") as workspace:
        read = {
            (f.collection, f.id): (f.metadata, f.expires_at and f.expires_at.isoformat())
            for f in workspace.facts.list()
        }
        assert "expired" in {f.check for f in workspace.doctor().findings}
    items = json.loads(stem.read_bytes())["items"]
    assert read == {(".".join(i["namespace"]), i["key"]): (i["value"], i["expires_at"]) for i in items}


def test_pages_follow_the_whole_order_as_the_store_grows(source, monkeypatch):
    monkeypatch.setattr(order, "READ_AHEAD", 4)
    query = tierscope.FactQuery(sort="collection", reverse=True)
    with real_store(source) as store, tierscope.open(source) as workspace:
        for round in (1, 2):
            for number in range(12):
                store.put(("notes", f"n{number % 3}"), f"{round}-{number}", {"text": "tea"})
            pages = [workspace.facts.page(query, offset=at, limit=2) for at in range(0, 26, 2)]
            assert [f for page in pages for f in page.facts] == query.ordered(workspace.facts.scan())
            assert {page.total for page in pages} == {12 * round}


def test_a_namespace_names_its_owner_only_where_that_is_plain():
    assert {owner_by_wording(p) for p in ("users.ann.memories", "memories.ann", "ann.memories")} == {"ann"}
    assert {owner_by_wording(p) for p in ("docs", "cache.users.ann", "memories.shared", "memories.a.b")} == {
        None
    }
    assert owner_by_pattern("org.acme.ann.notes", ["org.*.{owner}"]) == "ann"


def test_one_file_is_promoted_into_diagnosed_and_forgotten_from(tmp_path):
    path, rules = str(tmp_path / "agent.db"), tmp_path / "rules.yaml"
    rules.write_text(
        "version: 1\nrules:\n- name: keep\n  promote: {match: prefer, min_threads: 2, review: false,"
        ' to: {collection: "users.{owner}.memories"}}\n'
    )
    graph = agent(path)
    for thread in "ab":
        talk(graph, "I prefer the cello to the piano.", thread=thread, user_id="bob")
    talk(graph, "What should I play?", thread="c", user_id="bob")
    # The Store dates items to the second, and `why` is unsure of one from the turn's own second.
    time.sleep(2)
    with real_store(path) as store:
        filled(store)
        options = ["-s", path, "--embedder", "support.langgraph_store:embed"]
        run_json("rules", "apply", "-r", rules, "--yes", *options)
        [item] = store.search(("users", "bob", "memories"), query="cello")
        assert item.value["text"] == "I prefer the cello to the piano."
        with tierscope.open(path) as workspace:
            assert workspace.facts.get(item.key).owner == "bob"
            # The fact was made after that turn.
            assert workspace.why("c", expect="I prefer the cello to the piano.").verdict == "not-promoted"
            workspace.apply(workspace.plan.forget(text="cello", force=True))
        assert store.search(("users", "bob")) == []
    assert b"cello" not in (tmp_path / "agent.db").read_bytes()
