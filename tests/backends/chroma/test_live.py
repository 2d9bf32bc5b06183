"""Reading beside a real agent that has the folder open."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.chroma import ChromaAgent
from tierscope_backends.chroma import attach
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    with ChromaAgent(folder) as agent:
        agent.run("client.heartbeat()")
        with closing(attach(str(folder), Settings())) as store:
            yield agent, store


def texts(store, collection):
    return [fact.text for fact in store.facts.page(FactQuery(collection=collection), 0, 10).facts]


def test_adds_edits_and_deletes_show_at_once(running):
    agent, store = running
    agent.add("edits", [("a", "tea", {"ts": 1}), ("b", "coffee", {"ts": 2})])
    assert texts(store, "edits") == ["coffee", "tea"]
    version = store.version()
    agent.run("client.get_collection('edits').get()")
    assert store.version() == version

    agent.run("client.get_collection('edits').update(ids=['a'], metadatas=[{'ts': 3}])")
    assert store.version() != version
    assert texts(store, "edits") == ["tea", "coffee"]
    agent.run("client.get_collection('edits').delete(ids=['a'])")
    assert texts(store, "edits") == ["coffee"]


def test_a_scan_left_halfway_holds_no_lock(running):
    agent, store = running
    agent.add("halfway", [("a", "tea", None), ("b", "coffee", None)])
    scan = store.facts.scan(FactQuery(collection="halfway"))
    assert next(scan).text == "tea"
    agent.add("halfway", [("c", "milk", None)])
    assert next(scan).text == "coffee"


def test_threads_read_whole_facts_while_the_agent_writes(running):
    agent, store = running
    query = FactQuery(collection="busy")

    def write():
        for number in range(1, 41):
            agent.add("busy", [(f"id-{number}", f"fact {number}", {"ts": number, "tags": ["a", "b"]})])

    def read():
        while not writing.done():
            for fact in [*store.facts.page(query, 0, 5).facts, *store.facts.scan(query)]:
                assert (fact.text, fact.metadata["tags"]) == (f"fact {fact.metadata['ts']}", ["a", "b"])

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        for job in [writing, pool.submit(read), pool.submit(read)]:
            job.result()
    assert texts(store, "busy") == [f"fact {number}" for number in range(40, 30, -1)]


def test_namesakes_in_other_databases_and_tenants_stay_apart(running):
    agent, store = running
    agent.add("shared", [("a", "default", None)])
    agent.run(
        """
        admin = chromadb.AdminClient(client.get_settings())
        admin.create_tenant("acme")
        for tenant, name in [("default_tenant", "shared"), ("acme", "alone")]:
            admin.create_database("staging", tenant)
            other = chromadb.PersistentClient(folder, tenant=tenant, database="staging")
            for each in {"shared", name}:
                other.create_collection(each).add(ids=["a"], documents=[tenant], embeddings=[[1.0]])
        """,
        folder=store.location,
    )
    assert texts(store, "shared") == ["default"]
    assert texts(store, "default_tenant/staging/shared") == ["default_tenant"]
    assert texts(store, "acme/staging/shared") == ["acme"]
    assert texts(store, "alone") == ["acme"]


def test_a_users_own_entities_collection_holds_facts(running):
    agent, store = running
    agent.add("crm", [("a", None, {"data": "likes tea", "hash": "0"})])
    agent.add("crm_entities", [("a", "Acme Ltd", {"entity_type": "company"})])
    assert texts(store, "crm_entities") == ["Acme Ltd"]


@pytest.mark.parametrize("name", ["chroma-0.4.24", "chroma-1.5.9"])
def test_queued_writes_that_a_crash_left_unapplied_are_named(chroma_fixture, name):
    folder = chroma_fixture(name).path
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as connection, connection:
        connection.execute(
            "INSERT INTO embeddings_queue (operation, topic, id)"
            " SELECT 0, 'persistent://default/default/' || id, 'x' FROM collections WHERE name = 'episodes'"
        )
    store = attach(str(folder), Settings())
    assert store.details()["pending_writes"] == {"episodes": 1}
    [(noted, note)] = [(found.name, *found.notes) for found in store.facts.collections() if found.notes]
    assert (noted, note[:18]) == ("episodes", "1 write is pending")
