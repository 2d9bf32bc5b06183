from datetime import UTC, datetime, timedelta

import pytest

import tierscope
from support.chroma import embed, run_chroma
from tierscope.facts.vector_search import rank_of
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.util.to_json import to_plain

NOW = datetime(2026, 3, 1, tzinfo=UTC)
TEXTS = [f"Fact {number} about {topic}" for number in range(6) for topic in ("tea", "trains")]
QUERY = TEXTS[-1]
EMBEDDER = "support.chroma:embed"


@pytest.fixture(scope="module")
def chroma(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrieval")
    metadatas = [
        {"user_id": "ana" if at % 2 else "bob", "created_at": (NOW - timedelta(days=10 * at)).isoformat()}
        for at in range(len(TEXTS))
    ]
    code = """
        result = {}
        for space in ("l2", "cosine", "ip"):
            chosen = {"hnsw:space": space}
            facts = client.create_collection("by-" + space, embedding_function=None, metadata=chosen)
            facts.add(ids=texts, documents=texts, embeddings=vectors, metadatas=metadatas)
            answer = facts.query(query_embeddings=vectors[-1:], n_results=5, where={"user_id": "ana"})
            result["by-" + space] = answer["ids"][0], answer["distances"][0]
    """
    return folder, run_chroma(folder, code, texts=TEXTS, vectors=embed(TEXTS), metadatas=metadatas)


@pytest.fixture
def facts(chroma):
    with tierscope.open(chroma[0], embedder=EMBEDDER, now=NOW) as workspace:
        yield workspace.facts


@pytest.mark.parametrize("collection", ["by-l2", "by-cosine", "by-ip"])
def test_order_and_distances_are_chromas_own(chroma, facts, collection):
    ids, distances = chroma[1][collection]
    rows = to_plain(facts.search_semantic(QUERY, collection=collection, owner="ana", limit=5))
    assert [row["id"] for row in rows] == ids
    assert [row["distance"] for row in rows] == pytest.approx(distances, abs=1e-4)
    assert [(row["rank"], row["similarity_rank"], row["age_weight"]) for row in rows] == [
        (rank, rank, 1) for rank in range(1, 6)
    ]


def test_half_life_sinks_an_old_fact_and_shows_where_it_stood(facts):
    rows = facts.search_semantic(QUERY, collection="by-l2", half_life="10d")
    oldest = next(row for row in rows if row.id == QUERY)
    assert (oldest.similarity, oldest.age_weight, oldest.score) == pytest.approx((1, 2**-11, 2**-11))
    assert oldest.similarity_rank == 1 < oldest.rank
    assert facts.search_semantic(QUERY, collection="by-l2", half_life="10d", limit=3) == rows[:3]


def test_rank_names_what_beat_a_fact_among_those_that_existed(chroma, facts):
    ids, _ = chroma[1]["by-l2"]
    fact = facts.get(ids[2], collection="by-l2")
    rank, of, beaten_by = rank_of(facts._stores, facts._settings, fact, QUERY, NOW)
    assert (rank, of, [rival.id for rival in beaten_by]) == (3, 6, ids[:2])
    oldest = facts.get(QUERY, collection="by-l2")
    assert rank_of(facts._stores, facts._settings, oldest, "tea", oldest.created_at) == (1, 1, [])


def test_no_embedder_gives_no_rank_and_a_refusal(chroma):
    with tierscope.open(chroma[0]) as workspace:
        fact = workspace.facts.get(QUERY, collection="by-l2")
        assert rank_of(workspace._parts.stores, workspace.settings, fact, QUERY, NOW) is None
        with pytest.raises(Refused, match="--embedder"):
            workspace.facts.search_semantic(QUERY)


def test_rank_never_calls_an_endpoint(chroma, monkeypatch):
    monkeypatch.setattr("tierscope.embedding.endpoint.Endpoint", lambda model: embed)
    with tierscope.open(chroma[0], embedder="openai/model") as workspace:
        [fact] = workspace.facts.search_semantic(QUERY, collection="by-l2", limit=1)
        assert rank_of(workspace._parts.stores, workspace.settings, fact, QUERY, NOW) is None


@pytest.mark.parametrize(("text", "half_life"), [(" ", None), ("tea", timedelta()), ("tea", "soon")])
def test_bad_search_is_explained(facts, text, half_life):
    with pytest.raises(InvalidInput):
        facts.search_semantic(text, half_life=half_life)
