"""`forget` erases vectors from the index files and the queue, and the agent's searches stay right."""

import math
import random
import shutil
import struct
from contextlib import closing

import pytest

from support.chroma import ChromaAgent
from support.cli import run, run_json
from support.files import CHROMA_RELEASES, fingerprint
from tierscope_backends.chroma import attach
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings

OPEN = """
settings = {"hnsw:space": space, "hnsw:sync_threshold": 40}
facts = client.get_or_create_collection(name, embedding_function=None, metadata=settings)
"""
ADD = """
facts.add(
    ids=ids,
    embeddings=vectors,
    documents=[f"Note of {id}." for id in ids],
    metadatas=[{"user_id": id.partition("-")[0]} for id in ids],
)
"""


def vector(id):
    rng = random.Random(id)
    return [rng.gauss(0, 1) for _ in range(8)]


def holding(folder, values):
    """The files that hold a vector, as it is or scaled to unit length, give or take rounding."""
    found = set()
    for file in (file for file in folder.rglob("*") if file.is_file()):
        data = file.read_bytes()
        for scale in (1, math.hypot(*values)):
            wanted = [value / scale for value in values]
            start, at = struct.pack("<f", wanted[0])[2:], 1
            while 0 < (at := data.find(start, at + 1)) <= len(data) - 4 * len(values) + 2:
                if math.dist(struct.unpack_from(f"<{len(values)}f", data, at - 2), wanted) < 1e-4:
                    found.add(file.name)
    return found


def add(agent, owner, numbers):
    ids = [f"{owner}-{number}" for number in numbers]
    agent.run(ADD, ids=ids, vectors=[*map(vector, ids)])
    return ids


def assert_finds(agent, ids):
    query = 'result = facts.query(query_embeddings=vectors, n_results=1, **where)["ids"]'
    for where in ({}, {"where": {"user_id": "ben"}}):
        assert agent.run(query, vectors=[*map(vector, ids)], where=where) == [[id] for id in ids]
    everything = 'result = facts.query(query_embeddings=[vector], n_results=999)["ids"][0]'
    assert sorted(agent.run(everything, vector=vector("any"))) == sorted(ids)


@pytest.mark.parametrize(("space", "others"), [("l2", 30), ("cosine", 30), ("ip", 0)])
def test_no_vector_or_id_of_an_owner_is_left_and_searches_stay_right(tmp_path, space, others):
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="dropped", space=space)
        gone = add(agent, "quillon", range(200, 245))
        agent.run("client.delete_collection('dropped')")
        agent.run(OPEN, name="facts", space=space)
        gone += add(agent, "quillon", range(20))
        agent.run("facts.delete(ids=['quillon-0'])")
        gone += add(agent, "quillon", range(20, 45))
        kept = add(agent, "ben", range(others)) if others else []
        agent.run("facts.update(ids=['quillon-1'], embeddings=[vector])", vector=vector("moved"))
    assert "data_level0.bin" in holding(tmp_path, vector("quillon-0"))
    run("forget", "--owner", "quillon", "--yes", "-s", tmp_path)
    assert not [id for id in (*gone, "moved") if holding(tmp_path, vector(id))]
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"quillon" in file.read_bytes()]
    run("forget", "--owner", "quillon", "--check", "-s", tmp_path)
    for start in (100, 150):
        with ChromaAgent(tmp_path) as agent:
            agent.run(OPEN, name="facts", space=space)
            kept += add(agent, "ben", range(start, start + 45))
            if space != "ip":  # under which a vector need not be its own nearest
                assert_finds(agent, kept)
            stored = agent.run("result = facts.get(ids=ids, include=['embeddings'])['embeddings']", ids=kept)
            assert stored == [pytest.approx(vector(id), abs=1e-5) for id in kept]
    assert not [id for id in gone if holding(tmp_path, vector(id))]


@pytest.mark.parametrize("before", [0, 45])
def test_the_vector_of_an_earlier_wording_goes_and_the_present_one_stays(tmp_path, before):
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="facts", space="l2")
        agent.run("facts.add(ids=['ben-x'], documents=['In Zanzibar'], embeddings=[old])", old=vector("old"))
        kept = add(agent, "ben", range(before + 1))
        reword = "facts.update(['ben-x'], [new], [{'user_id': 'ben'}], ['At home'])"
        agent.run(reword, new=vector("ben-x"))
    run("forget", "--text", "zanzibar", "--yes", "-s", tmp_path)
    assert not holding(tmp_path, vector("old"))
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="facts", space="l2")
        assert_finds(agent, [*kept, "ben-x"])


def test_what_a_running_agent_holds_is_named_and_erased_once_it_has_stopped(tmp_path):
    forget = ("forget", "--owner", "ann", "-s", tmp_path)
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="facts", space="l2")
        kept = add(agent, "ben", range(3))
        add(agent, "ann", [1])
        run("forget", "--text", "never stored", "--yes", "-s", tmp_path)
        for _ in range(2):
            assert "chroma-vectors" in run(*forget, "--yes", exits=1).output
        # No file holds it now, but the agent's next flush writes it from memory.
        assert not holding(tmp_path, vector("ann-1"))
        kept += add(agent, "ben", range(3, 50))
    assert holding(tmp_path, vector("ann-1"))
    run(*forget, "--check", exits=3)
    assert "vector index" in str(run_json(*forget, "--yes"))
    assert not holding(tmp_path, vector("ann-1"))
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="facts", space="l2")
        assert_finds(agent, kept)
        run(*forget, "--check")


def test_a_copy_of_the_database_leaves_the_originals_index_alone(tmp_path):
    with ChromaAgent(tmp_path) as agent:
        agent.run(OPEN, name="facts", space="l2")
        add(agent, "ann", range(45))
    before = fingerprint(tmp_path)
    copy = shutil.copy(tmp_path / "chroma.sqlite3", tmp_path / "copy.sqlite3")
    assert "chroma-vectors" in run("forget", "--owner", "ann", "--yes", "-s", copy, exits=1).output
    assert fingerprint(tmp_path).items() > before.items()


@pytest.mark.parametrize("release", CHROMA_RELEASES)
def test_each_releases_index_files_lose_the_one_vector_and_keep_the_others(chroma_fixture, release):
    def vectors():
        with closing(attach(str(folder), Settings())) as store:
            facts = list(store.facts.scan(FactQuery(collection="episodes")))
            return {f.id: each["vector"] for f, each in zip(facts, store.facts.stored(facts), strict=True)}

    folder = chroma_fixture(f"chroma-{release}").path
    expected = vectors()
    id = next(id for id in expected if id.startswith("ep-2-"))
    erased = expected.pop(id)
    assert "data_level0.bin" in holding(folder, erased)
    run("forget", "--text", id, "--yes", "-s", folder)
    assert (holding(folder, erased), vectors()) == (set(), expected)
    assert not [file for file in folder.rglob("*") if file.is_file() and id.encode() in file.read_bytes()]
