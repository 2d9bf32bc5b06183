"""Writes to folders that nobody holds."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.chroma import embed, run_chroma
from support.files import CHROMA_RELEASES, fingerprint
from tierscope_backends.chroma import attach
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings

CHROMA = [f"chroma-{release}" for release in CHROMA_RELEASES]
READ_BACK = """
result = {}
for collection in client.list_collections():
    got = collection.get(include=["documents", "metadatas", "embeddings"])
    rows = zip(got["documents"], got["metadatas"], got["embeddings"])
    result.update(zip(got["ids"], rows))
"""


def opened(folder):
    return tierscope.open([folder], embedder="support.chroma:embed")


def content(folder):
    """Everything about every fact, as JSON, so that True differs from 1."""
    with closing(attach(str(folder), Settings())) as store:
        facts = list(store.facts.scan(FactQuery()))
        return {
            (fact.collection, fact.id): json.dumps([fact.text, fact.metadata, stored], sort_keys=True)
            for fact, stored in zip(facts, store.facts.stored(facts), strict=True)
        }


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("name", CHROMA)
def test_stored_vectors_are_those_that_the_agent_gave(chroma_fixture, name):
    reader = attach(str(chroma_fixture(name).path), Settings()).facts
    facts = [fact for fact in reader.scan(FactQuery()) if fact.text]
    for fact, stored in zip(facts, reader.stored(facts), strict=True):
        assert stored["vector"] == pytest.approx(embed([fact.text])[0], abs=1e-5)
    assert reader.vector_space("episodes").distance == "cosine"


@pytest.mark.parametrize("name", CHROMA)
def test_random_operations_undone_in_reverse_restore_the_store(chroma_fixture, name):
    folder, rng = chroma_fixture(name).path, random.Random(name)
    states = []
    with opened(folder) as ws:
        for step, kind in enumerate(rng.sample(range(5), 5)):
            facts = sorted(ws.facts.scan(), key=lambda fact: fact.id)[:4]
            fact, plans = rng.choice(facts), ws.plan.facts
            make, *arguments, options = [
                (plans.add, fact.collection, f"New {step}", {"owner": "ada", "ttl": "2d"}),
                (plans.edit, fact, {"text": f"Reworded {step}"}),
                (plans.edit, fact, {"metadata": {"n": step, "user_id": None}}),
                (plans.ttl, fact, f"{step + 1}d", {}),
                (plans.delete, rng.sample(facts, 2), {}),
            ][kind]
            states.append(content(folder))
            ws.apply(make(*arguments, **options))
            assert content(folder) != states[-1]
        while states:
            ws.apply(ws.plan.undo())
            assert content(folder) == states.pop()


@pytest.mark.parametrize("name", ["chroma-0.5.23", "chroma-1.5.9"])
def test_chroma_reads_back_each_kind_of_write(chroma_fixture, name):
    folder = chroma_fixture(name).path
    with opened(folder) as ws:
        edited, deleted, restored = [f for f in ws.facts.scan(FactQuery(collection="episodes")) if f.text][:3]
        ws.apply(ws.plan.facts.edit(edited, text="Lives in Tartu", metadata={"sure": True, "weight": 2.0}))
        ws.apply(ws.plan.facts.delete(deleted))
        ws.apply(ws.plan.facts.delete(restored))
        ws.apply(ws.plan.undo())
        ws.apply(ws.plan.facts.add("empty", "The first", id="first"))
    read = run_chroma(folder, READ_BACK)
    assert deleted.id not in read
    assert read[edited.id][1].items() >= {"sure": True, "weight": 2.0}.items()
    assert read[restored.id][1] == restored.metadata
    for id, text in {edited.id: "Lives in Tartu", restored.id: restored.text, "first": "The first"}.items():
        assert read[id][0] == text
        assert read[id][2] == pytest.approx(embed([text])[0], abs=1e-5)


@pytest.mark.parametrize("name", ["chroma-0.4.24", "chroma-1.5.9"])
def test_export_delete_and_import_lose_nothing(chroma_fixture, tmp_path, name):
    folder = chroma_fixture(name).path
    before = content(folder)
    with opened(folder) as ws:
        with (tmp_path / "facts.json").open("w", encoding="utf-8") as file:
            ws.facts.export(file)
        ws.apply(ws.plan.facts.delete(ws.facts.scan()))
        assert content(folder) == {}
        ws.apply(ws.plan.facts.import_file(tmp_path / "facts.json"))
    assert content(folder) == before


@pytest.mark.parametrize(
    "metadata",
    [
        {"k": {"a": 1}},
        {"k": []},
        {"k": [1, "a"]},
        {"k": 2**63},
        {"k": float("nan")},
        {"#k": 1},
        {"k": "\ud800"},
    ],
)
def test_a_value_that_chroma_cannot_hold_is_invalid(chroma_fixture, metadata):
    with opened(chroma_fixture().path) as ws, pytest.raises(InvalidInput):
        ws.plan.facts.edit(next(ws.facts.scan()), metadata=metadata)


def test_a_missing_collection_is_named_with_those_that_exist(chroma_fixture):
    with opened(chroma_fixture().path) as ws, pytest.raises(NotFound, match="agent_facts"):
        ws.plan.facts.add("nowhere", "Text")


@pytest.mark.parametrize(
    ("name", "statement", "cause"),
    [
        ("chroma-1.5.9", "UPDATE migrations SET version = 7 WHERE dir = 'metadb' AND version = 6", "newer"),
        ("chroma-1.5.9", "UPDATE max_seq_id SET seq_id = 0", "queued"),
    ],
)
def test_an_unsafe_store_is_refused_with_the_ways_out(chroma_fixture, monkeypatch, name, statement, cause):
    monkeypatch.setattr("tierscope_backends.chroma.writes.writer._PENDING_SECONDS", 0.05)
    folder = chroma_fixture(name).path
    sql(folder, statement)
    before = fingerprint(folder)
    with opened(folder) as ws, pytest.raises(Refused, match=cause) as refusal:
        ws.plan.facts.delete(ws.facts.scan())
    assert "stop the agent" in str(refusal.value)
    assert "Chroma server" in str(refusal.value)
    assert fingerprint(folder) == before


@pytest.mark.parametrize("name", CHROMA)
@pytest.mark.parametrize("what", [{"text": "zanzibar"}, {"owner": "quillon"}])
def test_forget_leaves_no_byte_and_loses_no_other_vector(chroma_fixture, name, what):
    folder = chroma_fixture(name).path
    with opened(folder) as ws:
        for id in ("live", "earlier", "reworded"):
            ws.apply(
                ws.plan.facts.add("agent_facts", f"{id} in ZANZIBAR", id=id, metadata={"user_id": "quillon"})
            )
        ws.apply(ws.plan.facts.delete("earlier"))
        ws.apply(ws.plan.facts.edit("reworded", text="Elsewhere", metadata={"user_id": "ada"}))
        expected = content(folder)
        del expected["agent_facts", "live"]
        ws.apply(ws.plan.forget(**what, accept=["no-owner"]))
    assert content(folder) == expected
    raw = (folder / "chroma.sqlite3").read_bytes().lower()
    assert not [word for word in (b"zanzibar", b"quillon", b"zib") if word in raw]
    assert sql(folder, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("name", CHROMA)
def test_forget_reaches_dropped_collections_and_ids(chroma_fixture, name):
    folder = chroma_fixture(name).path
    with opened(folder) as ws:
        ws.apply(ws.plan.facts.add("empty", "In Zanzibar"))
        ws.apply(ws.plan.facts.add("agent_facts", "A trip", id="zanzibar-1"))
        sql(
            folder,
            "DELETE FROM segments WHERE collection IN (SELECT id FROM collections WHERE name = 'empty')",
        )
        sql(folder, "DELETE FROM collections WHERE name = 'empty'")
        ws.apply(ws.plan.forget(text="zanzibar"))
    assert b"zanzibar" not in (folder / "chroma.sqlite3").read_bytes().lower()
