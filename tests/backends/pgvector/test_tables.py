"""The dump and its history were written by real Mem0."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from support.cli import run, run_json
from support.frameworks import framework
from support.graphs import echo, line, talk
from support.postgres import sql
from tierscope.testing import StoreConformance
from tierscope_backends.pgvector import attach
from tierscope_backends.pgvector.payloads import as_jsonb
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings

EMBEDDER = f"{Path(__file__).parents[2]}/fixtures/pgvector/hashed_words.py:embed"
NAME = "Shop memories"
TABLE, ENTITIES = f'"{NAME}"', f'"{NAME}_entities"'


class Mem0(NamedTuple):
    url: str
    history: Path
    truth: dict

    def id(self, word):
        return next(fact["id"] for fact in self.truth["facts"] if word in fact["memory"])

    def look(self, *args, **options):
        return run_json(*args, "-s", self.url, "-s", self.history, **options)

    def write(self, *args, **options):
        embedder = ("--embedder", EMBEDDER) if args[1:2] in (("add",), ("edit",), ("restore",)) else ()
        return run(*args, *embedder, "--yes", "-s", self.url, "-s", self.history, **options)

    def rows(self):
        with closing(sqlite3.connect(self.history)) as history:
            logged = [*history.execute("SELECT * FROM history"), *history.execute("SELECT * FROM messages")]
        return {
            *logged,
            *(row for t in (TABLE, ENTITIES) for row in sql(self.url, f"SELECT t::text FROM {t} t")),
        }


@pytest.fixture
def mem0(unpacked_fixtures, postgres_server, tmp_path):
    return Mem0(
        postgres_server.restored(unpacked_fixtures / "pgvector-mem0.sql"),
        shutil.copyfile(unpacked_fixtures / "pgvector-mem0.db", tmp_path / "history.db"),
        json.loads((unpacked_fixtures / "pgvector-mem0.json").read_bytes()),
    )


class TestConformance(StoreConformance):
    @pytest.fixture
    def source(self, mem0):
        return mem0.url

    @pytest.fixture
    def settings(self, mem0):
        return Settings(mem0_history=str(mem0.history))

    @pytest.fixture
    def fingerprint(self, mem0):
        return mem0.rows


def test_it_reads_what_mem0_reads(mem0):
    with closing(attach(mem0.url, Settings(mem0_history=str(mem0.history)))) as store:
        assert store.location.endswith("#mem0")
        assert [(c.name, c.facts, c.dimension) for c in store.facts.collections()] == [(NAME, 4, 32)]
        facts = store.facts.scan(FactQuery())
        assert {f.id: (f.text, f.owner, [e.after for e in store.facts.history(f)]) for f in facts} == {
            f["id"]: (f["memory"], f["user_id"], [event["new_memory"] for event in f["history"]])
            for f in mem0.truth["facts"]
        }
        assert [fact.owner for fact in store.facts.scan(FactQuery(owner="joe"))] == ["joe", "joe"]
        assert [fact.id for fact in store.facts.removed()] == [mem0.truth["deleted"]]
    assert [thread["owner"] for thread in mem0.look("threads", "list")].count("lena") == 1
    assert mem0.look("doctor")["findings"] == []


def test_the_first_page_is_that_of_a_whole_sort(mem0):
    sql(
        mem0.url,
        f"""INSERT INTO {TABLE} SELECT gen_random_uuid(), NULL, jsonb_build_object('data', 'x', 'hash', 'y',
            'created_at', '2030-01-01T0' || n % 10 || ':00:00-0' || n % 7 || ':00')
            FROM generate_series(1, 2100) n""",
    )
    with closing(attach(mem0.url, Settings())) as store:
        for _ in range(2):
            whole = FactQuery().ordered(store.facts.scan(FactQuery()))
            page = store.facts.page(FactQuery(), 10, 50)
            assert (page.facts, page.total) == (whole[10:60], 2104)
            sql(
                mem0.url,
                f"UPDATE {TABLE} SET payload = payload || '{{\"created_at\": 2e9}}' WHERE vector IS NOT NULL",
            )
        assert store.facts.without_vectors(NAME, [whole[50].id, mem0.id("peanuts"), "x\0"]) == [whole[50].id]


def test_bad_rows_are_named_and_other_schemas_are_not_written(mem0):
    sql(mem0.url, f"UPDATE {TABLE} SET payload = '[1]' WHERE id = %s", [mem0.id("window")])
    sql(mem0.url, f"CREATE TABLE wider AS SELECT id::text, vector::halfvec(32), payload, 1 AS n FROM {TABLE}")
    sql(mem0.url, "CREATE TABLE queue (id int, vector text, payload bytea)")
    assert len(mem0.look("facts", "list")) == 6
    with closing(attach(mem0.url, Settings())) as store:
        assert [mem0.id("window") in gap or "queue" in gap for gap in store.gaps()] == [True] * 3
    said = mem0.write("facts", "delete", mem0.id("peanuts"), "--collection", "wider", exits=4).stderr
    assert "other columns or types" in said
    new = "facts", "add", "--collection", NAME, "--owner", "joe", "--text", "Hi"
    assert "Give a UUID" in mem0.write(*new, "--id", "note", exits=1).stderr


def test_values_are_planned_as_jsonb_gives_them_back(postgres_url):
    value = {"long": [1e22, 1.5e-9, -0.0, 2.0, None, True], "é": "ü", "b": {"zz": 1, "y": 2}}
    [(stored,)] = sql(postgres_url, "SELECT %s::jsonb", [json.dumps(value)])
    assert repr(as_jsonb(value, "It")) == repr(stored)
    for bad in ("a\0", {"\0": 1}, [float("nan")], "\ud800", {1: 2}):
        with pytest.raises(InvalidInput):
            as_jsonb(bad, "It")


def test_it_shares_a_database_with_langgraph(mem0):
    with PostgresSaver.from_conn_string(mem0.url) as saver:
        saver.setup()
        graph = line(model=echo).compile(saver)
        talk(graph, "I am allergic to peanuts.", thread="t1", user_id="lena")
        talk(graph, "Hello.", thread="t2", user_id="joe")
    assert {store["kind"] for store in mem0.look("status")["sources"]} == {"langgraph-postgres", "pgvector"}
    found = run("forget", "--text", "peanuts", "--check", "-s", mem0.url, "-s", mem0.history, exits=3)
    assert "does not write to" not in found.output
    # These digits stand in the vectors, which LangGraph's search of unknown tables would read as text.
    mem0.write("forget", "--text", "0.33333334", "--force")
    mem0.write("forget", "--owner", "lena", "--force", "--accept", "mem0-unowned")
    assert [thread["id"] for thread in mem0.look("threads", "list")] == ["t2"]
    assert not [row for row in mem0.rows() if "lena" in str(row).lower()]
    sql(mem0.url, "CREATE TABLE orders AS SELECT 'joe' AS customer")
    said = mem0.write("forget", "--owner", "joe", "--force", "--accept", "mem0-unowned", exits=1).stderr
    assert "the table orders" in said


def test_real_mem0_reads_each_write_back(mem0, monkeypatch, tmp_path):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
    with framework("pgvector_agent") as agent:
        agent("start", mem0.url, mem0.history)
        allergy, home, before = mem0.id("peanuts"), mem0.id("Lisbon"), mem0.rows()

        mem0.write("facts", "edit", home, "--text", "Lena lives in Braga")
        assert agent("search", "who lives in Braga", "lena")[0] == "Lena lives in Braga"
        assert [event["event"] for event in agent("ask", "history", home)] == ["ADD", "UPDATE", "UPDATE"]
        assert sql(mem0.url, f"SELECT id FROM {ENTITIES}") == []
        mem0.write("facts", "add", "--collection", NAME, "--owner", "joe", "--text", "Joe plays the cello")
        assert agent("search", "plays the cello", "joe")[0] == "Joe plays the cello"
        mem0.write("facts", "ttl", allergy, "0s")
        assert "Lena is allergic to peanuts" not in agent("search", "peanuts", "lena")
        mem0.write("facts", "delete", mem0.id("window"))
        assert agent("ask", "get", mem0.id("window")) is None
        for _ in range(4):
            mem0.write("undo")
        assert mem0.rows() == before

        agent("ask", "update", allergy, "Lena likes spicy food")
        agent("say", "lena", "What am I allergic to?", "I don't know of any allergy.", [], run_id="lena-2")
        found = mem0.look("why", "--owner", "lena", "--expect", "allergic to peanuts")
        assert found["verdict"] == "overwritten"
        mem0.write("facts", "restore", allergy)
        assert agent("search", "allergic to peanuts", "lena")[0] == "Lena is allergic to peanuts"

        mem0.write("forget", "--text", mem0.truth["deleted"])
        mem0.write("forget", "--owner", "lena")
        assert agent("search", "peanuts", "lena") == agent("ask", "history", allergy) == []
        assert not [row for row in mem0.rows() if "lena" in str(row).lower() or "Joe's locker" in str(row)]
        assert len(agent("search", "a window seat", "joe")) == 2
