"""Writes while a real agent has the folder open."""

import subprocess
import sys

import pytest

import tierscope
from support.chroma import ChromaAgent, embed, run_chroma
from tierscope_core.errors import Refused

CREATE = """
facts = client.create_collection(
    "facts", embedding_function=None, metadata={"hnsw:sync_threshold": 20, "hnsw:batch_size": 10}
)
"""
NEAREST = """
facts = client.get_collection("facts", embedding_function=None)
got = facts.get(include=["embeddings"])
ranked = facts.query(query_embeddings=[vector], n_results=500)["ids"][0]
result = dict(zip(got["ids"], got["embeddings"])), ranked
"""


def opened(folder, **options):
    return tierscope.open([folder], embedder="support.chroma:embed", **options)


def add(agent, numbers):
    texts = {f"f{number}": f"Order {number} went to depot {number * 7}" for number in numbers}
    code = "facts.add(ids=list(texts), documents=list(texts.values()), embeddings=vectors)"
    agent.run(code, texts=texts, vectors=embed(texts.values()))
    return texts


def test_no_write_is_lost_under_an_agent_that_keeps_adding_and_flushing(tmp_path):
    with ChromaAgent(tmp_path) as agent:
        agent.run(CREATE)
        texts = add(agent, range(25))
        with opened(tmp_path) as ws:
            for turn in range(4):
                texts[f"f{turn}"] = (
                    f"Prefers window seat {turn} zanzibar" if turn == 0 else f"Likes tea {turn}"
                )
                ws.apply(ws.plan.facts.edit(f"f{turn}", text=texts[f"f{turn}"]))
                plan = ws.plan.facts.delete(f"f{turn + 20}")
                assert plan.undo == "agent-stopped"
                assert "ghost" in " ".join(plan.warnings)
                ws.apply(plan)
                del texts[f"f{turn + 20}"]
                texts |= add(agent, range(100 + turn * 9, 109 + turn * 9))
                assert set(agent.run(NEAREST, vector=embed(["tea"])[0])[1]) == texts.keys()
            for refused in (ws.plan.undo, lambda: ws.plan.facts.add("facts", "New")):
                with pytest.raises(Refused, match="stop the agent, or use a Chroma server"):
                    refused()
            texts["f5"] = "Allergic to nuts"
            ws.apply(ws.plan.facts.edit("f5", text=texts["f5"]))
            with pytest.raises(tierscope.NotForgotten) as unfinished:
                ws.apply(ws.plan.forget(text="zanzibar"))
            assert [left.name for left in unfinished.value.receipt.left] == ["chroma-vectors"]
            del texts["f0"]
            texts |= add(agent, [200])
    vectors, ranked = run_chroma(tmp_path, NEAREST, vector=embed([texts["f5"]])[0])
    assert ranked[0] == "f5"
    assert set(ranked) == texts.keys()
    assert vectors == {id: pytest.approx(embed([text])[0], abs=1e-5) for id, text in texts.items()}


def test_an_edited_fact_stays_in_every_query_until_the_agent_takes_the_edit_in(tmp_path):
    queries = """
    filters = [{}, {"where": {"topic": "tea"}}, {"where_document": {"$contains": "tea"}}]
    result = [facts.query(query_embeddings=[vector], n_results=50, **each)["ids"][0] for each in filters]
    """
    run_chroma(tmp_path, CREATE)
    with ChromaAgent(tmp_path) as agent, opened(tmp_path) as ws:
        agent.run('facts = client.get_collection("facts", embedding_function=None)')
        texts = add(agent, range(22))
        [old, new] = embed([texts["f7"], "Likes tea"])
        ws.apply(ws.plan.facts.edit("f7", text="Likes tea", metadata={"topic": "tea"}))
        everything, *filtered = agent.run(queries, vector=old)
        assert (sorted(everything), filtered) == (sorted(texts), [["f7"], ["f7"]])
        add(agent, [100])
        assert [ids[0] for ids in agent.run(queries, vector=new)] == ["f7"] * 3
        ws.apply(ws.plan.undo())
        add(agent, [101])
        everything, *filtered = agent.run(queries, vector=old)
        assert (everything[0], len(everything), filtered) == ("f7", 24, [[], []])


def test_a_plan_and_an_undo_are_refused_once_the_agent_has_changed_the_fact(tmp_path):
    with ChromaAgent(tmp_path) as agent:
        agent.run(CREATE)
        add(agent, range(3))
        with opened(tmp_path) as ws:
            ws.apply(ws.plan.facts.pin("f0"))
            plan = ws.plan.facts.delete("f1")
            agent.run("facts.update(ids=['f0'], metadatas=[{'seen': 1}])")
            agent.run("facts.update(ids=['f1'], embeddings=vectors)", vectors=embed(["Another"]))
            with pytest.raises(Refused, match="changed fact f1"):
                ws.apply(plan)
            with pytest.raises(Refused, match="changed fact f0"):
                ws.plan.undo()
        assert agent.run("result = facts.get('f0')['metadatas']") == [{"pinned": True, "seen": 1}]


def test_an_agent_that_starts_or_writes_unseen_after_the_plan_stops_an_add(chroma_fixture):
    folder = chroma_fixture().path
    with opened(folder) as ws, opened(folder) as unaware, opened(folder, agent_stopped=True) as vouching:
        plan, vouched = (each.plan.facts.add("agent_facts", "New") for each in (ws, vouching))
        unaware.plan.facts.add("agent_facts", "New")
        with ChromaAgent(folder) as agent:
            agent.add("other", [("a", "Text", None)])
            for each, its_plan in ((ws, plan), (vouching, vouched)):
                with pytest.raises(Refused, match=f"process {agent.process.pid}"):
                    each.apply(its_plan)
        with pytest.raises(Refused, match="--agent-stopped"):
            unaware.plan.facts.add("agent_facts", "New")
        assert vouching.apply(vouched).operation
        assert ws.apply(plan).operation


@pytest.mark.parametrize("mode", ["ro", "rw"])
def test_a_holder_of_a_0x_store_allows_only_metadata_and_a_reader_is_no_holder(chroma_fixture, mode):
    folder = chroma_fixture("chroma-0.6.3").path
    hold = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], uri=True); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", hold, f"{(folder / 'chroma.sqlite3').as_uri()}?mode={mode}"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder,
        opened(folder) as ws,
    ):
        holder.stdout.readline()
        id = next(ws.facts.scan()).id
        plan = ws.plan.facts.ttl(id, "400d")
        assert "enforces no TTL" in " ".join(plan.warnings)
        assert ws.apply(plan).operation
        for write in (lambda: ws.plan.facts.edit(id, text="New"), lambda: ws.plan.facts.delete(id)):
            if mode == "ro":
                assert ws.apply(write()).operation
            else:
                with pytest.raises(Refused, match=r"Chroma 0\.x would"):
                    write()
