import io
import json
import shutil
import sys
from pathlib import Path

import pytest

import tierscope
from support.chroma import run_chroma
from support.cli import run
from support.langgraph_store import real_store
from tierscope.facts import files as fact_files
from tierscope_core.errors import InvalidInput, Refused

EMBEDDER = "./agent.py:embed"
AGENT = "embed = lambda texts: [[sum(map(ord, t)) * n % 101 - 50.0 for n in range(1, 5)] for t in texts]"
MAKE = """
exec(agent, globals())
def make(name, ids, texts, vectors, metadatas=None):
    made = client.create_collection(name, embedding_function=None)
    if ids:
        made.add(ids=ids, documents=texts, embeddings=vectors, metadatas=metadatas)
texts = ["likes tea", "lives in 東京"]
typed = {"user_id": "maya", "int": 1, "float": 1.0, "bool": True, "text": "1", "tags": ["a", "b"]}
make("facts", ["tea", "city"], texts, embed(texts), [typed, None])
make("odd", ["none", "blank"], [None, ""], [[0.1, 0.2, 0.3, 0.4], [1e-9, 2, 3, 4]], [{"n": 1}, None])
make("kin", ["cat"], ["has a cat"], embed(["has a cat"]))
make("alien", ["x"], ["flies often"], [embed(["flies often"])[0][::-1]])
make("small", ["y"], ["is tall"], [[1.0, 2.0]])
make("empty", [], [], [])
"""
READ = """
got = client.get_collection(name).get(include=["documents", "metadatas", "embeddings"])
result = dict(zip(got["ids"], zip(got["documents"], got["metadatas"], got["embeddings"])))
"""


def vector(text):
    return [sum(map(ord, text)) * n % 101 - 50.0 for n in range(1, 5)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chroma")
    run_chroma(folder, MAKE, agent=AGENT)
    return folder


@pytest.fixture(autouse=True)
def project(original, tmp_path, monkeypatch):
    shutil.copytree(original, tmp_path / "chroma")
    (tmp_path / "agent.py").write_text(AGENT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def export(collection=None):
    stream = io.StringIO()
    with tierscope.open("chroma") as workspace:
        workspace.facts.export(stream, collection=collection)
    return sorted(json.loads(stream.getvalue()), key=lambda row: row["id"])


def bring(rows, embedder=None, **options):
    Path("in.json").write_bytes(rows if isinstance(rows, bytes) else json.dumps(rows).encode())
    with tierscope.open("chroma", embedder=embedder) as workspace:
        plan = workspace.plan.facts.import_file("in.json", **options)
        if not plan.empty:
            workspace.apply(plan)
    return plan


def vectors(collection):
    return {row["id"]: row["stored"]["vector"] for row in export(collection)}


def test_the_round_trip_loses_nothing_and_needs_no_embedder(original):
    rows = export()
    with tierscope.open("chroma") as workspace:
        workspace.apply(workspace.plan.facts.delete(workspace.facts.list()))
    assert export() == []
    assert bring(rows).summary == "Import 7 facts"
    assert json.dumps(export(), sort_keys=True) == json.dumps(rows, sort_keys=True)
    assert bring(rows).empty
    assert bring(rows, replace=True).empty
    assert run_chroma("chroma", READ, name="odd") == {
        "none": [None, {"n": 1}, pytest.approx([0.1, 0.2, 0.3, 0.4])],
        "blank": ["", None, pytest.approx([1e-9, 2, 3, 4])],
    }


def test_a_differing_fact_needs_replace_even_if_only_a_type_differs():
    rows = export("facts")
    rows[1]["metadata"]["int"] = True
    del rows[1]["metadata"]["tags"]
    with pytest.raises(Refused, match=r'row 2.*"tea".*--replace'):
        bring(rows)
    assert bring(rows, replace=True).summary == "Import 1 fact, skipping 1 already there"
    assert json.dumps(export("facts"), sort_keys=True) == json.dumps(rows, sort_keys=True)


def test_an_edited_text_does_not_keep_its_old_vector():
    rows = export("facts")
    rows[1]["text"] = "likes coffee"
    with pytest.raises(Refused, match="--embedder"):
        bring(rows, replace=True)
    bring(rows, EMBEDDER, replace=True)
    text, _, stored = run_chroma("chroma", READ, name="facts")["tea"]
    assert (text, stored) == ("likes coffee", vector("likes coffee"))


def test_an_edited_owner_is_not_dropped_silently():
    rows = export("facts")
    rows[1]["owner"] = "omar"
    assert "row 2: its edited owner" in bring(rows, collection="empty").warnings[0]
    assert export("empty")[1]["metadata"] == rows[1]["metadata"] | {"user_id": "omar"}


def test_csv_goes_round_exactly_and_takes_edits():
    before = export()
    with tierscope.open("chroma") as workspace:
        workspace.facts.export(table := io.StringIO(newline=""), format="csv")
        workspace.apply(workspace.plan.facts.delete(workspace.facts.list()))
    Path("in.csv").write_text(table.getvalue(), newline="")
    run("facts", "import", "in.csv", "--yes", "-s", "chroma")
    assert json.dumps(export(), sort_keys=True) == json.dumps(before, sort_keys=True)
    Path("in.csv").write_text(table.getvalue().replace('"maya"', '"omar"', 1), newline="")
    run("facts", "import", "in.csv", "--replace", "--yes", "-s", "chroma")
    _, metadata, stored = run_chroma("chroma", READ, name="facts")["tea"]
    assert (metadata["user_id"], stored) == ("omar", vector("likes tea"))


@pytest.mark.parametrize(("origin", "id", "text"), [("alien", "x", "flies often"), ("small", "y", "is tall")])
def test_vectors_of_another_model_are_made_again(origin, id, text):
    plan = bring(export(origin), EMBEDDER, collection="facts")
    assert "embedded again" in plan.warnings[0]
    assert vectors("facts")[id] == vector(text)
    assert bring(export(origin), collection="facts").empty


def test_with_no_embedder_foreign_vectors_are_refused_or_flagged():
    with pytest.raises(Refused, match=r"2 dimensions against 4.*--embedder"):
        bring(export("small"), collection="facts")
    same_text = [{**row, "id": "new"} for row in export("kin")]
    same_text[0]["stored"]["vector"].reverse()
    with pytest.raises(Refused, match="similarity"):
        bring(same_text)
    assert "could not be checked" in bring(export("alien"), collection="facts").warnings[0]


def test_vectors_of_two_dimensions_do_not_meet_in_an_empty_collection():
    with pytest.raises(InvalidInput, match="dimension"):
        bring(export("small") + export("kin"), collection="empty")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hand_written_lines_are_embedded_once(encoding):
    lines = '{"Text": "café", "owner": "omar", "metadata": {"n": 2}}\r\n\r\n{"text": "swims", "id": 7},\r\n'
    bring(lines.encode(encoding), EMBEDDER, collection="facts")
    rows = {row["text"]: row for row in export("facts")}
    assert (rows["café"]["owner"], rows["café"]["metadata"]["n"], rows["swims"]["id"]) == ("omar", 2, "7")
    assert rows["café"]["stored"]["vector"] == vector("café")
    assert bring(lines.encode(encoding), collection="facts").empty


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(export("kin")).encode())))
    with tierscope.open("chroma") as workspace:
        plan = workspace.plan.facts.import_file("-", collection="empty")
    assert [(effect.action, effect.id) for effect in plan.effects] == [("add", "cat")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"id,text\n1,tea", "in.json:1:1: not JSON"),
        (b'[{"text": "a"},\n{"text": "b', "in.json:2:"),
        (b'{"text": "caf\xe9"}', "UTF-8"),
        (b'{"text": "a", "text": "b"}', "twice"),
        pytest.param(b"[" * 100_000, "in.json", id="deep"),
        (["tea"], "row 1: not an object"),
        ({"facts": []}, '"text" is missing'),
        ([{"text": " "}], "row 1: the text is empty"),
        ([{"text": 3}], "row 1: .*text"),
        ([{"text": "a"}], "row 1: .*--collection"),
        ([{"text": "a", "topic": "b"}], 'unknown key "topic"'),
        ([{"text": "a", "format": 2}], "newer tierscope"),
        ([{"text": "a", "expires_at": "01/02/2026"}], "not a time"),
        (
            [{"text": t, "id": "a", "collection": "facts"} for t in "ab"],
            'row 2: the id "a" is already in row 1',
        ),
    ],
)
def test_a_bad_file_is_named_with_its_place(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        bring(content)


def test_a_damaged_vector_and_an_oversize_file_are_refused(monkeypatch):
    rows = export("kin")
    rows[0]["stored"]["vector"][0] = float("nan")
    with pytest.raises(InvalidInput, match=r"row 1.*NaN"):
        bring(rows)
    monkeypatch.setattr(fact_files, "MAX_BYTES", 10)
    with pytest.raises(InvalidInput, match="larger than the limit"):
        bring(rows)


def test_an_emptied_namespace_comes_back_in_the_store_that_it_was_exported_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for owner in ("ana", "ben"):
        with real_store(f"{owner}.db") as store:
            store.put(("memories", owner), owner, {"text": "Likes rye"})
    run("facts", "export", "-o", "facts.json")
    run("facts", "delete", "ana", "--yes")
    run("facts", "import", "facts.json", "--yes")
    with real_store("ana.db") as store:
        assert store.get(("memories", "ana"), "ana").value == {"text": "Likes rye"}
