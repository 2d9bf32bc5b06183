"""Every release's store gives what that release's own API gave."""

import json
from datetime import UTC, datetime

import pytest

from support.files import CHROMA_RELEASES, MEM0_RELEASES, fingerprint
from tierscope_backends.chroma import attach
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings

CHROMA = [f"chroma-{release}" for release in CHROMA_RELEASES]
MEM0 = [f"mem0-{release}" for release in MEM0_RELEASES]


def facts_of(fixture):
    return attach(str(fixture.path), Settings()).facts


def typed(value):
    """As JSON, so that True differs from 1, and 3.0 from 3."""
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("name", CHROMA)
def test_rows_are_as_the_api_gave_them(chroma_fixture, name):
    fixture = chroma_fixture(name)
    reader = facts_of(fixture)
    read = {
        collection.name: [
            {"id": fact.id, "document": fact.text, "metadata": fact.metadata}
            for fact in sorted(reader.scan(FactQuery(collection=collection.name)), key=lambda fact: fact.id)
        ]
        for collection in reader.collections()
    }
    assert typed(read) == typed(fixture.expected["collections"])
    assert [(c.name, c.facts, c.notes) for c in reader.collections()] == [
        (name, len(rows), ()) for name, rows in fixture.expected["collections"].items()
    ]


@pytest.mark.parametrize("name", MEM0)
def test_mem0_memories_show_their_text_and_side_collections_are_not_facts(chroma_fixture, name):
    fixture = chroma_fixture(name)
    store = attach(str(fixture.path), Settings())
    facts = sorted(store.facts.scan(FactQuery()), key=lambda fact: fact.id)
    assert [(fact.id, fact.text, fact.owner, fact.created_at) for fact in facts] == [
        (memory["id"], memory["memory"], memory["user_id"], datetime.fromisoformat(memory["created_at"]))
        for memory in fixture.expected["memories"]
    ]
    stored = fixture.expected["collections"]
    assert typed([fact.metadata for fact in facts]) == typed([row["metadata"] for row in stored["mem0"]])
    assert [collection.name for collection in store.facts.collections()] == ["mem0"]
    assert store.details()["mem0_side_collections"] == sorted(stored.keys() - {"mem0"})


def test_a_mem0_memory_lasts_through_its_expiration_date(chroma_fixture):
    reader = facts_of(chroma_fixture("mem0-2.2.1"))
    assert reader.page(FactQuery(expired_at=datetime(2025, 1, 31, 23, 59, tzinfo=UTC)), 0, None).total == 0
    [fact] = reader.page(FactQuery(expired_at=datetime(2025, 2, 1, tzinfo=UTC)), 0, None).facts
    assert fact.metadata["expiration_date"] == "2025-01-31"


@pytest.mark.parametrize("name", CHROMA + MEM0)
def test_reading_leaves_every_byte_as_it_was(chroma_fixture, name):
    fixture = chroma_fixture(name)
    before = fingerprint(fixture.path)
    store = attach(str(fixture.path), Settings())
    store.version()
    store.details()
    store.facts.collections()
    newest = store.facts.page(FactQuery(text="e"), 0, 5).facts[0]
    assert newest in store.facts.find(newest.id[-5:])
    store.close()
    assert fingerprint(fixture.path) == before
