"""Stores as other releases and libraries fill them, and items that leave and come back."""

import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.cli import run_json
from support.langgraph_store import ANN, filled, real_store
from support.postgres import sql

EMBEDDER = "support.langgraph_store:embed"


def execute(source, statement):
    if "://" in source:
        return sql(source, statement)
    with closing(sqlite3.connect(source, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def rows(source):
    with tierscope.open(source) as workspace:
        facts = {
            (f.collection, f.id): (f.metadata, f.created_at, f.expires_at) for f in workspace.facts.list()
        }
    return facts, execute(
        source, "SELECT prefix, key, field_name, embedding FROM store_vectors ORDER BY 1, 2, 3"
    )


def test_a_store_without_ttl_columns_keeps_an_expiry_in_the_value(source):
    with real_store(source) as store:
        filled(store)
    execute(source, "DROP INDEX IF EXISTS idx_store_expires_at")
    for column in ("expires_at", "ttl_minutes"):
        execute(source, f"ALTER TABLE store DROP COLUMN {column}")
    before = rows(source)
    with tierscope.open(source) as workspace:
        plan = workspace.plan.facts.ttl("home", "1d")
        assert "no TTL columns" in " ".join(plan.warnings)
        workspace.apply(plan)
        assert workspace.facts.get("home").expires_at > workspace.now()
        workspace.apply(workspace.plan.undo())
    assert rows(source) == before


@pytest.mark.parametrize(
    "shape",
    [lambda text: {"kind": "Memory", "content": {"content": text}}, lambda text: {"content": text}],
    ids=["manager", "tool"],
)
def test_langmem_text_is_read_edited_and_added_where_langmem_keeps_it(source, shape):
    namespace = ("memories", "ann")
    with real_store(source) as store:
        store.put(namespace, "m", shape("Ann likes tea."), index=["content"])
        with tierscope.open(source, embedder=EMBEDDER) as workspace:
            fact = workspace.facts.get("m")
            assert (fact.text, fact.owner) == ("Ann likes tea.", "ann")
            workspace.apply(workspace.plan.facts.edit("m", text="Ann likes rain."))
            workspace.apply(workspace.plan.facts.add("memories.ann", "Ann has a cello.", id="new"))
        for query, text in (("rain", "Ann likes rain."), ("cello", "Ann has a cello.")):
            assert store.search(namespace, query=query)[0].value == shape(text)


def test_a_text_added_beside_langmem_schemas_is_a_plain_memory(source):
    with real_store(source) as store:
        store.put(ANN, "t", {"kind": "Triple", "content": {"subject": "Ann", "object": "tea"}})
        with tierscope.open(source, embedder=EMBEDDER) as workspace:
            workspace.apply(workspace.plan.facts.add(".".join(ANN), "A cello.", id="new"))
        assert store.get(ANN, "new").value == {"kind": "Memory", "content": {"content": "A cello."}}


def test_archived_items_come_back_with_their_times_and_vectors(source, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(
        "version: 1\nrules: [{name: old, expire: {after: 1d, then: archive}}]"
    )
    with real_store(source) as store:
        filled(store)
        before = rows(source)
        run_json("rules", "apply", "-r", rules, "--now", "2999-01-01", "-s", source, "--yes")
        assert store.search(("users",)) == []
        run_json("archive", "restore", "drink", "home", "weather", "-s", source, "--yes")
        assert rows(source) == before


def test_an_export_is_imported_into_the_other_kind_of_store(source, postgres_server, tmp_path):
    target = str(tmp_path / "other.db") if "://" in source else postgres_server.new_database()
    with real_store(source) as store:
        filled(store)
    run_json("facts", "export", "-o", tmp_path / "facts.json", "-s", source)
    with real_store(target) as store:
        run_json("facts", "import", tmp_path / "facts.json", "-s", target, "--embedder", EMBEDDER, "--yes")
        best = store.search(ANN, query="tea", refresh_ttl=False)[0]
        assert (best.value, round(best.score, 3)) == ({"text": "Ann likes green tea.", "note": None}, 1)
    (facts, vectors), (imported, imported_vectors) = rows(source), rows(target)
    assert {name: row[::2] for name, row in imported.items()} == {
        name: row[::2] for name, row in facts.items()
    }
    assert [row[:3] for row in imported_vectors] == [row[:3] for row in vectors]


def test_one_write_spans_many_namespaces_that_share_their_keys(source, monkeypatch):
    monkeypatch.setattr("tierscope_backends.langgraph.store.rows._BATCH", 3)
    with real_store(source) as store:
        for user in range(4):
            for key in "ab":
                store.put(
                    ("users", f"u{user}"), key, {"text": "tea " * (user + 1), "old": (user + ord(key)) % 2}
                )
        before = rows(source)
        run_json("facts", "delete", "--where", "old=1", "-s", source, "--yes")
        assert [item.value["old"] for item in store.search(("users",), query="tea")] == [0] * 4
        run_json("undo", "-s", source, "--yes")
        assert rows(source) == before
